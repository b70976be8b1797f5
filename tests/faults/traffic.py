"""Simulated input for both jobs, and the ways that producers send it."""

import asyncio
import re
import zlib
from datetime import date
from zoneinfo import ZoneInfo

from aiokafka import AIOKafkaProducer

from stayscan.simulators.fleet import Fleet, frames_of
from stayscan.simulators.shops import District
from stayscan.simulators.tables import json_lines

PARTITIONS = 4
CODECS = ("gzip", "snappy", "lz4", "zstd")
STYLES = ("plain", "compressed", "aborted transaction", "other partitioner", "no key")
# The data crosses the end of a month.
START = date(2026, 2, 22)
_ID = re.compile(rb'"id": ?"[^"]*",')


def simulate(seed, vehicles, terminals, days):
    """Each input topic's keys and values, in order of arrival."""
    frames, events = [], []
    for fixes in Fleet(vehicles=vehicles, days=days, seed=seed, start=START).fixes():
        frames += zip(fixes["id"].tolist(), frames_of(fixes, minimal=True), strict=True)
    zone = ZoneInfo("Asia/Shanghai")
    district = District(terminals=terminals, days=days, seed=seed, start=START, timezone=zone)
    for rows in district.events():
        pairs = zip(rows["terminal"], json_lines(rows), strict=True)
        events += [(key.encode(), value.encode()) for key, value in pairs]
    # One till gives its events no id.
    events = [(key, _ID.sub(b"", value) if key == events[0][0] else value) for key, value in events]
    return {"frames": frames, "pos": events}


def slices(traffic, count):
    for index in range(count):
        yield {
            topic: messages[len(messages) * index // count : len(messages) * (index + 1) // count]
            for topic, messages in traffic.items()
        }


def send(cluster, traffic, style, random):
    asyncio.run(_send(cluster, traffic, style, random))


async def _send(cluster, traffic, style, random):
    options = cluster.client_options() | {"enable_idempotence": True, "linger_ms": 5}
    if style == "compressed":
        options["compression_type"] = random.choice(CODECS)
    if style == "aborted transaction":
        options["transactional_id"] = cluster.prefix
    async with AIOKafkaProducer(**options) as producer:

        async def put(traffic):
            deliveries = []
            for topic, messages in traffic.items():
                for key, value in messages:
                    partition = None
                    if style == "other partitioner":
                        partition = zlib.crc32(key) % PARTITIONS
                    elif style == "no key":
                        key, partition = None, random.randrange(PARTITIONS)
                    deliveries.append(
                        await producer.send(cluster.topic(topic), value, key, partition)
                    )
            await asyncio.gather(*deliveries)

        if style != "aborted transaction":
            await put(traffic)
            return
        await producer.begin_transaction()
        await put(_ghosts(traffic))
        await producer.abort_transaction()
        async with producer.transaction():
            await put(traffic)


def _ghosts(traffic):
    """A vehicle and a terminal that would show in the results if an aborted message counted."""
    fixes = next(iter(Fleet(vehicles=1, days=2, start=START).fixes()))
    fixes["id"] = vin = b"LGHOST00000000001"
    return {
        "frames": [(vin, frame) for frame in frames_of(fixes, minimal=True)],
        "pos": [(b"GHOST", value.replace(key, b"GHOST")) for key, value in traffic["pos"][:50]],
    }
