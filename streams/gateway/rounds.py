"""The gateway's loop. Each round takes all that has arrived, publishes it, and only then answers.

One round runs at a time, so replies keep their order, and a slow Kafka slows the senders.
"""

import asyncio
import logging
import time
from datetime import UTC, datetime
from typing import NoReturn

from sinks.kafka.cluster import KafkaUnavailable
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from sinks.monitoring import metrics
from streams.gateway.connections import Connections
from streams.gateway.sessions import Round

log = logging.getLogger(__name__)

# A round has a fixed cost, so under load the next waits to be larger. A lone sender never waits.
PAUSE_PER_FRAME_S, PAUSE_MAX_S = 50e-6, 0.02
RETRY_PAUSE_S = 1
STALLED_AFTER_S = 5
DEAD_AFTER_S = 30


class Rounds:
    def __init__(self, connections: Connections, publisher: Publisher) -> None:
        self._connections = connections
        self._publisher = publisher
        self._publishing_since: float | None = None
        self._ticked_at = time.monotonic()
        self._is_busy = False

    @property
    def kafka_wait_s(self) -> float:
        since = self._publishing_since
        return 0 if since is None else time.monotonic() - since

    @property
    def is_live(self) -> bool:
        return time.monotonic() - self._ticked_at < DEAD_AFTER_S

    @property
    def is_stalled(self) -> bool:
        return self.kafka_wait_s > STALLED_AFTER_S

    @property
    def has_work(self) -> bool:
        return self._is_busy or bool(self._connections.waiting)

    async def run(self) -> NoReturn:
        """Raises UserError if Kafka refuses the reports for good."""
        connections = self._connections
        while True:
            await connections.has_news.wait()
            self._is_busy, started = True, time.monotonic()
            senders = connections.take_waiting()
            outcome = connections.sessions.take(
                [each.session for each in senders], datetime.now(UTC)
            )
            _count(outcome)
            if outcome.reports:
                await self._publish(outcome.reports)
            for sender, replies in zip(senders, outcome.replies, strict=True):
                sender.answer(replies)
            for session in outcome.replaced:
                if older := connections.open.get(session):
                    older.answer(b"")
            self._is_busy = False
            pause_s = min(outcome.frame_count * PAUSE_PER_FRAME_S, PAUSE_MAX_S)
            await asyncio.sleep(started + pause_s - time.monotonic())

    async def keep_time(self) -> NoReturn:
        was_stalled = False
        while True:
            await asyncio.sleep(1)
            self._ticked_at = time.monotonic()
            # While the gateway is not reading, silence is not the senders' fault.
            if self.kafka_wait_s < 1:
                self._connections.sessions.clock_s += 1
                self._connections.close_idle()
            if self.is_stalled and not was_stalled:
                log.warning("Kafka is not answering. Reports wait unacknowledged.")
            elif was_stalled and not self.is_stalled:
                log.info("Kafka is answering again.")
            was_stalled = self.is_stalled

    async def _publish(self, reports: list[Message]) -> None:
        self._publishing_since = time.monotonic()
        while True:
            try:
                await self._publisher.publish(reports)
                break
            except KafkaUnavailable:
                # Some may arrive twice, and a repeated frame changes nothing.
                await asyncio.sleep(RETRY_PAUSE_S)
        self._publishing_since = None
        metrics.GATEWAY_REPORTS.inc(len(reports))


def _count(outcome: Round) -> None:
    metrics.GATEWAY_FRAMES.inc(outcome.frame_count)
    metrics.GATEWAY_DAMAGE.inc(outcome.damage_bytes)
    for reason, count in outcome.refused.items():
        metrics.GATEWAY_DROPPED.labels(reason).inc(count)
