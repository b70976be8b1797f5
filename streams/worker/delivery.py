"""From the outbox to Kafka."""

import asyncio
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from processors.job import JobSpec, Result
from sinks.kafka.cluster import KafkaUnavailable
from sinks.kafka.messages import Message, decode_entry
from sinks.kafka.publisher import Publisher
from sinks.monitoring import metrics
from streams.checkpoints import OwnedPartition

log = logging.getLogger(__name__)


class Delivery:
    """Empties one owner's outbox."""

    def __init__(self, owned: OwnedPartition, spec: JobSpec, publisher: Publisher) -> None:
        self._owned, self._spec, self._publisher = owned, spec, publisher
        # Results sent since the store last confirmed this owner, by topic.
        self._unconfirmed: dict[str, set[bytes]] = defaultdict(set)
        self.waiting_messages = 0
        self.waiting_since: float | None = None

    async def empty_outbox(self) -> None:
        """Publishes, then trims. A crash between the two publishes the same messages again."""
        outbox = self._owned.outbox
        if not outbox:
            return
        messages = [message for entry in outbox for message in decode_entry(entry)]
        results = [message for message in messages if message.topic in self._spec.output_topics]
        for result in results:
            self._unconfirmed[result.topic].add(result.key or b"")
        self.waiting_messages, self.waiting_since = len(messages), time.monotonic()
        await self._publish(messages)
        self.waiting_messages, self.waiting_since = 0, None
        for topic, count in Counter(result.topic for result in results).items():
            metrics.RESULTS.labels(topic).inc(count)
        self._owned.lease.trim(len(outbox))
        outbox.clear()
        self._unconfirmed.clear()

    async def cover_stale_results(self) -> None:
        """After a trim has failed: what we sent may have landed behind a later owner's results.

        Sends what the store now holds for those keys, until that is still true after sending.
        """
        owned = self._owned
        sent: list[Result] = []
        while self._unconfirmed and owned.stored.progress().serial > owned.lease.progress.serial:
            current = [
                result
                for topic, keys in self._unconfirmed.items()
                for result in owned.job.current(topic, list(keys), owned.stored)
            ]
            if not (news := set(current).difference(sent)):
                break
            await self._publish([Message(*result) for result in news])
            sent = current
        self._unconfirmed.clear()

    async def _publish(self, messages: Sequence[Message]) -> None:
        while True:
            try:
                return await self._publisher.publish(messages)
            except KafkaUnavailable as error:
                log.warning("Results are waiting. %s", error)
                await asyncio.sleep(1)
