"""The quality job's tables, and how to read them. `codec.py` has the layout of a section."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from processors.job import NAME_SEPARATOR, Records, Table
from processors.quality.calendar import date_text, month_text
from processors.quality.codec import decode
from processors.quality.declarations import Feed, Limit
from processors.quality.results import Month, day_results, plain
from processors.quality.rows import (
    DAY,
    FINAL,
    HALF_HOURS,
    HEAD,
    LEDGER,
    RECEIPT_SLOTS,
    TOTAL,
    Rows,
    bytes_of,
    picked,
)
from processors.quality.rules import DAILY_RULES
from processors.quality.scoring.figures import day_figures
from processors.quality.scoring.scores import daily_values

TERMINALS = Table("terminals")
"""By terminal: HEAD, LEDGER and TOTAL sections. The partition's time has the empty name."""
EVENTS = Table("events")
"""By terminal and date: EVENT and BOOK sections."""
DAYS = Table("days")
"""By terminal and month: DAY and SOLD sections."""
MONTHS = Table("months", watched=True)
"""By terminal and month: a `MonthRecord` as MessagePack."""
WAITING = Table("waiting")
"""By terminal and serial number: an EVENT section that is not yet in `EVENTS`."""
EXTENTS = Table("extents")
"""Under the empty name: the partition's first day of data and its present day."""
TABLES = (TERMINALS, EVENTS, DAYS, MONTHS, WAITING, EXTENTS)

MonthRecord = Month
read_month = msgspec.msgpack.Decoder(Month).decode


class RuleRecord(NamedTuple):
    id: str
    value: float | None
    """None where the rule does not apply or was not evaluated."""
    limit: Limit
    state: Literal["fired", "passed", "not_evaluated"]


class DayRecord(NamedTuple):
    date: str
    version: int
    final: bool
    score: float
    active: bool
    rules: list[RuleRecord]
    receipts: list[int]
    """In each half hour of the clock, up to 255."""
    online: list[bool]
    published: bytes

    def result(self) -> dict[str, Any]:
        """The object of the daily topic."""
        return msgspec.json.decode(self.published, type=dict[str, Any])


def name_of(terminal: bytes, period: str) -> bytes:
    return terminal + NAME_SEPARATOR + period.encode()


def month_names(records: Records, terminal: bytes | str) -> list[str]:
    """A terminal's months that have a result, oldest first."""
    totals = decode(records.get(TERMINALS, [_bytes(terminal)]), HEAD, LEDGER, TOTAL)[2]
    return [month_text(month) for month in totals["month"][totals["version"] > 0].tolist()]


def read_days(records: Records, terminal: bytes | str, month: str) -> list[DayRecord]:
    """The scored days of a month such as "2026-03". Empty once a worker has dropped them."""
    names = [name_of(_bytes(terminal), month)]
    days, months = _scored_days(records, names)
    if not len(days):
        return []
    by_heartbeat = months[0].feed & Feed.HEARTBEATS
    halves = np.arange(HALF_HOURS)
    online = days["heartbeat_slots" if by_heartbeat else "login_slots"][:, None] >> halves & 1
    receipts = bytes_of([days[name] for name in RECEIPT_SLOTS])
    values = _values(days, months)
    published = _published(days, months)
    return [
        DayRecord(
            date_text(int(day["day"])),
            int(day["version"]),
            bool(day["state"] == FINAL),
            plain(int(day["score_hundredths"]) / 100),
            bool(day["sales"]),
            list(_rules(day, values[:, row].tolist(), months[0].limits)),
            receipts[row].tolist(),
            online[row].astype(bool).tolist(),
            published[row],
        )
        for row, day in enumerate(days)
    ]


def daily_results(
    records: Records, names: Sequence[bytes], since: date = date.min
) -> Iterator[tuple[str, str, bytes]]:
    """The terminal, date and JSON of each scored day of the months with these names."""
    days, months = _scored_days(records, names)
    for owner, day, result in zip(
        days["terminal"].tolist(), days["day"].tolist(), _published(days, months), strict=True
    ):
        if date_text(day) >= since.isoformat():
            yield months[owner].terminal, date_text(day), result


def _scored_days(records: Records, names: Sequence[bytes]) -> tuple[Rows, list[Month]]:
    """The days' last column is their month's place in the list."""
    stored = zip(records.get(MONTHS, names), records.get(DAYS, names), strict=True)
    whole = [(read_month(month), days) for month, days in stored if month]
    (days,) = decode([days for _, days in whole], DAY)
    return picked(days, days["state"] > 0), [month for month, _ in whole]


def _values(days: Rows, months: list[Month]) -> Any:
    feeds = np.array([month.feed for month in months], np.int64)
    return daily_values(day_figures(days, feeds[days["terminal"]]))


def _published(days: Rows, months: list[Month]) -> list[bytes]:
    owners = [months[owner] for owner in days["terminal"].tolist()]
    terminals, limits = [month.terminal for month in owners], [month.limits for month in owners]
    return day_results(days, _values(days, months), terminals, limits)


def _rules(day: Any, values: list[float], limits: Sequence[Limit]) -> Iterator[RuleRecord]:
    fired, untried = int(day["fired"]), int(day["untried"])
    for bit, (rule, value, limit) in enumerate(zip(DAILY_RULES, values, limits, strict=False)):
        if untried >> bit & 1:
            yield RuleRecord(rule.id, None, limit, "not_evaluated")
        else:
            shown = None if np.isnan(value) else plain(value)
            yield RuleRecord(rule.id, shown, limit, "fired" if fired >> bit & 1 else "passed")


def _bytes(terminal: bytes | str) -> bytes:
    return terminal.encode() if isinstance(terminal, str) else terminal
