"""Seconds and peak memory of every command, on a small input, the usual one and ten times that.

Commands are timed whole, start-up included, and each run's output is checked. The full table
needs Linux, 10 GB of scratch space and the `models` extra.
"""

import argparse
import os
import signal
import sys
import traceback
from contextlib import ExitStack
from pathlib import Path

from benchmarks.everything import analyses, files, servers, state
from benchmarks.everything.cases import Bench, Case, Run
from benchmarks.everything.remarks import remarks
from benchmarks.measure import print_table

CASES = [
    each
    for module in (files, servers, state, analyses)
    for each in vars(module).values()
    if isinstance(each, Case)
]
SIZES = {"small": "Small", "usual": "Usual", "large": "Ten times"}
COMPILING_S = 10


def measure(case: Case, bench: Bench, size: str) -> Run:
    run = case.again(bench, case.scales[size])
    # The first run may have compiled, or found nothing in the page cache.
    if size == "small" and run.usage.wall_s > (case.goal_s or COMPILING_S):
        run = min(run, case.again(bench, case.scales[size]), key=lambda each: each.usage.wall_s)
    return run


def row(case: Case, bench: Bench, sizes: list[str], cpu: bool, failed: list[str]) -> list[str]:
    runs, cells = {}, dict.fromkeys(sizes, "")
    for size in filter(case.scales.__contains__, sizes):
        try:
            count, usage, _ = measure(case, bench, size)
        except (Exception, SystemExit):
            traceback.print_exc()
            failed.append(case.name)
            cells[size] = "FAILED"
            continue
        seconds, megabytes = usage.cpu_s if cpu else usage.wall_s, usage.peak_bytes / 2**20
        runs[size] = count, seconds, megabytes
        spent = f"{seconds:.{2 if seconds < 1 else 1}f} s, {megabytes:,.0f} MB"
        cells[size] = f"{count:,}: {spent}" if case.unit else spent
    return [case.name, case.unit, *cells.values(), "; ".join(remarks(runs, case.goal_s))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", help="rows whose names start so")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--cpu", action="store_true", help="CPU seconds, for a busy machine")
    parser.add_argument(
        "--shelf-model", type=Path, help="for real photos; by default drawn ones are learnt"
    )
    data = Path(os.environ.get("STAYSCAN_TEST_DATA", "."), "shelves")
    parser.add_argument("--shelves", type=Path, default=data, help="those photos, with labels")
    options = parser.parse_args()
    chosen = {}
    for start in options.only or [""]:
        named = [each for each in CASES if each.name.replace("`", "").lstrip("-").startswith(start)]
        if not named:
            parser.error(f"no row is named {start}")
        chosen |= {each.name: each for each in named}
    sizes, failed = [size for size in SIZES if size in options.sizes], []
    # Otherwise `kill` would leave the servers running.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        model = options.shelf_model and options.shelf_model.resolve()
        bench = Bench(stack, model, options.shelves.resolve())
        print_table(
            ["Command", "Input", *map(SIZES.get, sizes), "Remarks"],
            (row(each, bench, sizes, options.cpu, failed) for each in chosen.values()),
        )
    if failed:
        sys.exit(f"Failed: {'; '.join(dict.fromkeys(failed))}.")


if __name__ == "__main__":
    main()
