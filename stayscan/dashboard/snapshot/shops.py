"""Every terminal's months at one moment. Never changed, so a request needs no lock."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import cast

import polars as pl

from processors.job import NAME_SEPARATOR
from stayscan.dashboard.snapshot.following import Update

TELLING_DAYS_MIN = 7
"""A younger month says too little about a shop to be the one that the pages open on."""
_ACTIVITY = ("last_day", "last_sale", "last_event", "idle_days")
_LISTED = (
    *("terminal", "month", "partition", "name", "district", "manager", "tier"),
    *("score", "grade", "quality_class", "signs", "idle_days"),
)


@dataclass(frozen=True)
class Shops:
    months: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    """Oldest first, each with its `month_rows` in order of terminal, and none empty."""

    def after(self, update: Update) -> "Shops":
        changed = defaultdict(list)
        for name in update.names:
            terminal, _, month = name.decode().partition(NAME_SEPARATOR.decode())
            changed[month].append(terminal)
        arrived = update.rows["month"].unique().to_list()
        months = dict(self.months)
        for month in {*changed, *arrived, *(months if update.rescanned else ())}:
            rows = update.rows.filter(month=month)
            if month in months:
                is_named = pl.col("terminal").is_in(changed[month])
                rows = pl.concat([months[month].filter(update.kept(is_named)), rows])
            months[month] = rows.sort("terminal").rechunk()
        return Shops({month: months[month] for month in sorted(months) if len(months[month])})

    @cached_property
    def present_month(self) -> str:
        """The latest that most terminals have reached. A few clocks may run ahead."""
        *earlier, month = self.months
        while earlier and 2 * len(self.months[month]) < len(self.months[earlier[-1]]):
            month = earlier.pop()
        return month

    @cached_property
    def opening_month(self) -> str:
        present, before = self.present_month, self.month_before(self.present_month)
        days = self.closed_days(present)
        is_young = before and days < min(TELLING_DAYS_MIN, self.closed_days(before))
        return before if before and is_young else present

    def is_young(self, month: str) -> bool:
        return month >= self.present_month and self.closed_days(month) < TELLING_DAYS_MIN

    def month_before(self, month: str) -> str | None:
        before = date.fromordinal(date.fromisoformat(f"{month}-01").toordinal() - 1)
        return name if (name := before.isoformat()[:7]) in self.months else None

    def closed_days(self, month: str) -> int:
        return cast(int, self.months[month]["scored_days"].max())

    def today(self, month: str) -> date:
        """The day that the data of `rows(month)` has reached, whatever the calendar says."""
        month = self.present_month if month == self.opening_month else month
        days = self.months[month]["last_day"].sort()
        return cast(date, days[len(days) // 2])

    def rows(self, month: str) -> pl.DataFrame:
        """In the opening month, who is silent or shut goes by the latest that is known."""
        return self._opening_rows if month == self.opening_month else self.months[month]

    @cached_property
    def _opening_rows(self) -> pl.DataFrame:
        rows = self.months[self.opening_month]
        if self.opening_month == self.present_month:
            return rows
        latest = self.months[self.present_month].select("terminal", *_ACTIVITY)
        return rows.with_columns(rows.select(latest.columns).update(latest, on="terminal"))

    @cached_property
    def latest_rows(self) -> pl.DataFrame:
        """Each terminal's last month, with the columns that the API lists by."""
        found: pl.DataFrame | None = None
        for rows in reversed(list(self.months.values())):
            rows = rows.select(_LISTED)
            if found is None:
                found = rows
            elif not rows["terminal"].equals(found["terminal"]):
                more = rows.join(found, on="terminal", how="anti", maintain_order="left")
                found = found.merge_sorted(more, "terminal")
        assert found is not None
        return found
