"""The gateway beside a plain asyncio one: `python -m benchmarks.gateway [--quick]`.

Reports of 334 bytes go over loopback to a real Kafka, and each is acknowledged. Terminals write
one report at a time, offered at a set rate; platforms write as fast as they are read. The senders
and Kafka share the machine, so frames per CPU-second is the figure for one core.
"""

import argparse
import resource
import secrets
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.measure import STAYSCAN, cpu_s, print_table, resident_bytes, running
from processors.wire.fixes import Fixes, Position, blank_fixes
from processors.wire.reports import as_values, encode_reports
from sinks.kafka.cluster import Cluster
from sinks.kafka.topics import Admin, create_topics
from tests.services.kafka import Kafka
from tests.services.processes import LOOPBACK, free_port, wait_until

VEHICLES, PLATFORMS, PARTITIONS = 10_000, 10, 12
OFFERED_PER_S = 50_000
REPLY_BYTES = 31
PEER = Path(__file__).parent / "peers/plain_gateway.py"


def fleet_fixes(count: int) -> Fixes:
    fixes, random = blank_fixes(count), np.random.default_rng(1)
    fixes["id"] = [b"LBENCH%011d" % (number % VEHICLES) for number in range(count)]
    fixes["time"], fixes["position"] = 1_772_467_200, Position.VALID
    fixes["latitude"], fixes["longitude"] = random.normal((24.3, 109.4), 0.05, (count, 2)).T
    fixes["odometer_km"], fixes["speed_kmh"] = random.uniform(0, (1e5, 80), (count, 2)).T
    return fixes


def exchange(connections: list[socket.socket], writes: list[bytes], sweeps: int) -> float:
    """Each sweep sends a report of every vehicle. Gives the time until all are acknowledged."""
    started = time.perf_counter()
    for sweep in range(sweeps):
        for number, (connection, data) in enumerate(zip(connections, writes, strict=True)):
            if len(connections) == VEHICLES and number % 100 == 0:
                due = started + (sweep * VEHICLES + number) / OFFERED_PER_S
                if (early_s := due - time.perf_counter()) > 0:
                    time.sleep(early_s)
            connection.sendall(data)
    count = sweeps * VEHICLES // len(connections)
    for connection in connections:
        replies = connection.recv(count * REPLY_BYTES, socket.MSG_WAITALL)
        assert replies[3::REPLY_BYTES] == b"\x01" * count
    return time.perf_counter() - started


def measure(brokers: str, folder: Path, ours: bool, senders: int, sweeps: int) -> list[object]:
    cluster, port = Cluster(brokers, f"bench-{secrets.token_hex(4)}"), free_port()
    create_topics(cluster, PARTITIONS)
    flags = ("--kafka", brokers, "--prefix", cluster.prefix, "--listen", f"{LOOPBACK}:{port}")
    peer = (sys.executable, PEER, brokers, cluster.topic("frames"), port)
    frames = as_values(encode_reports(fleet_fixes(VEHICLES)))
    writes = [b"".join(frames[number::senders]) for number in range(senders)]
    log = folder / f"{cluster.prefix}.log"
    with ExitStack() as cleanup:
        gateway = cleanup.enter_context(
            running((*STAYSCAN, "gateway", *flags) if ours else peer, log)
        )
        wait_until(lambda: "Listening" in log.read_text(), "the gateway")
        connections = [socket.create_connection((LOOPBACK, port)) for _ in range(senders)]
        for connection in connections:
            cleanup.enter_context(connection)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        exchange(connections, writes, 2)
        before_s = cpu_s(gateway.pid)
        wall_s = exchange(connections, writes, sweeps)
        used_s, memory = cpu_s(gateway.pid) - before_s, resident_bytes(gateway.pid)
    with Admin(cluster) as admin:
        stored = sum(each.offset_end for each in admin.bounds("frames", range(PARTITIONS)).values())
    assert stored == (sweeps + 2) * VEHICLES
    count = sweeps * VEHICLES
    name = "stayscan" if ours else "asyncio streams and aiokafka"
    return [senders, name, round(count / wall_s), round(count / used_s), memory >> 20]


def rows(sweeps: int) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder, Kafka(Path(folder), jvm=("-Xmx1g",)) as kafka:
        for senders in (PLATFORMS, VEHICLES):
            for ours in (True, False):
                yield measure(kafka.address, Path(folder), ours, senders, sweeps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    sweeps = 15 if parser.parse_args().quick else 75
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2 * VEHICLES), hard))
    print_table(["connections", "gateway", "frames a second", "per CPU-second", "MB"], rows(sweeps))


if __name__ == "__main__":
    main()
