"""Workers join, stop and die under live traffic, with every window of the state full.

A tenth of the vehicles are driving, and the tills sell. Four times a second each partition also
gets a newcomer, whose first result is due at once. A pause is the longest that any of those waited.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count, cycle, islice
from pathlib import Path
from threading import Event, Thread

import numpy as np
import polars as pl

from benchmarks.backlogs import as_messages
from benchmarks.measure import cpu_s, print_table, resident_bytes
from processors.job import NAME_SEPARATOR, JobSpec
from processors.partitions import key_hash
from processors.values import Values
from processors.wire.fixes import Position, blank_fixes
from sinks.clock import now_ms
from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import create_topics
from sinks.store.interface import Owner, Progress, Store
from sinks.store.opening import open_store
from stayscan.jobs import job_specs
from stayscan.settings import Settings
from stayscan.simulators.fleet import Fleet, frames_of
from stayscan.simulators.shops import District
from stayscan.simulators.tables import json_lines
from streams.direct import write_directly
from tests.services.kafka import Kafka
from tests.services.redis import Redis
from tests.services.workers import AS_SHIPPED, Worker, records

PARTITIONS, STEP_S, REPORT_INTERVAL_S, SCANS_A_STEP, CALM_S = 12, 0.25, 10, 25, 4
MODEL_VEHICLES, MODEL_TERMINALS, TRADING_DAYS = 26, 20, 60
SETTINGS = Settings()
SPECS = job_specs(SETTINGS)
# As wide as the simulators' own, and more, so that records can be copied under another key.
VIN, TERMINAL = b"LCOPY%012d", b"COPY%06d"

Place = tuple[str, int]
"""A job's name and a partition's number."""


def model_batches(spec: JobSpec) -> Iterator[list[bytes]]:
    if spec.input_topic == "frames":
        days = round(SETTINGS.vehicles.window_days * 1.1)
        for fixes in Fleet(MODEL_VEHICLES, days, interval_s=120, faults=False).fixes():
            yield frames_of(fixes, minimal=True)
        return
    start = date.today() - timedelta(TRADING_DAYS)
    for events in District(MODEL_TERMINALS, TRADING_DAYS, start, SETTINGS.timezone).events():
        renamed = events.with_columns(terminal="MODEL-" + pl.col("terminal"))
        yield json_lines(renamed).cast(pl.Binary).to_list()


def fill(store: Store, spec: JobSpec, keys: list[bytes], folder: Path) -> None:
    """Runs the job on a few simulated models, and gives each key the records of one of them."""
    with open_store(str(folder / "models.db"), "models") as models:
        models.record_partition_count(1)
        with write_directly(models, spec, 0) as writer:
            for batch in model_batches(spec):
                writer.job.take(Values.of(batch), now_ms())
                writer.checkpoint()
        by_model: dict[bytes, list] = {}
        for table in spec.tables:
            for name, value in models.partition(spec.name, 0).scan(table):
                model = name.partition(NAME_SEPARATOR)[0]
                by_model.setdefault(model, []).append((table, name, value))
    common = by_model.pop(b"", [])
    pairs = list(zip(keys, cycle(by_model)))
    for stored in store.partitions(spec.name):
        writes = {table: {} for table in spec.tables}
        for table, name, value in common:
            writes[table][name] = value
        for key, model in pairs:
            if stored.partition.owns(key):
                for table, name, value in by_model[model]:
                    writes[table][name.replace(model, key)] = value.replace(model, key)
        lease = stored.claim(Owner("a benchmark"))
        lease.checkpoint(writes, [], Progress(checkpoint_ms=now_ms()))
        lease.release()


def newcomers(pattern: bytes) -> Iterator[list[bytes]]:
    """Each time, one key for each partition."""
    keys = (pattern % number for number in count())
    while True:
        found: dict[int, bytes] = {}
        while len(found) < PARTITIONS:
            key = next(keys)
            found[key_hash(key) % PARTITIONS] = key
        yield list(found.values())


@dataclass
class Traffic:
    cluster: Cluster
    vins: list[bytes]
    terminals: list[bytes]
    stop: Event = field(default_factory=Event)
    sent: dict[bytes, tuple[Place, int]] = field(default_factory=dict)
    """Where and when each newcomer was sent."""

    async def run(self) -> None:
        driving, selling = cycle(self.vins[::10]), cycle(self.terminals)
        frame_count = round(len(self.vins) / 10 * STEP_S / REPORT_INTERVAL_S)
        steps = zip(count(), newcomers(b"LNEW%013d"), newcomers(b"NEW%d"))
        async with Publisher(self.cluster) as publisher:
            for step, vins, terminals in steps:
                for job, keys in (("vehicles", vins), ("quality", terminals)):
                    for key in keys:
                        self.sent[key] = (job, key_hash(key) % PARTITIONS), now_ms()
                await publisher.publish(
                    _frames([*vins, *islice(driving, frame_count)], step)
                    + _scans([*terminals, *islice(selling, SCANS_A_STEP)], step)
                )
                if await asyncio.to_thread(self.stop.wait, STEP_S):
                    return

    def waits(self) -> Iterator[tuple[Place, int, float]]:
        """Each newcomer's place, when it was sent, and the seconds until its first result."""
        first_ms: dict[bytes, int] = {}
        for topic in ("residences", "quality.daily"):
            for record in records(self.cluster, topic):
                first_ms.setdefault(record.key.partition(b"/")[0], record.timestamp_ms)
        for key, (place, sent_ms) in self.sent.items():
            yield place, sent_ms, (first_ms[key] - sent_ms) / 1000


