"""Keeps one assigned partition going: opens it, checkpoints it, and reopens it after failures."""

import asyncio
import logging
import time
from contextlib import suppress

from processors.errors import UserError
from processors.job import JobSpec
from sinks.kafka.cluster import KafkaUnavailable
from sinks.monitoring import metrics
from sinks.store.interface import Fenced, Owned, Owner, StoreUnavailable
from streams.checkpoints import RENEWAL_INTERVAL_S, this_process
from streams.kafka.fetching import Fetched, Source
from streams.kafka.record_batches import Batch
from streams.worker.services import Services
from streams.worker.session import Session

log = logging.getLogger(__name__)

RETRY_PAUSE_S_FIRST, RETRY_PAUSE_S_MAX = 0.25, 4


class OutOfRange(Exception):
    """Kafka does not have the offset asked for. Opening the partition again finds out why."""


class Runner:
    def __init__(self, services: Services, spec: JobSpec, source: Source, generation: int) -> None:
        self._services, self.spec, self.source = services, spec, source
        self._log = logging.LoggerAdapter(log, {"topic": source.topic, "partition": source.number})
        self._owner = Owner(this_process("a worker"), generation)
        self._woken = asyncio.Event()
        self._paused = self._leaving = self._out_of_range = False
        self._renewal_due = 0.0
        self._retry_pause_s = RETRY_PAUSE_S_FIRST
        self.settled = asyncio.Event()
        """Set when a pause has taken effect: all that was taken is stored and published."""
        self.session: Session | None = None
        self.offset_stored: int | None = None

    def pause(self) -> None:
        """The group is rebalancing. The job stays open, in case the partition comes back."""
        self._paused = True
        self._woken.set()

    def resume(self, generation: int) -> None:
        self._owner = Owner(self._owner.description, generation)
        self._paused, self._renewal_due = False, 0
        self.settled.clear()
        self._woken.set()

    def leave(self) -> None:
        self._leaving = True
        self.pause()

    def offset_wanted(self) -> int | None:
        session = self.session
        if session and session.ready and not (session.full or self._paused or self._out_of_range):
            return session.offset_next
        return None

    def accept(self, fetched: Fetched) -> Batch | None:
        """The batch in a fetch, unless it is empty or no longer wanted."""
        if not self.session or fetched.offset_from != self.offset_wanted():
            return None
        if fetched.offset_end is None:
            self.reopen()
            return None
        if not fetched.data:
            self.session.note_end(fetched, fetched.offset_from)
            return None
        batch = fetched.read()
        self.session.note_end(fetched, batch.offset_next)
        return batch

    def take(self, batch: Batch) -> None:
        if (session := self.session) and self.offset_wanted() is not None:
            # A job that raises is half updated, and must never reach a checkpoint.
            self.session = None
            session.take(batch)
            self.session = session
            if session.seconds_until_due() <= 0:
                self._woken.set()

    def follow_control(self, fetched: Fetched, batch: Batch) -> None:
        if not (session := self.session):
            return
        if fetched.offset_end is not None:
            self.session = None
            session.follow_control(fetched.source, batch)
            self.session = session
        elif session.control_offsets.get(fetched.source) == fetched.offset_from:
            self.reopen()

    def reopen(self) -> None:
        self._out_of_range = True
        self._woken.set()

    async def run(self) -> None:
        """Returns after `leave`. Raises what trying again would not mend."""
        while not self._leaving:
            try:
                if await self._open():
                    await self._serve()
                    return
            except (Fenced, Owned, StoreUnavailable, KafkaUnavailable, OutOfRange) as error:
                self._report(error)
            self.session = None
            if self._paused:
                self.settled.set()
            if not self._leaving:
                await self._sleep(self._retry_pause_s)
            self._retry_pause_s = min(2 * self._retry_pause_s, RETRY_PAUSE_S_MAX)

    async def _open(self) -> bool:
        self._out_of_range = False
        async with self._services.opening[self.spec.name]:
            if self._paused:
                return False
            arguments = (self.spec, self.source, self._owner, self._on_loss)
            session = await asyncio.to_thread(Session, self._services, *arguments)
        self.session = session
        self.offset_stored = session.offset_next
        self._renewal_due = time.monotonic() + RENEWAL_INTERVAL_S
        self._log.info("Reading from offset %d.", session.offset_next)
        return True

    async def _serve(self) -> None:
        assert self.session
        session = self.session
        lease = session.owned.lease
        while self.session is session:
            finishing = self._paused and not self.settled.is_set()
            if self._services.store_answers:
                await session.delivery.empty_outbox()
                if self.session is not session:
                    break
                due = finishing or self._out_of_range or session.seconds_until_due() <= 0
                if due and session.ready and not self.settled.is_set():
                    session.checkpoint()
                    self.offset_stored = session.offset_next
                    self._retry_pause_s = RETRY_PAUSE_S_FIRST
                    await session.delivery.empty_outbox()
                if finishing and self._paused:
                    self.settled.set()
                if self._leaving and self.settled.is_set():
                    lease.release()
                    return
                if self._out_of_range:
                    raise OutOfRange("Kafka no longer has the offset that comes next.")
                if time.monotonic() >= self._renewal_due and not self._paused:
                    lease.owner = self._owner
                    lease.renew()
                    self._renewal_due = time.monotonic() + RENEWAL_INTERVAL_S
            interval_s = self._services.settings.checkpoint_interval_s
            due_s = session.seconds_until_due()
            await self._sleep(due_s if 0 < due_s < interval_s else min(interval_s, 1))

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._woken.wait()
        self._woken.clear()

    def _on_loss(self, cause: str) -> None:
        if not self._services.settings.accept_loss:
            raise UserError(
                f"Input may be missing from {self.source}, as {cause}: "
                "start one worker with --accept-loss to go on from its oldest message."
            )
        metrics.LOSSES.labels(self.spec.input_topic).inc()
        self._log.error("Going on from the oldest message, although %s.", cause)

    def _report(self, error: Exception) -> None:
        if isinstance(error, Fenced):
            metrics.FENCED.labels(self.spec.input_topic).inc()
        elif isinstance(error, StoreUnavailable):
            metrics.STORE_ERRORS.inc()
        self._log.warning("Waiting to open the partition again. %s", error)
