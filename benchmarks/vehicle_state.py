"""Bytes for each vehicle in the worker and in Redis, once its window of stays is full.

The worker's figure is what dropping the job frees, spare capacity included.
"""

import argparse
import gc
import tempfile
import tracemalloc
from pathlib import Path

from benchmarks.measure import print_table
from processors.values import Values
from sinks.clock import now_ms
from sinks.store.opening import open_store
from stayscan.settings import Settings
from stayscan.simulators.fleet import Fleet, frames_of
from stayscan.vehicles.job import vehicles_spec
from streams.direct import write_directly
from tests.services.redis import Redis

# Fewer of those that drive all day.
VEHICLES = {"commuter": 300, "school_run": 150, "ride_hailing": 50}


def state_bytes(fleet: Fleet, settings: Settings, redis: Redis) -> tuple[int, int]:
    def in_redis() -> int:
        return sum(redis.client.memory_usage(key, 0) for key in redis.client.scan_iter())

    redis.client.flushall()
    with open_store(redis.url, "benchmark") as store:
        store.record_partition_count(1)
        with write_directly(store, vehicles_spec(settings), 0) as writer:
            for day in fleet.fixes_by_day():
                for fixes in day:
                    writer.job.take(Values.of(frames_of(fixes, minimal=True)), now_ms())
                writer.checkpoint()
            assert writer.job.census()["resolved"] > fleet.vehicles * 0.9
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    del writer
    gc.collect()
    freed = held - tracemalloc.get_traced_memory()[0]
    return freed // fleet.vehicles, in_redis() // fleet.vehicles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the vehicles")
    share = 5 if parser.parse_args().quick else 1
    settings = Settings()
    days = round(settings.vehicles.window_days * 1.25)
    fleets = [
        Fleet(count // share, days, kinds=(kind,), interval_s=60)
        for kind, count in VEHICLES.items()
    ]
    with tempfile.TemporaryDirectory() as folder, Redis(Path(folder)) as redis:
        # Compiling under tracemalloc would take minutes.
        state_bytes(Fleet(1, 9, kinds=("commuter",)), settings, redis)
        tracemalloc.start()
        print_table(
            ("owner", "days", "bytes in the worker", "bytes in Redis"),
            ((*fleet.kinds, days, *state_bytes(fleet, settings, redis)) for fleet in fleets),
        )


if __name__ == "__main__":
    main()
