"""Scores files with no store, by the same job that a worker runs."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from processors.job import NO_RECORDS, Result
from processors.partitions import Partition
from processors.quality.event_time.extents import extent_of_load
from processors.quality.job import QualityJob
from processors.quality.results import DAILY_TOPIC, MONTHLY_TOPIC
from processors.quality.rows import EVENT, FINAL
from processors.quality.rules import CLASS_OF_GRADE, CLASSES, DAILY_RULES, GRADES, MONTHLY_RULES
from processors.quality.scoring.rescoring import KEY_SEPARATOR, Scored
from sinks import clock
from stayscan.quality.job import count_dropped, note_clocks, policy_of
from stayscan.reading import read_options
from stayscan.settings import Settings
from streams.pos_files.by_terminal import SortedEvents
from streams.pos_files.events import POS_EVENTS
from streams.progress import progress
from streams.tables.skipped import Skipped


class Measures(NamedTuple):
    """Null stands where a rule does not apply or was not evaluated."""

    days: pl.DataFrame
    """terminal, date, tier, active, and D1 to D20, for closed days."""
    months: pl.DataFrame
    """As `_MONTH_SCHEMA`."""


_DAY_SCHEMA: dict[str, Any] = {
    **{"terminal": pl.String, "date": pl.Date, "tier": pl.String, "active": pl.Boolean},
    **{rule.id: pl.Float64 for rule in DAILY_RULES},
}
_MONTH_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("terminal", "month", "tier", "grade", "grade_class", "class"), pl.String),
    **{"scored_days": pl.Int64, "active_days": pl.Int64, "score": pl.Float64},
    "reasons": pl.List(pl.String),
    **{rule.id: pl.Float64 for rule in MONTHLY_RULES},
    **{rule.id.replace("D", "n"): pl.Int64 for rule in DAILY_RULES},
    **{rule.id.lower(): pl.Int64 for rule in MONTHLY_RULES},
}


def sorted_events(
    paths: Sequence[Path],
    settings: Settings,
    columns: list[str] | None,
    skipped: Skipped,
    now_ms: int,
) -> SortedEvents:
    options = read_options(settings, columns, POS_EVENTS)
    return SortedEvents(paths, options, skipped, now_ms, settings.quality)


def score_files(
    paths: Sequence[Path],
    settings: Settings,
    columns: list[str] | None,
    skipped: Skipped,
    observer: Callable[[Scored], None] | None = None,
) -> Iterator[Result]:
    """Both topics' results. Those of each come by terminal and then in order of time."""
    policy, now_ms = policy_of(settings, skipped), clock.now_ms()
    events = sorted_events(paths, settings, columns, skipped, now_ms)
    extent = extent_of_load(events.keys, events.ledger, [], policy.calendar.day(now_ms))
    if extent is None:
        return
    waiting = sorted({*events.keys, *policy.enrolled})
    with progress("Scoring terminals", len(waiting)) as advance:
        done = 0
        for keys, rows in events:
            # Enrolled terminals that sent nothing are scored in their place in the order.
            end = len(waiting) if keys[-1] == events.keys[-1] else bisect_right(waiting, keys[-1])
            job = QualityJob(Partition(0, 1), NO_RECORDS, policy)
            job.observer = observer
            job.load(waiting[done:end], np.zeros(0, EVENT), extent, now_ms)
            job.load(keys, rows, extent, now_ms)
            results = job.checkpoint(now_ms, caught_up=True).results
            note_clocks(results, skipped)
            yield from results
            count_dropped([job], skipped)
            advance(end - done)
            done = end


def chosen_results(results: Iterator[Result], monthly: bool, since: date) -> Iterator[bytes]:
    topic = MONTHLY_TOPIC if monthly else DAILY_TOPIC
    first = since.isoformat()[: 7 if monthly else None].encode()
    for result in results:
        if (
            result.topic == topic
            and result.value
            and result.key.rpartition(KEY_SEPARATOR)[2] >= first
        ):
            yield result.value


def measure_files(
    paths: Sequence[Path], settings: Settings, columns: list[str] | None = None
) -> Measures:
    """Every rule's measure, to learn from. Prints what was skipped."""
    days = [pl.DataFrame(schema=_DAY_SCHEMA)]
    months = [pl.DataFrame(schema=_MONTH_SCHEMA)]

    def observe(scored: Scored) -> None:
        days.append(_day_frame(scored))
        months.append(_month_frame(scored))

    skipped = Skipped()
    for _ in score_files(paths, settings, columns, skipped, observe):
        pass
    skipped.report()
    return Measures(pl.concat(days), pl.concat(months))


def _day_frame(scored: Scored) -> pl.DataFrame:
    days, roster = scored.days, scored.roster
    values = np.where(scored.day_scores.untried, np.nan, scored.day_scores.values)
    columns = [
        pl.Series(roster.names).gather(days["terminal"]),
        pl.Series(days["day"]).cast(pl.Int32).cast(pl.Date),
        pl.Series([shop.tier for shop in roster.shops], dtype=pl.String).gather(days["terminal"]),
        pl.Series(days["sales"] > 0),
        *(pl.Series(row, nan_to_null=True) for row in values),
    ]
    frame = pl.DataFrame(dict(zip(_DAY_SCHEMA, columns, strict=True)))
    return frame.filter(days["state"] == FINAL)


def _month_frame(scored: Scored) -> pl.DataFrame:
    rows = [
        (
            *(month.terminal, month.month, month.tier, month.grade),
            *(CLASSES[CLASS_OF_GRADE[GRADES.index(month.grade)]], month.quality_class),
            *(month.scored_days, month.active_days, month.score),
            [sign for sign, _ in month.reasons],
            *month.values,
            *month.fired_days,
            *(int(bool(met)) for met in month.met),
        )
        for month in scored.months
        if month.scored_days
    ]
    return pl.DataFrame(rows, _MONTH_SCHEMA, orient="row")
