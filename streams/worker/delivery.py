"""From the outbox to Kafka."""

import asyncio
import logging
import time
from collections import Counter

from processors.job import JobSpec
from sinks.kafka.cluster import KafkaUnavailable
from sinks.kafka.messages import decode_entry
from sinks.kafka.publisher import Publisher
from sinks.monitoring import metrics
from streams.checkpoints import OwnedPartition

log = logging.getLogger(__name__)


class Delivery:
    """Empties one owner's outbox."""

    def __init__(self, owned: OwnedPartition, spec: JobSpec, publisher: Publisher) -> None:
        self._owned, self._spec, self._publisher = owned, spec, publisher
        self.waiting_messages = 0
        self.waiting_since: float | None = None

    async def empty_outbox(self) -> None:
        """Publishes, then trims. A crash between the two publishes the same messages again."""
        outbox = self._owned.outbox
        if not outbox:
            return
        messages = [message for entry in outbox for message in decode_entry(entry)]
        self.waiting_messages, self.waiting_since = len(messages), time.monotonic()
        while True:
            try:
                await self._publisher.publish(messages)
                break
            except KafkaUnavailable as error:
                log.warning("Results are waiting. %s", error)
                await asyncio.sleep(1)
        self.waiting_messages, self.waiting_since = 0, None
        for topic, count in Counter(message.topic for message in messages).items():
            if topic in self._spec.output_topics:
                metrics.RESULTS.labels(topic).inc(count)
        self._owned.lease.trim(len(outbox))
        outbox.clear()
