"""One worker keeping up with live traffic, where every frame of a batch is another vehicle.

Each vehicle is driving and reports every 10 s. A vehicle never seen before joins each slice of
traffic, and the time from sending its frame to its residence being published is the delay.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import cpu_s, print_table, resident_bytes
from processors.wire.fixes import Position, blank_fixes
from sinks.clock import now_ms
from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import create_topics
from stayscan.simulators.fleet import frames_of
from tests.services.kafka import Kafka
from tests.services.redis import Redis
from tests.services.workers import AS_SHIPPED, Worker, records

PARTITIONS, INTERVAL_S, SLICES = 12, 10, 100
WARM_UP_SWEEPS, SWEEPS = 3, 3


async def drive(cluster, vehicles, sweeps, sent_ms):
    ids = np.array([b"LLIVE%012d" % number for number in range(vehicles)]).reshape(SLICES, -1)
    async with Publisher(cluster) as publisher:
        started_s = time.monotonic()
        for step in range(len(sweeps) * SLICES):
            await asyncio.sleep(started_s + step * INTERVAL_S / SLICES - time.monotonic())
            sweep, newcomer = sweeps[step // SLICES], b"LNEW%013d" % len(sent_ms)
            fixes = blank_fixes(vehicles // SLICES + 1)
            fixes["id"] = [*ids[step % SLICES], newcomer]
            fixes["time"], fixes["position"] = int(time.time()), Position.VALID
            fixes["latitude"], fixes["longitude"] = 24.3 + sweep / 1000, 109.4
            fixes["speed_kmh"], fixes["odometer_km"] = 40, 1000 + sweep / 9
            pairs = zip(fixes["id"].tolist(), frames_of(fixes), strict=True)
            messages = [Message("frames", *pair) for pair in pairs]
            sent_ms[newcomer] = now_ms()
            await publisher.publish(messages)
    return time.monotonic() - started_s


def measure(kafka, folder, vehicles):
    cluster = Cluster(kafka.address, f"live-{vehicles}")
    create_topics(cluster, PARTITIONS)
    with (
        Redis(folder / f"redis-{vehicles}") as redis,
        Worker(cluster, redis.url, folder, **AS_SHIPPED) as worker,
    ):
        worker.wait_for_partitions(2 * PARTITIONS)
        sent_ms = {}

        def run(sweeps):
            seconds = asyncio.run(drive(cluster, vehicles, sweeps, sent_ms))
            total = sweeps.stop * (vehicles + SLICES)
            worker.wait_until(lambda: worker.metric("events_total") >= total, "the frames")
            return seconds

        run(range(WARM_UP_SWEEPS))
        measured_from = len(sent_ms)
        pids = [each.process.pid for each in (worker, redis, kafka)]
        before_s = np.array([cpu_s(pid) for pid in pids])
        seconds = run(range(WARM_UP_SWEEPS, WARM_UP_SWEEPS + SWEEPS))
        cores = (np.array([cpu_s(pid) for pid in pids]) - before_s) / seconds
        memory = resident_bytes(worker.process.pid)
        worker.stop()
    published_ms = {record.key: record.timestamp_ms for record in records(cluster, "residences")}
    delays_s = [(published_ms[key] - ms) / 1000 for key, ms in [*sent_ms.items()][measured_from:]]
    figures = (f"{value:.2f}" for value in (*cores, *np.percentile(delays_s, (50, 99))))
    return vehicles, round(SWEEPS * vehicles / seconds), *figures, memory >> 20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, nargs="+", default=[100_000, 500_000])
    sizes = [count // SLICES * SLICES for count in parser.parse_args().vehicles]
    with (
        tempfile.TemporaryDirectory(prefix="stayscan-") as folder,
        Kafka(Path(folder) / "kafka", jvm=["-Xmx1g"]) as kafka,
    ):
        cores = (f"{name} cores" for name in ("worker", "Redis", "broker"))
        print_table(
            ("vehicles", "frames a second", *cores, "median delay s", "p99 s", "worker MB"),
            (measure(kafka, Path(folder), vehicles) for vehicles in sizes),
        )


if __name__ == "__main__":
    main()
