"""DAY rows as the columns that rules and signs measure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from processors.quality.declarations import Feed
from processors.quality.rows import Integers, Rows


class Columns(dict[str, NDArray[Any]]):
    """Works each column out when it is first asked for."""

    def __init__(self, column: Callable[[str], NDArray[Any]]) -> None:
        self._column = column

    def __missing__(self, name: str) -> NDArray[Any]:
        self[name] = self._column(name)
        return self[name]


def day_figures(days: Rows, feeds: Integers) -> Columns:
    """`feeds` is what each day's whole month carries."""
    day = Columns(lambda name: np.ascontiguousarray(days[name]))
    has_heartbeats = feeds & Feed.HEARTBEATS.value > 0
    day["feed"] = feeds
    day["online_ms"] = np.where(
        has_heartbeats, days["heartbeat_online_ms"], days["login_online_ms"]
    )
    day["active"] = day["sales"] > 0
    return day


class Months:
    """The days that count towards some months, each month's in one run that is never empty."""

    def __init__(self, day: Columns, bounds: Integers) -> None:
        self.day = day
        self.starts, self.sizes = bounds[:-1], np.diff(bounds)
        # As a method it would tie `month` into a cycle, which keeps large arrays from being freed.
        self.total = total = partial(_totals, self.starts)
        # A column with no meaning of its own here is the sum of the days' column of that name.
        self.month = Columns(lambda name: total(day[name]))
        self.month.update(
            feed=day["feed"][self.starts],
            scored_days=self.sizes,
            active_days=self.total(day["active"]),
            days_online=self.total(day["signed_on"]),
            hours_with_sales=self.total(np.bitwise_count(day["selling_hours"])),
            active_online_ms=self.total(day["online_ms"] * day["active"]),
        )

    def most(self, by_day: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(by_day, self.starts)

    def each_day(self, by_month: NDArray[Any]) -> NDArray[Any]:
        return np.repeat(by_month, self.sizes)


def _totals(starts: Integers, by_day: NDArray[Any]) -> Integers:
    totals: Integers = np.add.reduceat(by_day, starts, axis=-1, dtype=np.int64)
    return totals
