"""One worker keeping up with live traffic, where every frame of a batch is another vehicle.

Each vehicle is driving and reports every 10 s. A vehicle never seen before joins each slice of
traffic, and the time from sending its frame to its residence being published is the delay.
The last row is half of full load: as many vehicles as keep the worker busy half of the time.
"""

import argparse
import asyncio
import secrets
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.backlogs import as_messages
from benchmarks.measure import cpu_s, peak_bytes, print_table
from processors.wire.fixes import Position, blank_fixes
from sinks.clock import now_ms
from sinks.kafka.cluster import Cluster
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import create_topics
from tests.services.kafka import Kafka
from tests.services.redis import Redis
from tests.services.workers import AS_SHIPPED, Worker, records

PARTITIONS, INTERVAL_S, SLICES = 12, 10, 100
WARM_UP_SWEEPS, SWEEPS = 3, 3


class Row(NamedTuple):
    vehicles: int
    frames_a_second: int
    worker_cores: float
    redis_cores: float
    broker_cores: float
    median_delay_s: float
    p99_delay_s: float
    worker_peak_mb: int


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
            messages = as_messages(fixes)
            sent_ms[newcomer] = now_ms()
            await publisher.publish(messages)
    return time.monotonic() - started_s


def measure(kafka, folder, vehicles):
    cluster = Cluster(kafka.address, f"live-{secrets.token_hex(4)}")
    create_topics(cluster, PARTITIONS)
    with (
        Redis(folder / cluster.prefix) as redis,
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
        memory = peak_bytes(worker.process.pid)
        worker.stop()
    published_ms = {record.key: record.timestamp_ms for record in records(cluster, "residences")}
    delays_s = [(published_ms[key] - ms) / 1000 for key, ms in [*sent_ms.items()][measured_from:]]
    figures = np.round([*cores, *np.percentile(delays_s, (50, 99))], 2).tolist()
    return Row(vehicles, round(SWEEPS * vehicles / seconds), *figures, memory >> 20)


def rows(kafka, folder, sizes):
    for vehicles in sizes:
        yield (row := measure(kafka, folder, vehicles // SLICES * SLICES))
    half_load = row.frames_a_second * INTERVAL_S * 0.5 / row.worker_cores
    yield measure(kafka, folder, int(round(half_load, -4)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, nargs="+", default=[100_000, 1_000_000])
    sizes = parser.parse_args().vehicles
    with (
        tempfile.TemporaryDirectory(prefix="stayscan-") as folder,
        Kafka(Path(folder) / "kafka", jvm=["-Xmx1g"]) as kafka,
    ):
        headings = [name.replace("_", " ") for name in Row._fields]
        print_table(headings, rows(kafka, Path(folder), sizes))


if __name__ == "__main__":
    main()
