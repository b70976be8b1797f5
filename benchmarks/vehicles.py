"""Frames per CPU-second of the worker and of its peers, on one Kafka backlog.

Ours does the whole job, and is charged for Redis and for its last checkpoint. The peers only
decode, drop drift and find stays (peers/stays/rule.py). The broker's CPU is charged to nobody.
The first third of each run is warm-up. A peer too slow for the backlog stops at a time limit.
Ours runs twice: on vehicles that are new, and on vehicles with a full window of earlier stays.
"""

import argparse
import asyncio
import secrets
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
import psutil
from kafka.errors import KafkaError

from benchmarks.measure import STAYSCAN, cpu_s, print_table, resident_bytes, run, running
from benchmarks.peers import TOOLS, quix_python
from processors.accuracy import accuracy
from processors.vehicles.settings import VehicleSettings
from sinks.cluster import Cluster
from sinks.messages import Message
from sinks.publisher import Publisher
from sinks.store.interface import Store
from sinks.store.opening import open_store
from sinks.topics import Admin, create_topics
from stayscan.settings import Settings
from stayscan.simulators.fleet import Fleet, frames_of
from stayscan.vehicle_job import held_in_store, stored_residences
from streams.worker.settings import WorkerSettings
from tests.services.install import maven, program
from tests.services.kafka import Kafka
from tests.services.processes import wait_until
from tests.services.redis import Redis
from tests.services.workers import QUICK, Worker

PEERS = Path(__file__).parent / "peers/stays"
NAMES = {
    "stayscan": "stayscan worker, with Redis",
    "full-window": "the same, with full windows",
    "kafka-streams": "Kafka Streams",
    "quix": "Quix Streams",
    "faust": "Stock Faust",
}
OURS = ("stayscan", "full-window")
PARTITIONS = 12
# The backlog has about a hundred.
FRAMES_PER_STAY_MOST = 250
# About 50 kB for each partition's record batch, as from a busy gateway.
FRAMES_PER_PUBLISH = 2000
# The peers report their progress at least this often.
PEER_REPORT_FRAMES = 20_000


class Sample(NamedTuple):
    frames: int
    cpu_s: float


class Outcome(NamedTuple):
    samples: list[Sample]
    resident_bytes: int
    evidence: str

    @property
    def rate(self) -> float:
        last = self.samples[-1]
        warm = next(sample for sample in self.samples if sample.frames >= last.frames / 3)
        if warm.frames > last.frames * 0.8:
            sys.exit("The backlog is too short to measure.")
        return (last.frames - warm.frames) / (last.cpu_s - warm.cpu_s)


def message_count(admin: Admin, topic: str) -> int:
    return sum(bounds.offset_end for bounds in admin.bounds(topic, range(PARTITIONS)).values())


async def fill_backlog(cluster: Cluster, fleet: Fleet) -> None:
    async with Publisher(cluster, deadline_s=None) as publisher:
        for fixes in fleet.fixes():
            pairs = zip(fixes["id"].tolist(), frames_of(fixes), strict=True)
            messages = [Message("frames", *pair) for pair in pairs]
            for first in range(0, len(messages), FRAMES_PER_PUBLISH):
                await publisher.publish(messages[first : first + FRAMES_PER_PUBLISH])


def store_history(fleet: Fleet, store: str, prefix: str, folder: Path) -> None:
    """Loads the stays that the same owners made before the backlog."""
    days = round(VehicleSettings().window_days)
    earlier = replace(fleet, days=days, start=fleet.first_day - timedelta(days))
    stays = [np.array(list(earlier.stays(vehicle))) for vehicle in range(fleet.vehicles)]
    vins = pl.Series(list(map(fleet.vin, range(fleet.vehicles))))
    table = pl.DataFrame(np.concatenate(stays), ["start", "end", "latitude", "longitude"])
    table.with_columns(
        pl.col("start", "end").cast(pl.Int64),
        vin=vins.gather(np.arange(fleet.vehicles).repeat(list(map(len, stays)))),
    ).write_parquet(folder / "history.parquet")
    run([*STAYSCAN, "homes", folder / "history.parquet", "--store", store, "--prefix", prefix])


