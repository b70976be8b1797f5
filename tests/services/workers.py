"""Workers as child processes, and what they have published."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from streams.kafka.topic_reader import read_topic
from streams.worker.settings import WorkerSettings
from tests.services.processes import LOOPBACK, free_port, wait_until

ROOT = Path(__file__).resolve().parents[2]
STAYSCAN_WORKER = ("stayscan", "worker")
# Faults are noticed in seconds, and a busy machine does not count as one.
QUICK = {"SESSION_TIMEOUT_S": 5, "CHECKPOINT_INTERVAL_S": 0.3, "BACKLOG_CHECKPOINT_INTERVAL_S": 0.3}
AS_SHIPPED = {name: getattr(WorkerSettings(), name.lower()) for name in QUICK}


class Worker:
    """`tuning` holds settings of the worker section, `env` any other variables."""

    def __init__(self, cluster, store, folder, module=STAYSCAN_WORKER, env=None, **tuning):
        self.port = free_port()
        self.log_path = folder / f"worker-{self.port}.log"
        tuning = QUICK | {name.upper(): value for name, value in tuning.items()}
        variables = {
            "PYTHONPATH": ROOT,
            "STAYSCAN_KAFKA": cluster.brokers,
            "STAYSCAN_PREFIX": cluster.prefix,
            "STAYSCAN_STORE": store,
            "STAYSCAN_METRICS": f"{LOOPBACK}:{self.port}",
            **{f"STAYSCAN_WORKER__{name}": value for name, value in tuning.items()},
            **(env or {}),
        }
        with self.log_path.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", *module],
                cwd=folder,
                env=os.environ | {name: str(value) for name, value in variables.items()},
                stdout=log,
                stderr=log,
            )

    @property
    def log(self):
        return self.log_path.read_text()

    def get(self, path):
        """The status and the body. Status 0 is no answer."""
        try:
            with urllib.request.urlopen(
                f"http://{LOOPBACK}:{self.port}{path}", timeout=10
            ) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, ""
        except OSError:
            return 0, ""

    def metric(self, name, **labels):
        """The sum over the series that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"stayscan_{name}" and labels.items() <= sample.labels.items()
        )

    def wait_until(self, condition, what="the condition", timeout_s=90):
        """Fails at once, with the log, if the worker exits."""

        def holds():
            assert self.process.poll() is None, self.log[-3000:]
            return condition()

        try:
            return wait_until(holds, what, timeout_s, pause_s=0.2)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{self.log[-3000:]}") from None

    def wait_for_partitions(self, count):
        self.wait_until(
            lambda: self.metric("partitions", state="open") == count, f"{count} partitions", 300
        )
        return self

    def wait_until_reconciled(self):
        """Until all published so far has been checked. The next checkpoint has the corrections."""
        # The gauge is rounded, and up to a tick old.
        asked_s = time.monotonic() + 1.5

        def is_reconciled():
            text = self.get("/metrics")[1]
            ages_s = re.findall(r"(?m)^stayscan_reconciled_age_seconds\S* (\S+)", text)
            return max(map(float, ages_s), default=0) < time.monotonic() - asked_s

        self.wait_until(is_reconciled, "the results to be reconciled", 300)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        """Returns the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def records(cluster, topic):
    return [message.record for batch in read_topic(cluster, topic) for message in batch]


def settled_results(cluster, topic):
    """Each key's last result, after checking the delivery promise against the whole topic."""
    last, contents = {}, {}
    for record in records(cluster, topic):
        result = last[record.key] = record.value and json.loads(record.value)
        if result:
            earlier = contents.setdefault((record.key, result["version"]), result)
            assert earlier == result, f"One version has two contents: {earlier} and {result}"
    for key, version in contents:
        assert not last[key] or version <= last[key]["version"], f"{key} ends on a stale version"
    return last
