"""Brings a topic of results up to a restored store.

A key that the topic has in a later version is left to the workers, who replay the input first.
"""

import asyncio
from array import array
from collections.abc import Iterable
from itertools import compress, islice

import msgspec
import numpy as np
from numpy.typing import NDArray

from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from streams.kafka.topic_reader import read_topic, version_of

BATCH_RESULTS = 10_000


class _Identity(msgspec.Struct, gc=False):
    version: int = 0
    vin: str | None = None
    terminal: str = ""
    date: str | None = None
    month: str | None = None

    @property
    def key(self) -> bytes:
        return (self.vin or f"{self.terminal}/{self.date or self.month}").encode()


_identify = msgspec.json.Decoder(_Identity).decode


def republish(cluster: Cluster, topic: str, results: Iterable[bytes]) -> int:
    """Publishes the results that the topic lacks or has in an older version. Returns how many."""
    hashes, versions = _last_versions(cluster, topic)

    async def run() -> int:
        count, waiting = 0, iter(results)
        async with Publisher(cluster) as publisher:
            while values := list(islice(waiting, BATCH_RESULTS)):
                identities = list(map(_identify, values))
                keys = [identity.key for identity in identities]
                wanted = np.array(list(map(hash, keys)), np.int64)
                places = hashes.searchsorted(wanted).clip(max=len(hashes) - 1)
                published = versions[places] * (hashes[places] == wanted)
                is_news = published < [identity.version for identity in identities]
                news = compress(zip(keys, values, strict=True), is_news.tolist())
                await publisher.publish([Message(topic, key, value) for key, value in news])
                count += int(is_news.sum())
        return count

    return asyncio.run(run())


def _last_versions(cluster: Cluster, topic: str) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Sorted hashes of the keys, and their last versions. Arrays are far smaller than a dict."""
    # One row that matches nothing keeps the arrays from being empty.
    hashes, versions = array("q", [0]), array("q", [0])
    for batch in read_topic(cluster, topic):
        hashes.extend([hash(message.record.key) for message in batch])
        versions.extend([version_of(message.record.value) for message in batch])
    distinct, places = np.unique(np.asarray(hashes)[::-1], return_index=True)
    return distinct, np.asarray(versions)[::-1][places]
