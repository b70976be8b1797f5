"""Watches the store and the topics, and keeps the gauges and probes current."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Mapping

from prometheus_client import Gauge

from processors.errors import UserError
from sinks.clock import now_ms
from sinks.kafka.cluster import KafkaUnavailable
from sinks.kafka.topics import TopicInfo
from sinks.monitoring import metrics
from sinks.store.interface import StoreUnavailable
from streams.kafka.fetching import Source
from streams.worker.assignment import Assignment
from streams.worker.memory import keep_tidy

log = logging.getLogger(__name__)

TICK_S = 0.5
TOPIC_CHECK_INTERVAL_S = 5
# Longer than any wait for the store, or any checkpoint.
STALLED_AFTER_S = 120


class Monitor:
    """Until it is given an assignment, the worker is starting: alive, and not ready."""

    def __init__(self) -> None:
        self._assignment: Assignment | None = None
        self._ticked_at: float | None = None
        self._kafka_answers = True
        self._ends: dict[Source, int] = {}
        self._series: dict[Gauge, set[tuple[object, ...]]] = {}

    def live(self) -> bool:
        return self._ticked_at is None or time.monotonic() - self._ticked_at < STALLED_AFTER_S

    def ready(self) -> bool:
        if not (assignment := self._assignment):
            return False
        return assignment.joined and assignment.services.store_answers and self._kafka_answers

    def watch(self, assignment: Assignment, topics: Mapping[str, TopicInfo]) -> None:
        self._assignment = assignment
        assignment.spawn(self._tick(assignment))
        assignment.spawn(self._watch_store(assignment))
        assignment.spawn(keep_tidy(assignment))
        assignment.spawn(self._watch_topics(assignment, topics))

    async def _watch_store(self, assignment: Assignment) -> None:
        services = assignment.services
        while True:
            started = time.monotonic()
            try:
                await asyncio.to_thread(services.store.ping)
                metrics.STORE_PING.set(time.monotonic() - started)
                services.store_answers = True
            except StoreUnavailable as error:
                if services.store_answers:
                    log.warning("%s", error)
                services.store_answers = False
            metrics.STORE_UP.set(services.store_answers)
            await asyncio.sleep(1)

    async def _watch_topics(self, assignment: Assignment, known: Mapping[str, TopicInfo]) -> None:
        admin, cluster = assignment.services.admin, assignment.services.cluster
        while True:
            metrics.KAFKA_UP.set(self._kafka_answers)
            await asyncio.sleep(TOPIC_CHECK_INTERVAL_S)
            try:
                found = await asyncio.to_thread(admin.describe, known)
                # A broker that has just started may not know a topic yet: only a change counts.
                for name, info in found.items():
                    if info != known[name]:
                        raise UserError(
                            f"The topic {cluster.topic(name)} was created again or given more "
                            "partitions while this worker ran."
                        )
                if missing := known.keys() - found.keys():
                    await asyncio.sleep(TOPIC_CHECK_INTERVAL_S)
                    await asyncio.to_thread(admin.require, missing)
                    continue
                # A partition that waits for the store fetches nothing, and its lag still grows.
                for topic, spec in assignment.specs.items():
                    waiting = [
                        source.number
                        for source, runner in assignment.runners.items()
                        if source.topic == topic and runner.offset_wanted() is None
                    ]
                    if waiting:
                        bounds = await asyncio.to_thread(admin.bounds, spec.input_topic, waiting)
                        self._ends |= {Source(topic, n): bounds[n].offset_end for n in waiting}
                self._kafka_answers = True
            except KafkaUnavailable as error:
                if self._kafka_answers:
                    log.warning("%s", error)
                self._kafka_answers = False

    async def _tick(self, assignment: Assignment) -> None:
        while True:
            self._ticked_at = time.monotonic()
            self._update_gauges(assignment)
            await asyncio.sleep(TICK_S)

    def _update_gauges(self, assignment: Assignment) -> None:
        gauges = (
            metrics.LAG,
            metrics.EVENT_AGE,
            metrics.OUTBOX,
            metrics.OUTBOX_AGE,
            metrics.RECONCILED_AGE,
        )
        values: dict[Gauge, Counter[tuple[object, ...]]] = {
            gauge: Counter() for gauge in (*gauges, metrics.PARTITIONS, *metrics.CENSUS.values())
        }
        for source, runner in assignment.runners.items():
            topic, session = runner.spec.input_topic, runner.session
            delivery = session.delivery if session else None
            is_open = bool(session and session.ready)
            values[metrics.PARTITIONS][topic, "open"] += is_open
            values[metrics.PARTITIONS][topic, "waiting"] += not is_open
            end = max(self._ends.get(source, 0), session.offset_end if session else 0)
            if runner.offset_stored is not None:
                self._ends[source] = end
                values[metrics.LAG][topic, source.number] = max(end - runner.offset_stored, 0)
            values[metrics.OUTBOX][topic,] += delivery.waiting_messages if delivery else 0
            waited_s = (
                time.monotonic() - since if delivery and (since := delivery.waiting_since) else 0
            )
            ages = values[metrics.OUTBOX_AGE]
            ages[topic,] = max(ages[topic,], round(waited_s))
            if session:
                ages, age_ms = (
                    values[metrics.RECONCILED_AGE],
                    now_ms() - session.owned.reconciled_ms,
                )
                ages[topic,] = max(ages[topic,], round(age_ms / 1000))
            if session and session.newest_ms:
                age_s = round((now_ms() - session.newest_ms) / 1000)
                values[metrics.EVENT_AGE][topic, source.number] = age_s
            if session and (gauge := metrics.CENSUS.get(runner.spec.name)):
                for name, count in session.owned.lease.progress.census.items():
                    values[gauge][name,] += count
        for gauge, series in values.items():
            for labels in self._series.get(gauge, set()) - series.keys():
                gauge.remove(*labels)
            for labels, value in series.items():
                gauge.labels(*labels).set(value)
            self._series[gauge] = set(series)