def run_ours(admin: Admin, fleet: Fleet, backlog: int, folder: Path, history: bool) -> Outcome:
    cluster = admin.cluster
    with suppress(KafkaError):
        admin.client.delete_groups([cluster.group])
    earlier_results = message_count(admin, "residences")
    defaults = {name: getattr(WorkerSettings(), name.lower()) for name in QUICK}
    samples = []
    with ExitStack() as stack:
        redis = stack.enter_context(Redis(folder / "redis"))
        if history:
            store_history(fleet, redis.url, cluster.prefix, folder)
        redis_before_s = cpu_s(redis.process.pid)
        worker = stack.enter_context(Worker(cluster, redis.url, folder, **defaults))
        pids = worker.process.pid, redis.process.pid

        def has_taken_all() -> bool:
            frames = int(worker.metric("events_total", topic="frames"))
            samples.append(Sample(frames, cpu_s(*pids)))
            return frames >= backlog

        worker.wait_until(has_taken_all, "the backlog", 1800)
        # Kafka's offsets follow the checkpoints, and asking for them costs the worker nothing.
        worker.wait_until(lambda: sum(admin.committed("frames").values()) == backlog, "a commit")
        worker.wait_until(lambda: not worker.metric("outbox_messages"), "the outbox")
        samples.append(Sample(backlog, cpu_s(*pids)))
        memory, redis_cpu_s = resident_bytes(pids[0]), cpu_s(pids[1]) - redis_before_s
        worker.stop()
        with open_store(redis.url, cluster.prefix) as store:
            evidence = check_store(store, fleet, backlog)
    results = message_count(admin, "residences") - earlier_results
    # A known home is published again only if it changes.
    if not history and results < fleet.vehicles * 0.8:
        sys.exit(f"The worker published only {results:,} residences.")
    evidence += f", {results:,} published; Redis {redis_cpu_s:.2f} s"
    return Outcome(samples, memory, evidence)


def check_store(store: Store, fleet: Fleet, backlog: int) -> str:
    """Exits unless the backlog's stays and homes are there. Stays are counted for 100 vehicles."""
    sample, settings = range(min(100, fleet.vehicles)), Settings()
    held = (held_in_store(fleet.vin(vehicle), settings, store) or {} for vehicle in sample)
    starts = [stay["start"] for vehicle in held for stay in vehicle.get("stays", ())]
    stays = sum(start >= str(fleet.first_day) for start in starts) / len(sample) * fleet.vehicles
    residences = map(msgspec.json.decode, stored_residences(store).values())
    right = accuracy(fleet.truth(), residences)[0]["within_200_m"]
    if stays < backlog / FRAMES_PER_STAY_MOST or (fleet.days > 1 and right < 0.8):
        sys.exit(f"The worker found about {stays:,.0f} stays, and {right:.0%} of the homes.")
    return (
        f"a stay in {backlog / stays:.0f} frames, {len(starts) // len(sample)} held a vehicle; "
        f"{right:.1%} of homes right"
    )


def peer_command(name: str) -> Sequence[object]:
    if name == "quix":
        return quix_python(), PEERS / "on_quix.py"
    if name == "faust":
        return sys.executable, PEERS / "on_faust.py"
    jars = TOOLS / "kafka-streams-4.2.0"
    if not any(jars.glob("kafka-streams-*.jar")):
        maven(PEERS / "pom.xml", jars)
    # The collector that costs least CPU, with room enough to run seldom.
    heap = ("-XX:+UseSerialGC", "-Xms1g", "-Xmx1g")
    return program("java"), *heap, "-cp", f"{jars}/*", PEERS / "Stays.java"


