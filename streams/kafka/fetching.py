"""Fetching raw bytes at the offsets that the caller names.

Nothing here keeps a position, so nothing can be reset, skipped or left behind by a seek.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from aiokafka import AIOKafkaClient, TopicPartition, errors
from aiokafka.client import ConnectionGroup
from aiokafka.protocol.fetch import FetchRequest

from processors.errors import UserError
from sinks.kafka.cluster import Cluster
from streams.kafka.record_batches import Batch, CorruptBatch, read_batch
from streams.kafka.responses import receive_in_place

# A broker holds a fetch this long unless it has plenty, so a trickle arrives in useful batches.
WAIT_MS = 200
PLENTY_BYTES = 1 << 20
RESPONSE_BYTES_MAX = 16 << 20
READ_COMMITTED = 1
RETRY_PAUSE_S = 0.2
# This client has no coordinator, so that group's connections are free for fetches alone.
FETCHES = ConnectionGroup.COORDINATION


class Source(NamedTuple):
    topic: str
    """With the prefix."""
    number: int

    def __str__(self) -> str:
        return f"partition {self.number} of {self.topic}"


class Fetched(NamedTuple):
    source: Source
    offset_from: int
    offset_end: int | None
    """Where the partition ends now. None if `offset_from` is outside it."""
    data: bytes | memoryview
    aborted: Sequence[tuple[int, int]]

    def read(self, offset_limit: int | None = None) -> Batch:
        try:
            return read_batch(self.data, self.aborted, self.offset_from, offset_limit)
        except CorruptBatch as error:
            raise UserError(f"In {self.source}, {error}.") from None


class Fetcher:
    def __init__(self, cluster: Cluster, partition_bytes: int) -> None:
        self._cluster = cluster
        self._partition_bytes = partition_bytes
        self._in_flight: dict[int, asyncio.Task[list[Fetched]]] = {}
        self._last_served: dict[Source, float] = {}
        self._topics: set[str] = set()

    async def __aenter__(self) -> Self:
        self._client = AIOKafkaClient(**self._cluster.client_options(), request_timeout_ms=30_000)
        try:
            await self._client.bootstrap()
        except errors.KafkaError as error:
            raise self._cluster.explain(error) from None
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._in_flight.values():
            task.cancel()
        await self._client.close()

    async def fetch(self, offsets: Mapping[Source, int]) -> list[Fetched]:
        """Returns within about a second, with the first answers of any brokers.

        An answer may belong to an earlier call. One that is down just gives none.
        """
        if not self._topics.issuperset(topics := {source.topic for source in offsets}):
            self._topics |= topics
            self._client.set_topics(self._topics)
        by_leader: dict[int, dict[Source, int]] = defaultdict(dict)
        # A broker fills its answer in the order asked, so the longest unserved goes first.
        for source in sorted(offsets, key=lambda source: self._last_served.get(source, 0)):
            leader = self._client.cluster.leader_for_partition(TopicPartition(*source))
            if leader is None or leader < 0:
                self._client.force_metadata_update()
            elif leader not in self._in_flight:
                by_leader[leader][source] = offsets[source]
        for leader, wanted in by_leader.items():
            self._in_flight[leader] = asyncio.create_task(self._ask(leader, wanted))
        if not self._in_flight:
            await asyncio.sleep(0.05)
            return []
        await asyncio.wait(self._in_flight.values(), timeout=1, return_when=asyncio.FIRST_COMPLETED)
        done = [leader for leader, task in self._in_flight.items() if task.done()]
        return [fetched for leader in done for fetched in self._in_flight.pop(leader).result()]

    async def _ask(self, leader: int, offsets: dict[Source, int]) -> list[Fetched]:
        topics = [
            (source.topic, [(source.number, offset, self._partition_bytes)])
            for source, offset in offsets.items()
        ]
        plenty = min(PLENTY_BYTES, self._partition_bytes)
        request = FetchRequest(WAIT_MS, plenty, RESPONSE_BYTES_MAX, READ_COMMITTED, topics)
        try:
            if connection := await self._client._get_conn(leader, group=FETCHES):
                receive_in_place(connection)
            response = await self._client.send(leader, request, group=FETCHES)
        except (errors.KafkaError, OSError):
            await self._back_off()
            return []
        answers = []
        for topic, partitions in response.topics:
            for number, code, _, offset_end, _, aborted, *_, data in partitions:
                source, error = Source(topic, number), errors.for_code(code)
                if error is errors.NoError:
                    fetched = Fetched(source, offsets[source], offset_end, data, aborted or ())
                    answers.append(fetched)
                    if data:
                        self._last_served[source] = asyncio.get_running_loop().time()
                elif error is errors.OffsetOutOfRangeError:
                    answers.append(Fetched(source, offsets[source], None, b"", ()))
                elif error is errors.TopicAuthorizationFailedError:
                    raise self._cluster.explain(error(topic))
        if len(answers) < len(offsets):
            await self._back_off()
        return answers

    async def _back_off(self) -> None:
        self._client.force_metadata_update()
        await asyncio.sleep(RETRY_PAUSE_S)
