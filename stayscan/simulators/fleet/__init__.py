"""A simulated fleet whose homes are known.

An owner wishes for trips (`kinds`), which get times (`legs`) and become bursts of reports
(`terminal`). A day at a time, the whole fleet's bursts are written out in order of arrival.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from itertools import chain, pairwise
from random import Random

import numpy as np
import polars as pl
from numpy.typing import NDArray

from processors.errors import UserError
from processors.geo.coordinates import convert
from processors.wire.fixes import FIX, Fixes, System
from processors.wire.reports import as_values, encode_reports
from stayscan.simulators import period
from stayscan.simulators.fleet.kinds import KINDS
from stayscan.simulators.fleet.legs import DAY_S, legs
from stayscan.simulators.fleet.owner import Owner, Place
from stayscan.simulators.fleet.reports import Rows, count_arrivals, degrees, write_reports
from stayscan.simulators.fleet.terminal import BURST, TERMINAL, Terminal, bursts, draw_terminal

BEIJING = timezone(timedelta(hours=8))
_CHUNK_ROWS = 50_000


@dataclass(frozen=True)
class Fleet:
    """Vehicles take the `kinds` in turn. Vehicle N is the same in a fleet of any size."""

    vehicles: int = 26
    days: int = 45
    seed: int = 1
    kinds: tuple[str, ...] = tuple(KINDS)
    interval_s: int = 30
    start: date | None = None
    """The first day. By default the data ends yesterday."""
    faults: bool = True
    """Wild fixes, 0,0, outages, repeats, late re-issues and wrong clocks."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", period.first_day(self.start, self.days, BEIJING))
        for kind in self.kinds:
            if kind not in KINDS:
                raise UserError(f"There is no owner {kind!r}; the kinds are {', '.join(KINDS)}.")

    @property
    def first_day(self) -> date:
        assert self.start
        return self.start

    def vin(self, vehicle: int) -> str:
        return f"LSMFLEET0{vehicle + 1:08d}"

    def truth(self) -> pl.DataFrame:
        """Each vehicle's home and work in WGS-84, null where it has none, and its day of moving."""

        def position(place: Place | None) -> tuple[float | None, float | None]:
            return degrees(place.point.real, place.point.imag) if place else (None, None)

        def row(vehicle: int) -> tuple[object, ...]:
            owner = self._owner(vehicle)
            moved = None if owner.moved_day is None else self.first_day + timedelta(owner.moved_day)
            home, work = position(owner.last_home()), position(owner.work)
            return self.vin(vehicle), *home, self._kind(vehicle), *work, moved

        schema = {
            **{"vin": pl.String, "latitude": pl.Float64, "longitude": pl.Float64},
            **{"kind": pl.String, "work_latitude": pl.Float64, "work_longitude": pl.Float64},
            "moved_on": pl.Date,
        }
        return pl.DataFrame(list(map(row, range(self.vehicles))), schema, orient="row")

    def stays(self, vehicle: int) -> Iterator[tuple[int, int, float, float]]:
        """Where it really stood between trips: start, end (epoch seconds), latitude, longitude."""
        start_s = self._start_s
        for leg, following in pairwise(legs(self._owner(vehicle), self.first_day.weekday())):
            if following.on_s < self.days * DAY_S:
                position = degrees(leg.to_east_m, leg.to_north_m)
                yield start_s + int(leg.arrive_s), start_s + int(following.on_s), *position

    def fixes(self) -> Iterator[Fixes]:
        """Chunks in order of arrival, as the decoder would give them."""
        return chain.from_iterable(self.fixes_by_day())

    def fixes_by_day(self) -> Iterator[Iterator[Fixes]]:
        """Re-issues that are still due at the end come with the last day."""
        fleet = range(self.vehicles)
        ids = np.array([self.vin(vehicle) for vehicle in fleet], FIX["id"])
        terminals = [draw_terminal(self._random("make", vehicle), self.faults) for vehicle in fleet]
        schedules = [self._bursts_by_day(vehicle, terminals[vehicle]) for vehicle in fleet]
        habits = np.array(terminals, np.float64).view(TERMINAL).ravel()
        due = np.empty(0, BURST)
        for day in range(self.days):
            numbers = chain.from_iterable(map(next, schedules))
            due = np.concatenate([due, np.fromiter(numbers, np.float64).view(BURST)])
            ends_s = due["arrival_s"] + due["reports"] * due["pace_s"]
            until_s = (day + 1) * DAY_S
            if day == self.days - 1:
                until_s = int(ends_s.max(initial=until_s))
            yield self._chunks(due, habits, ids, day * DAY_S, until_s)
            due = due[ends_s > until_s]

    @property
    def _start_s(self) -> int:
        return int(datetime.combine(self.first_day, time(), BEIJING).timestamp())

    def _kind(self, vehicle: int) -> str:
        return self.kinds[vehicle % len(self.kinds)]

    def _random(self, purpose: str, vehicle: int) -> Random:
        return Random(f"{purpose} {self.seed} {vehicle}")

    def _owner(self, vehicle: int) -> Owner:
        return KINDS[self._kind(vehicle)](self._random("owner", vehicle), self.days)

    def _bursts_by_day(self, vehicle: int, terminal: Terminal) -> Iterator[list[float]]:
        """For each day without end, the fields of the bursts of the legs that begin on it."""
        day = 0
        numbers: list[float] = []
        for leg, sent in bursts(
            legs(self._owner(vehicle), self.first_day.weekday()),
            terminal,
            self._random("link", vehicle),
            interval_s=self.interval_s,
            start_s=self._start_s,
            length_s=self.days * DAY_S,
            faults=self.faults,
        ):
            while day < leg.on_s // DAY_S:
                yield numbers
                day, numbers = day + 1, []
            for burst in sent:
                numbers += (vehicle, *leg, *burst)
        while True:
            yield numbers
            numbers = []

    def _chunks(
        self, due: Rows, terminals: Rows, ids: NDArray[np.bytes_], from_s: int, until_s: int
    ) -> Iterator[Fixes]:
        arrivals = np.zeros(until_s - from_s, np.int64)
        count_arrivals(due, from_s, arrivals)
        before = np.concatenate([[0], arrivals.cumsum()])
        # Every chunk looks at every burst of the day, so a larger fleet takes larger chunks.
        rows = np.arange(0, before[-1], max(_CHUNK_ROWS, len(due)))
        for first, stop in pairwise(
            np.unique([*before.searchsorted(rows), len(arrivals)]).tolist()
        ):
            fixes = np.zeros(before[stop] - before[first], FIX)
            vehicles = np.empty(len(fixes), np.int64)
            next_row = before[first:stop] - before[first]
            timing = (self._start_s, self.interval_s, from_s + first)
            write_reports(due, terminals, *timing, next_row, fixes, vehicles)
            fixes["id"] = ids[vehicles]
            latitude, longitude = fixes["latitude"], fixes["longitude"]
            shifted = np.flatnonzero(fixes["coordinate_system"] == System.GCJ02)
            latitude[shifted], longitude[shifted] = convert(
                latitude[shifted], longitude[shifted], "wgs84", "gcj02"
            )
            latitude[:], longitude[:] = latitude.round(6), longitude.round(6)
            if len(fixes):
                yield fixes


def frames_of(fixes: Fixes, minimal: bool = False) -> list[bytes]:
    """A fix that states its coordinate system becomes a 2025 frame, any other a 2016 one."""
    frames = np.empty(len(fixes), object)
    stated = fixes["coordinate_system"] != System.UNSTATED
    for edition, rows in ((2016, ~stated), (2025, stated)):
        values = as_values(encode_reports(fixes[rows], edition, minimal))
        frames[rows] = np.fromiter(values, object, len(values))
    return list(frames.tolist())
