"""A night of re-issues: after an outage, every vehicle sends a missed day again, all at once.

The vehicles have full windows and two days of driving since, so each frame goes in among stored
marks and revises stays. At the end, the stays must be those of the same frames read from a file.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.backlogs import PARTITIONS, as_messages
from benchmarks.measure import STAYSCAN, cpu_s, peak_bytes, print_table, run
from benchmarks.vehicles import runabouts, store_history
from processors.wire.envelope import Command
from sinks.kafka.cluster import Cluster
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import Admin, create_topics
from sinks.store.opening import open_store
from stayscan.settings import Settings
from stayscan.simulators.fleet import frames_of
from stayscan.vehicles.job import held_in_store
from tests.services.kafka import Kafka
from tests.services.redis import Redis
from tests.services.workers import AS_SHIPPED, Worker

DAYS, MISSED_DAY = 4, 1
FRAMES_A_SECOND_EACH = 4
VEHICLES_CHECKED = 200


async def reissue(cluster, fixes):
    """Each vehicle's next frame, several times a second. The last few to finish are not paced."""
    turns = pl.Series(fixes["id"]).to_frame("id").select(pl.int_range(pl.len()).over("id"))
    turns = np.minimum(turns.to_series().to_numpy(), len(fixes) // len(np.unique(fixes["id"])))
    async with Publisher(cluster) as publisher:
        started_s = time.monotonic()
        for turn in range(turns.max() + 1):
            await asyncio.sleep(started_s + turn / FRAMES_A_SECOND_EACH - time.monotonic())
            due = fixes[turns == turn]
            await publisher.publish(as_messages(due))


def load(fixes, folder, store, prefix):
    path = folder / "frames.bin"
    path.write_bytes(b"".join(frames_of(fixes, minimal=True)))
    run([*STAYSCAN, "homes", path, "--store", store, "--prefix", prefix])


def recent_stays(fleet, location, prefix):
    with open_store(location, prefix) as store:
        held = (held_in_store(fleet.vin(n), Settings(), store) for n in range(VEHICLES_CHECKED))
        return [
            [
                [datetime.fromisoformat(stay[edge]).timestamp() for edge in ("start", "end")]
                for stay in vehicle["stays"]
                if stay["start"] >= str(fleet.first_day)
            ]
            for vehicle in held
        ]


def are_same(ours, expected):
    """A frame that comes late into a hole shorter than the shortest stay is not used."""
    shortest_s = Settings().vehicles.min_stay_minutes * 60
    return len(ours) == len(expected) and np.allclose(ours, expected, rtol=0, atol=shortest_s)


def measure(fleet, cluster, redis, folder):
    days = [np.concatenate(list(day)) for day in fleet.fixes_by_day()]
    missed = days.pop(MISSED_DAY)
    missed["command"] = Command.REISSUE
    heard = np.concatenate(days)
    store_history(fleet, redis.url, cluster.prefix, folder)
    load(heard, folder, redis.url, cluster.prefix)

    with Worker(cluster, redis.url, folder, **AS_SHIPPED) as worker, Admin(cluster) as admin:
        worker.wait_for_partitions(2 * PARTITIONS)
        pids = worker.process.pid, redis.process.pid

        def spent():
            written = redis.client.info("stats")["total_net_input_bytes"]
            return np.array([time.monotonic(), *map(cpu_s, pids), written])

        before = spent()
        asyncio.run(reissue(cluster, missed))
        worker.wait_until(lambda: sum(admin.committed("frames").values()) == len(missed))
        seconds, worker_s, redis_s, written = spent() - before
        memory = peak_bytes(worker.process.pid)
        worker.stop()

    both = np.concatenate([heard, missed])
    both = both[both["id"] <= fleet.vin(VEHICLES_CHECKED - 1).encode()]
    store_history(runabouts(VEHICLES_CHECKED, DAYS), redis.url, "file", folder)
    load(both, folder, redis.url, "file")
    ours, expected = (recent_stays(fleet, redis.url, prefix) for prefix in (cluster.prefix, "file"))
    same = sum(map(are_same, ours, expected))
    if same < 0.9 * VEHICLES_CHECKED:
        sys.exit(f"Only {same} of {VEHICLES_CHECKED} vehicles have the stays that a file gives.")
    rates = (f"{each / seconds:.2f}" for each in (worker_s, redis_s, written / 1e6))
    return fleet.vehicles, round(len(missed) / seconds), *rates, memory >> 20, same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vehicles", type=int, default=10_000)
    fleet = runabouts(max(parser.parse_args().vehicles, VEHICLES_CHECKED), DAYS)
    with (
        tempfile.TemporaryDirectory(prefix="stayscan-") as name,
        Kafka(Path(name) / "kafka", jvm=["-Xmx1g"]) as kafka,
        Redis(Path(name) / "redis") as redis,
    ):
        cluster = Cluster(kafka.address, "reissues")
        create_topics(cluster, PARTITIONS)
        headings = ("vehicles", "frames a second", "worker cores", "Redis cores", "MB/s to Redis")
        row = measure(fleet, cluster, redis, Path(name))
        print_table((*headings, "worker peak MB", f"same stays, of {VEHICLES_CHECKED}"), [row])


if __name__ == "__main__":
    main()