def run_peer(name: str, admin: Admin, backlog: int, limit_s: float, folder: Path) -> Outcome:
    cluster, log = admin.cluster, folder / f"{name}.log"
    output = f"stays-{secrets.token_hex(4)}"
    topic = {cluster.topic(output): {"num_partitions": PARTITIONS, "replication_factor": 1}}
    admin.client.create_topics(topic)
    admin.client.wait_for_topics(topic)

    def reports(process: psutil.Popen) -> list[list[str]]:
        text = log.read_text()
        if process.poll() is not None:
            sys.exit(f"{NAMES[name]} exited:\n{text[-3000:]}")
        return [line.split()[1:] for line in text.split("\n")[:-1] if line.startswith("progress")]

    command = [*peer_command(name), cluster.brokers, cluster.topic("frames"), cluster.topic(output)]
    with running(command, log) as process:
        started_s = float(wait_until(lambda: reports(process), NAMES[name], 300)[0][2])

        def is_done() -> bool:
            frames, _, used_s = map(float, reports(process)[-1])
            return frames > backlog - PEER_REPORT_FRAMES or used_s - started_s > limit_s

        wait_until(is_done, NAMES[name], 1800, pause_s=0.5)
        rows, memory = reports(process), resident_bytes(process.pid)
        frames, stays = int(rows[-1][0]), int(rows[-1][1])
        wait_until(lambda: message_count(admin, output) >= stays, f"the stays of {NAMES[name]}")
    if stays < frames / FRAMES_PER_STAY_MOST:
        sys.exit(f"{NAMES[name]} found only {stays:,} stays in {frames:,} frames.")
    samples = [Sample(int(row[0]), float(row[2])) for row in rows]
    return Outcome(samples, memory, f"a stay in {frames / stays:.0f} frames")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=NAMES, default=list(NAMES))
    parser.add_argument("--vehicles", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=4, help="each is 250 frames a vehicle")
    parser.add_argument("--limit", type=float, default=30, help="CPU-seconds for each peer")
    parser.add_argument("--quick", action="store_true", help="one day, and a limit of 10 s")
    parser.add_argument("--kafka", help="a broker to keep the backlog on from run to run")
    options = parser.parse_args()
    days, limit_s = (1, 10) if options.quick else (options.days, options.limit)
    # From a Monday, so that the backlog is the same on any day.
    latest = date.today() - timedelta(days + 1)
    monday = latest - timedelta(latest.weekday())
    fleet = Fleet(options.vehicles, days, kinds=("runabout",), interval_s=10, start=monday)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="stayscan-")))
        brokers = (
            options.kafka or stack.enter_context(Kafka(folder / "kafka", jvm=["-Xmx1g"])).address
        )
        cluster = Cluster(brokers, f"benchmark-{fleet.vehicles}-{days}-{monday}")
        create_topics(cluster, PARTITIONS)
        admin = stack.enter_context(Admin(cluster))
        if not message_count(admin, "frames"):
            started_s = time.monotonic()
            asyncio.run(fill_backlog(cluster, fleet))
            print(f"The backlog took {time.monotonic() - started_s:.0f} s.", file=sys.stderr)
        backlog = message_count(admin, "frames")
        print(f"{backlog:,} frames from {fleet.vehicles:,} vehicles over {days} days\n")

        def rows() -> Iterator[Sequence[object]]:
            ours = None
            for name in filter(options.only.__contains__, NAMES):
                if name in OURS:
                    outcome = run_ours(admin, fleet, backlog, folder, name == "full-window")
                    ours = ours or outcome
                else:
                    outcome = run_peer(name, admin, backlog, limit_s, folder)
                ratio = f"{ours.rate / outcome.rate:.2f}" if ours else ""
                frames, megabytes = outcome.samples[-1].frames, outcome.resident_bytes >> 20
                rate = int(round(outcome.rate, -3))
                yield NAMES[name], rate, ratio, frames, megabytes, outcome.evidence

        print_table(
            ("", "frames per CPU-second", "first row is ×", "frames", "MB", "output"), rows()
        )


if __name__ == "__main__":
    main()
