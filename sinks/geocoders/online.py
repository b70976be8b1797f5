"""Names homes through a map service, keeping to its rate and acting on its failures.

The queue is the jobs' own list of unnamed homes, which outlives a restart. A home is taken from
it only at the moment of the call, so one that was erased in the meantime is never sent.
"""

import asyncio
import logging
import math
import time
from collections import Counter
from collections.abc import Callable, Sequence

import httpx
import msgspec

from sinks.geocoders.interface import IDLE_S, Homes, OpenJobs
from sinks.geocoders.service import (
    Failure,
    Service,
    Stopped,
    Throttled,
    Unanswerable,
    look_up,
    new_client,
)
from sinks.geocoders.settings import GeocoderSettings
from sinks.monitoring.metrics import GEOCODER_CALLS

Home = tuple[bytes, float, float]

TRIES = 3
BACKOFF_FIRST_S, BACKOFF_MOST_S = 0.25, 60.0
# A home that the service keeps failing on steps aside for this long.
POSTPONE_S = 600.0
# A person waits for a file run, so it gives up after two homes' tries in a row.
FILE_FAILURES_MOST = 2 * TRIES
# Calls sent at exactly the limit arrive a little closer together now and then.
_RATE_MARGIN = 1.05
_CALLS_AT_ONCE_MOST = 32

log = logging.getLogger(__name__)


class OnlineGeocoder:
    def __init__(self, service: Service, settings: GeocoderSettings) -> None:
        self._service = service
        self._timeout_s = settings.timeout_s
        self._spacing_s = _RATE_MARGIN / settings.calls_per_second
        # Enough to reach the rate when a call takes a third of a second.
        self._calls_at_once = min(math.ceil(settings.calls_per_second / 3), _CALLS_AT_ONCE_MOST)
        self._next_call_s = 0.0
        self._failures_in_a_row = 0
        self._trouble: Failure | None = None
        self._refusal: Failure | None = None
        self._tries: Counter[Home] = Counter()
        self._postponed_until_s: dict[Home, float] = {}
        self._calls: dict[Home, asyncio.Task[None]] = {}

    def name_all(self, jobs: Sequence[Homes], advance: Callable[[float], None]) -> str | None:
        if not self._is_hopeless():
            asyncio.run(self._run(lambda: jobs, advance, forever=False))
        if self._trouble and any(job.unnamed_homes(1) for job in jobs):
            cause: Failure | None = self._trouble
        else:
            cause = self._refusal
        return f"Some homes have no address: {self._service.name} {cause}." if cause else None

    async def keep_naming(self, jobs: OpenJobs) -> None:
        await self._run(jobs, lambda _: None, forever=True)

    async def _run(self, jobs: OpenJobs, advance: Callable[[float], None], forever: bool) -> None:
        async with new_client() as client, asyncio.TaskGroup() as calls:
            while forever or not self._is_hopeless():
                # After a failure one call at a time tests the service.
                room = 1 if self._failures_in_a_row else self._calls_at_once
                if len(self._calls) >= room:
                    await asyncio.wait(self._calls.values(), return_when=asyncio.FIRST_COMPLETED)
                elif waiting := self._next_home(jobs(), forever):
                    if (early_s := self._next_call_s - time.monotonic()) > 0:
                        await asyncio.sleep(min(early_s, IDLE_S))
                        continue
                    self._next_call_s = time.monotonic() + self._spacing_s
                    call = self._call(client, jobs, *waiting, advance, forever)
                    self._calls[waiting[1]] = calls.create_task(call)
                elif self._calls:
                    await asyncio.wait(self._calls.values(), timeout=IDLE_S)
                elif forever:
                    self._tries.clear()
                    await asyncio.sleep(IDLE_S)
                else:
                    break

    def _is_hopeless(self) -> bool:
        return isinstance(self._trouble, Stopped) or self._failures_in_a_row >= FILE_FAILURES_MOST

    def _next_home(self, jobs: Sequence[Homes], forever: bool) -> tuple[Homes, Home] | None:
        if forever:
            now_s, postponed = time.monotonic(), self._postponed_until_s.items()
            self._postponed_until_s = {home: end_s for home, end_s in postponed if end_s > now_s}
        taken = self._postponed_until_s.keys() | self._calls.keys()
        waiting = ((job, home) for job in jobs for home in job.unnamed_homes(len(taken) + 1))
        return next((each for each in waiting if each[1] not in taken), None)

    async def _call(
        self,
        client: httpx.AsyncClient,
        jobs: OpenJobs,
        job: Homes,
        home: Home,
        advance: Callable[[float], None],
        logged: bool,
    ) -> None:
        try:
            address = await look_up(client, self._service, *home[1:], self._timeout_s)
            GEOCODER_CALLS.labels("found" if address else "nothing").inc()
        except Failure as failure:
            GEOCODER_CALLS.labels(failure.outcome).inc()
            if logged and (str(failure) != str(self._trouble) or not self._failures_in_a_row):
                level = logging.ERROR if isinstance(failure, Stopped) else logging.WARNING
                log.log(level, f"{self._service.name} {failure}.")
            if not self._gives_up_on(home, failure):
                return
            address, self._refusal = None, failure
        finally:
            del self._calls[home]
        self._failures_in_a_row = 0
        self._tries.pop(home, None)
        # The partition may have gone to another worker during the call.
        if job in jobs():
            job.name_home(*home, msgspec.to_builtins(address))
        advance(1)

    def _gives_up_on(self, home: Home, failure: Failure) -> bool:
        """Also sets the time of the next call."""
        if not isinstance(failure, Throttled | Stopped):
            self._tries[home] += 1
        if isinstance(failure, Unanswerable):
            return self._tries[home] >= failure.tries
        now_s = time.monotonic()
        if self._tries[home] >= TRIES:
            del self._tries[home]
            self._postponed_until_s[home] = now_s + POSTPONE_S
        if not (isinstance(self._trouble, Stopped) and now_s < self._next_call_s):
            self._trouble = failure
        backoff_s = min(BACKOFF_FIRST_S * 2 ** min(self._failures_in_a_row, 20), BACKOFF_MOST_S)
        self._next_call_s = max(self._next_call_s, now_s + max(failure.pause_s, backoff_s))
        # Calls that fail together are one failure.
        self._failures_in_a_row += len(self._calls) == 1 or not self._failures_in_a_row
        return False
