"""CPU time and memory of other processes, and the table that a benchmark prints."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

STAYSCAN = (sys.executable, "-m", "stayscan")

# A child's peak memory starts at its parent's, so a process of a few megabytes stands between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)
sys.exit(status)
"""


class Usage(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_bytes: int
    stderr: str = ""


def run(
    command: Sequence[object], env: Mapping[str, str] | None = None, folder: Path | None = None
) -> Usage:
    """Runs a command to its end, discarding its standard output. Fails if it does."""
    finished = subprocess.run(
        [sys.executable, "-S", "-c", _METER, *map(str, command)],
        cwd=folder,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{finished.stderr}")
    wall, cpu, peak = finished.stdout.split()
    return Usage(float(wall), float(cpu), int(peak), finished.stderr)


def watch(pid: int, work: Callable[[], object]) -> Usage:
    """What a running server spends during `work`. Its peak is that of its life. Linux only."""
    started, before_s = time.perf_counter(), cpu_s(pid)
    work()
    wall_s, used_s = time.perf_counter() - started, cpu_s(pid) - before_s
    return Usage(wall_s, used_s, peak_bytes(pid))


def peak_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


@contextmanager
def running(
    command: Sequence[object], log: Path, env: Mapping[str, str] | None = None
) -> Iterator[psutil.Popen]:
    """A process that runs in the log's folder until the block ends."""
    with log.open("wb") as output:
        process = psutil.Popen(
            list(map(str, command)),
            cwd=log.parent,
            env={**os.environ, **(env or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            process.terminate()
            if psutil.wait_procs([process], timeout=30)[1]:
                process.kill()
                process.wait()


def cpu_s(*pids: int) -> float:
    """User and system time so far of all threads, and of children that have ended."""
    return sum(sum(psutil.Process(pid).cpu_times()[:4]) for pid in pids)


def resident_bytes(pid: int) -> int:
    return int(psutil.Process(pid).memory_info().rss)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Markdown, a row as soon as it is known. Integers get thousands separators."""
    print("|", " | ".join(headings), "|")
    print("|" + "---|" * len(headings), flush=True)
    for row in rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
    print()
