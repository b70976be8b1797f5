"""Follows the result topics, and has the jobs publish over whatever their state does not say.

Such a result comes from a worker that sent after losing its partition, from the outbox of an old
copy of the store, or from workers that ran on another copy. All of them end here.

A partition joins once it has read its input as far as that went when it was opened, so that it
knows all that any earlier owner knew. Its job is then told of every key published since the state
was last reconciled. From there on it is told only of keys that get a version from before it was
opened, which cannot be its own. How far this has got is stored with the corrections it led to.
"""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NoReturn
from weakref import WeakSet

from processors.job import JobSpec, Seen
from sinks.clock import now_ms
from sinks.kafka.cluster import KafkaUnavailable
from sinks.kafka.topics import Bounds, TopicInfo
from sinks.store.interface import StoreUnavailable
from streams.kafka.fetching import Fetcher, Source
from streams.kafka.topic_reader import FETCH_BYTES, version_of
from streams.worker.assignment import Assignment
from streams.worker.session import Session

PAUSE_S = 5
# Another worker's clock may have stamped the messages.
CLOCK_SKEW_MS_MAX = 60_000
# Jobs hold versions in 64 bits, whatever somebody may have put on a topic.
VERSION_MAX = 2**62


class Reconciler:
    def __init__(
        self, assignment: Assignment, spec: JobSpec, topics: Mapping[str, TopicInfo]
    ) -> None:
        self._assignment, self._spec, self._topics = assignment, spec, topics
        self._offsets: dict[Source, int] = {}
        self._joined: WeakSet[Session] = WeakSet()

    async def run(self) -> NoReturn:
        async with Fetcher(self._assignment.services.cluster, FETCH_BYTES) as fetcher:
            while True:
                await asyncio.sleep(PAUSE_S)
                # The monitor reports these, and the next round takes up what is left.
                with suppress(KafkaUnavailable, StoreUnavailable):
                    await self._round(fetcher)

    async def _round(self, fetcher: Fetcher) -> None:
        services, started_ms = self._assignment.services, now_ms()
        # Weak, so that a partition that leaves meanwhile takes its memory with it.
        members = WeakSet(
            each for each in self._assignment.sessions(self._spec.name) if each.has_replayed
        )
        if members.isdisjoint(self._joined):
            self._offsets.clear()
        if not members:
            return
        since_ms = None
        foreign_below: float = max(each.opened_ms for each in members)
        if times_ms := [each.owned.reconciled_ms for each in members - self._joined]:
            since_ms, foreign_below = max(min(times_ms) - CLOCK_SKEW_MS_MAX, 0), math.inf
        for topic in self._spec.output_topics:
            numbers = range(self._topics[topic].partition_count)
            async with services.opening[self._spec.name]:
                bounds = await asyncio.to_thread(services.admin.bounds, topic, numbers, since_ms)
            # A key stays in one partition of its topic, so one at a time is held.
            for number, (first, end) in bounds.items():
                source = Source(services.cluster.topic(topic), number)
                offset = self._offsets.get(source, first)
                offset = max(offset, first) if since_ms is None else min(offset, first)
                if seen := await self._read(fetcher, source, Bounds(offset, end), foreign_below):
                    await self._tell(members, topic, seen)
                self._offsets[source] = end
        for session in members:
            session.owned.reconciled_ms = started_ms
        self._joined = members

    async def _read(
        self, fetcher: Fetcher, source: Source, bounds: Bounds, foreign_below: float
    ) -> dict[bytes, Seen]:
        """Each key, from its first message whose version is below `foreign_below`."""
        seen: dict[bytes, Seen] = {}
        offset = bounds.offset_first
        while offset < bounds.offset_end:
            for fetched in await fetcher.fetch({source: offset}):
                if (fetched.source, fetched.offset_from) != (source, offset):
                    continue
                if fetched.offset_end is None:
                    self._offsets.pop(source, None)
                    raise KafkaUnavailable(f"Messages went from {source}.")
                batch = fetched.read(bounds.offset_end)
                offset = batch.offset_next
                for record in batch.records():
                    key, version = record.key or b"", min(version_of(record.value), VERSION_MAX)
                    if earlier := seen.get(key):
                        seen[key] = Seen(version, max(version, earlier.highest))
                    elif version < foreign_below:
                        seen[key] = Seen(version, version)
        return seen

    async def _tell(self, members: WeakSet[Session], topic: str, seen: dict[bytes, Seen]) -> None:
        for session in members:
            # Each try would block the loop until it timed out.
            if not self._assignment.services.store_answers:
                raise StoreUnavailable("The store does not answer.")
            session.owned.job.reconcile(topic, seen)
            await asyncio.sleep(0)