def _frames(vins: list[bytes], step: int) -> list[Message]:
    fixes = blank_fixes(len(vins))
    fixes["id"], fixes["time"], fixes["position"] = vins, int(time.time()), Position.VALID
    fixes["latitude"], fixes["longitude"], fixes["speed_kmh"] = 24.3 + step / 4e4, 109.4, 40
    return as_messages(fixes)


def _scans(terminals: list[bytes], step: int) -> list[Message]:
    scan = {"id": f"live-{step}", "time": int(time.time()), "barcode": "6901028001465"}
    values = (json.dumps(scan | {"terminal": key.decode()}).encode() for key in terminals)
    return [Message("pos", *pair) for pair in zip(terminals, values, strict=True)]


@dataclass
class Phase:
    name: str
    from_ms: int
    until_ms: int
    moved: set[Place]
    cpu_s: float
    peak_bytes: int
    sizes: list[int]


class Group:
    def __init__(self, store: Store, new_worker: Callable[[], Worker]) -> None:
        self._store, self._new_worker = store, new_worker
        self.workers: list[Worker] = []

    def join(self) -> None:
        self.workers.append(self._new_worker())

    def phase(self, name: str, change: Callable[[], object]) -> Phase:
        """Lasts until the partitions have been shared out and up to date for a few seconds."""
        before, from_ms = self._owners(), now_ms()
        earlier_s = {each: cpu_s(each.process.pid) for each in self.workers}
        change()
        pids = [each.process.pid for each in self.workers]
        peak, calm_since_s = 0, time.monotonic()
        while time.monotonic() - calm_since_s < CALM_S:
            time.sleep(0.25)
            peak = max(peak, *map(resident_bytes, pids))
            if not self._is_calm():
                calm_since_s = time.monotonic()
        moved = {place for place, owner in self._owners().items() if owner != before[place]}
        used_s = cpu_s(*pids) - sum(earlier_s.get(each, 0) for each in self.workers)
        # What was sent in the last moments is caught by the next change.
        until_ms = now_ms() - (CALM_S - 1) * 1000
        return Phase(name, from_ms, until_ms, moved, used_s, peak, [*map(resident_bytes, pids)])

    def _owners(self) -> dict[Place, str | None]:
        parts = (part for spec in SPECS for part in self._store.partitions(spec.name))
        return {
            (part.job_name, part.partition.number): (owner := part.owner()) and owner.description
            for part in parts
        }

    def _is_calm(self) -> bool:
        owners = [*self._owners().values()]
        for worker in self.workers:
            assert worker.process.poll() is None, worker.log[-3000:]
            own = sum(f"process {worker.process.pid} " in (owner or "") for owner in owners)
            if own != len(owners) // len(self.workers):
                return False
        parts = (part for spec in SPECS for part in self._store.partitions(spec.name))
        return all(now_ms() - part.progress().checkpoint_ms < 3000 for part in parts)


def run(vehicles: int, terminals: int, folder: Path, stack: ExitStack) -> Iterator[tuple]:
    kafka, redis = (stack.enter_context(each(folder / each.__name__)) for each in (Kafka, Redis))
    create_topics(cluster := Cluster(kafka.address, "rebalance"), PARTITIONS)
    store = stack.enter_context(open_store(redis.url, cluster.prefix))
    keys = [VIN % n for n in range(vehicles)], [TERMINAL % n for n in range(terminals)]
    for spec, own in zip(SPECS, keys, strict=True):
        fill(store, spec, own, folder)
    traffic = Traffic(cluster, *keys)
    (sender := Thread(target=asyncio.run, args=[traffic.run()])).start()
    stack.callback(traffic.stop.set)

    group = Group(
        store, lambda: stack.enter_context(Worker(cluster, redis.url, folder, **AS_SHIPPED))
    )
    phases = [
        group.phase("the first starts", group.join),
        group.phase("nothing", lambda: time.sleep(CALM_S)),
        group.phase("a second joins", group.join),
        group.phase("the first is stopped", lambda: group.workers.pop(0).process.terminate()),
        group.phase("another joins", group.join),
        group.phase("one is killed", lambda: group.workers.pop(0).kill()),
    ]
    traffic.stop.set()
    sender.join()
    (last,) = group.workers
    last.wait_until(lambda: time.sleep(2) or not last.metric("lag_messages"), "the last results")
    waits = list(traffic.waits())
    for phase in phases:
        during = [each for each in waits if phase.from_ms <= each[1] < phase.until_ms]
        longest = {place: wait_s for place, _, wait_s in sorted(during, key=lambda each: each[2])}
        moved = [longest.pop(place) for place in phase.moved]
        pauses = (
            f"{pick(some):.1f}" if some else "-"
            for pick, some in ((np.median, moved), (max, moved), (max, longest.values()))
        )
        sizes = " + ".join(f"{size >> 20:,}" for size in phase.sizes)
        yield phase.name, len(moved), *pauses, f"{phase.cpu_s:.1f}", phase.peak_bytes >> 20, sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=100_000, help="and a tenth as many tills")
    parser.add_argument("--quick", action="store_const", const=10_000, dest="vehicles")
    vehicles = parser.parse_args().vehicles
    with tempfile.TemporaryDirectory(prefix="stayscan-") as folder, ExitStack() as stack:
        print_table(
            (
                *("what happens", "partitions moved", "their median pause s", "their longest s"),
                *("longest of the others s", "workers' CPU s", "peak MB of one", "MB after"),
            ),
            run(vehicles, vehicles // 10, Path(folder), stack),
        )


if __name__ == "__main__":
    main()
