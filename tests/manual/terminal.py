"""A reader's terminal: one bash in an empty folder, whose addresses lead to test servers."""

import os
import re
import secrets
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.services.processes import LOOPBACK, free_port, wait_until

KAFKA, REDIS = "127.0.0.1:9092", "redis://127.0.0.1:6379"
LISTENERS = {"DASHBOARD": "127.0.0.1:8325", "GATEWAY": "127.0.0.1:7325"}
ADDRESS = re.compile(r"\w+://[^/\s'\"]+|(?<![\w:-])(?:[A-Za-z][\w.-]*|[\d.]{7,}):\d{4,5}\b")
NEEDS_KAFKA = re.compile(r"\bstayscan (worker|gateway|topics|send|tail|status|rejected)\b")
# Commands that run until they are stopped, and what each prints once it is ready.
SERVERS = {
    r"stayscan worker\b": r"Reading from offset",
    r"stayscan gateway\b": r"Listening",
    r"stayscan (dashboard|demo)\b(?!.*--no-serve)": r"The dashboard is at",
    r"stayscan tail\b(?!.*(--until-end|--no-follow|--latest|-o |--format [tc]|\|))": r"\{.*\n",
}
COMMAND_TIMEOUT_S = 300


class Terminal:
    def __init__(self, folder, kafka, redis):
        """`kafka` and `redis` may be None if the page does not name them."""
        self.folder, self._logs = folder / "work", folder / "logs"
        self.folder.mkdir()
        self._logs.mkdir()
        self._prefix = f"manual-{secrets.token_hex(4)}"
        self._addresses = {KAFKA: kafka and kafka.address}
        if redis:
            self._addresses[REDIS.removeprefix("redis://")] = redis.url.removeprefix("redis://")
        self._servers, self._typed = [], ""
        env = {name: value for name, value in os.environ.items() if "STAYSCAN_" not in name}
        env |= {f"STAYSCAN_{name}__LISTEN": self._real(each) for name, each in LISTENERS.items()}
        env |= {"STAYSCAN_PREFIX": self._prefix, "COLUMNS": "200", "NO_PROXY": LOOPBACK}
        env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}"
        self._shell = psutil.Popen(
            ["bash"], cwd=self.folder, env=env, stdin=subprocess.PIPE, encoding="utf-8", bufsize=1
        )

    def run(self, command):
        """Returns what it printed. A server stays running, as if in another terminal."""
        self._typed += f"{command}\n"
        self._check_addresses(command)
        line = self._real(command)
        ready = next((sign for start, sign in SERVERS.items() if re.search(start, line)), None)
        printed = self._serve(line, ready) if ready else self._finish(line)
        if re.search(r"stayscan (send|worker)\b", line):
            self._wait_for_workers()
        assert "Traceback" not in printed, printed
        for written, real in self._addresses.items():
            printed = printed.replace(real or written, written)
        return printed.replace(self._prefix, "stayscan")

    def stop_servers(self):
        for _, process, _ in self._servers:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        for _, process, log in self._servers:
            self._finish(f"wait {process.pid} || [[ $? =~ 127|143 ]] || {{ cat {log}; false; }}")
            assert "Traceback" not in log.read_text(), log.read_text()

    def close(self):
        with suppress(psutil.NoSuchProcess):
            for process in self._shell.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            self._shell.kill()
        self._shell.communicate()

    def _check_addresses(self, command):
        others = [each for each in ADDRESS.findall(command) if f"{LOOPBACK}:" not in each]
        assert not others, f"An example names only {LOOPBACK}, not {others[0]}."
        assert KAFKA in self._typed or not NEEDS_KAFKA.search(command), f"Name Kafka: {KAFKA}."

    def _real(self, text):
        def real(match):
            if match[0] not in self._addresses:
                self._addresses[match[0]] = f"{LOOPBACK}:{free_port()}"
            return self._addresses[match[0]]

        return re.sub(r"127\.0\.0\.1:\d+", real, text)

    def _type(self, template, line):
        """The template sends its output to {log}, and then a number to {end}."""
        name = secrets.token_hex(4)
        log, end = self._logs / f"{name}.log", self._logs / f"{name}.end"
        log.touch()
        print(template.format(line=line, log=log, end=end), file=self._shell.stdin)
        wait_until(
            lambda: (end.exists() and end.read_text()) or self._shell.poll() is not None,
            line,
            COMMAND_TIMEOUT_S,
            pause_s=0.02,
        )
        assert end.exists(), f"The shell ended: {log.read_text()}"
        return int(end.read_text()), log

    def _finish(self, line):
        # A writer that `head` cuts off has not failed.
        pipes = f"set {'+' if re.search(r'[|] *head', line) else '-'}o pipefail"
        status, log = self._type(pipes + "; {{ {line}\n}} </dev/null &>{log}; echo $? >{end}", line)
        printed = log.read_text(errors="replace")
        assert status == 0, f"It exited with {status}:\n{printed[-3000:]}"
        return printed

    def _serve(self, line, ready):
        pid, log = self._type("{line} </dev/null &>{log} & echo $! >{end}", line.removesuffix("&"))
        process = psutil.Process(pid)
        self._servers.append((line, process, log))

        def is_ready():
            assert _is_running(process), f"It stopped:\n{log.read_text()[-3000:]}"
            return re.search(ready, log.read_text())

        wait_until(is_ready, line, COMMAND_TIMEOUT_S)
        return log.read_text()

    def _wait_for_workers(self):
        """Stands for the moment that a person takes before typing on."""
        workers = [line for line, process, _ in self._servers if _is_running(process)]
        workers = [line for line in workers if "stayscan worker" in line]
        if workers and "stayscan send" in self._typed:
            flags = re.findall(r"--(?:kafka|store|prefix) \S+", workers[0])
            status = f"stayscan status --wait 120 {' '.join(flags)}"
            self._finish(f"bash -c {shlex.quote(' || '.join([status] * 5))}")


def _is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
