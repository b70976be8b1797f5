"""Scores the months that changed, and publishes the days and months whose results differ.

A stamp is a hash of all that a result says. A result gets a new version when its stamp changes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat

import msgspec
import numpy as np

from processors.job import Changes, Result
from processors.quality.calendar import date_text, first_days_of, month_text
from processors.quality.figures import Columns, Months, day_figures
from processors.quality.keys import row_hashes
from processors.quality.month_sheets import Sheets, day_bits
from processors.quality.policy import Policy
from processors.quality.results import DAILY_TOPIC, MONTHLY_TOPIC, Month, day_results, plain_lists
from processors.quality.roster import Roster
from processors.quality.rows import (
    FINAL,
    RUNNING,
    TOTAL,
    UNSCORED,
    Flags,
    Floats,
    Integers,
    Rows,
    code_of,
    distinct,
    find,
    matrix_of,
    picked,
    run_bounds,
    split_codes,
)
from processors.quality.rules import CLASSES, GRADES
from processors.quality.scoring import DayScores, MonthScores, score_days, score_months
from processors.quality.signs import SIGNS
from processors.quality.stored import MONTHS

KEY_SEPARATOR = b"/"
_STAMP_MASK = (1 << 34) - 1
_MONTH_DAYS_MAX = 31


@dataclass
class Scored:
    """What one checkpoint worked out, for those who learn from the measures."""

    roster: Roster
    days: Rows
    day_scores: DayScores
    months: list[Month]
    """Those that changed."""


class Rescoring:
    def __init__(
        self, sheets: Sheets, roster: Roster, policy: Policy, now_ms: int, changes: Changes
    ) -> None:
        self._sheets, self._roster, self._policy, self._now_ms = sheets, roster, policy, now_ms
        self._changes = changes

    def run(self, totals: Rows, observe: Callable[[Scored], None] | None) -> Rows:
        """Takes and returns the sorted TOTAL rows of the terminals concerned."""
        sheets = self._sheets
        totals, places = _with_rows_for(totals, sheets.codes)
        states = sheets.days["state"]
        self._withdraw_days((states == UNSCORED) & (sheets.days["version"] > 0))
        scored = np.flatnonzero(states != UNSCORED)
        is_empty = np.ones(len(sheets.codes), np.bool_)
        is_empty[sheets.month_of_day[scored]] = False
        self._withdraw_months(totals, places[is_empty])
        if not len(scored):
            return totals

        days = sheets.days if len(scored) == len(states) else picked(sheets.days, scored)
        bounds = run_bounds(sheets.month_of_day[scored])
        feeds = np.bitwise_or.reduceat(days["feed"], bounds[:-1]) | self._policy.feed
        day = day_figures(days, np.repeat(feeds, np.diff(bounds)))
        tiers = self._roster.entries["tier"][day["terminal"]]
        scores = score_days(day, day["state"] == RUNNING, tiers, self._policy)
        self._publish_days(days, day, scores, tiers)
        if days is not sheets.days:
            matrix_of(sheets.days)[scored] = matrix_of(days)

        months = self._publish_months(
            days, day, scores, bounds, ~is_empty, totals, places[~is_empty]
        )
        if observe:
            observe(Scored(self._roster, days, scores, months))
        return totals

    def _withdraw_days(self, is_gone: Flags) -> None:
        """Days that a wrong date had drawn into a terminal's span."""
        days = self._sheets.days
        codes = code_of(days["terminal"][is_gone], days["day"][is_gone])
        self._publish(
            DAILY_TOPIC, self._roster.day_names(codes, KEY_SEPARATOR), [None] * len(codes)
        )
        days["version"][is_gone] = days["stamp"][is_gone] = 0

    def _withdraw_months(self, totals: Rows, places: Integers) -> None:
        gone = places[totals["version"][places] > 0]
        codes = code_of(totals["terminal"][gone], totals["month"][gone])
        keys = self._roster.month_names(codes, KEY_SEPARATOR)
        self._publish(MONTHLY_TOPIC, keys, [None] * len(keys))
        self._changes.records[MONTHS] = dict.fromkeys(self._roster.month_names(codes))
        matrix_of(totals)[places, 1:-1] = 0

    def _publish_days(self, days: Rows, day: Columns, scores: DayScores, tiers: Integers) -> None:
        rules, rows = np.nonzero(scores.fired)
        shown = np.stack(
            [scores.values[rules, rows], self._policy.lows[rules, tiers[rows]]], axis=1
        )
        evidence = np.zeros(len(days), np.int64)
        np.add.at(evidence, rows, row_hashes(shown.view(np.int64)) * (2 * rules + 1))
        verdict = {
            "fired": _as_bits(scores.fired),
            "untried": _as_bits(scores.untried),
            "score_hundredths": np.rint(scores.scores * 100).astype(np.int64),
        }
        # A late event shows as a new version of a closed day even if it changes no rule.
        closed_events = day["events"] * (day["state"] == FINAL)
        verdict["stamp"] = _stamps(*verdict.values(), day["state"], evidence, closed_events)
        day.update(verdict)

        changed = np.flatnonzero(verdict["stamp"] != days["stamp"])
        for name, column in verdict.items():
            days[name][changed] = column[changed]
        days["version"][changed] = self._next_versions(days["version"][changed])
        days = picked(days, changed)
        terminals = list(map(self._roster.names.__getitem__, days["terminal"].tolist()))
        limits = list(map(self._policy.limits.__getitem__, tiers[changed].tolist()))
        keys = self._roster.day_names(code_of(days["terminal"], days["day"]), KEY_SEPARATOR)
        results = day_results(days, scores.values[:, changed], terminals, limits)
        self._publish(DAILY_TOPIC, keys, list(results))

    def _publish_months(
        self,
        days: Rows,
        day: Columns,
        scores: DayScores,
        bounds: Integers,
        has_days: Flags,
        totals: Rows,
        places: Integers,
    ) -> list[Month]:
        whole = Months(day, bounds)
        is_final = day["state"] == FINAL
        closed_counts = whole.total(is_final)
        is_early = closed_counts == 0
        counted = np.flatnonzero(is_final | whole.each_day(is_early))
        counts = np.where(is_early, whole.sizes, closed_counts)
        months = Months(Columns(lambda name: day[name][counted]), np.append(0, counts.cumsum()))

        totals["packs_sold"][places] = months.month["packs_sold"] * ~is_early
        totals["scored_days"][places] = closed_counts
        totals["last_sale_day"][places] = whole.most(day["day"] * day["active"])
        totals["last_event_day"][places] = whole.most(day["day"] * (day["events"] > 0))
        months.month["daily_packs_year_before"] = _daily_packs_year_before(totals, places)
        months.month["calendar_days"] = first_days_of(totals["month"][places] + 1) - first_days_of(
            totals["month"][places]
        )
        months.month["products"] = self._breadths(months, has_days)
        terminals = totals["terminal"][places]
        entries = self._roster.entries[terminals]
        fired, untried = scores.fired[:, counted], scores.untried[:, counted]
        result = score_months(months, fired, untried, is_early, entries["tier"], self._policy)

        last_days = day["day"][bounds[1:] - 1]
        first_of_month = first_days_of(totals["month"][places])
        lengths = months.month["calendar_days"]
        day_scores = np.full((len(places), _MONTH_DAYS_MAX), np.nan)
        rows = whole.each_day(np.arange(len(places)))
        day_scores[rows, day["day"] - first_of_month[rows]] = day["score_hundredths"] / 100
        last_sales = _latest_so_far(totals, "last_sale_day")[places]
        closed_days = np.minimum(last_days, self._roster.heads["closed_day"][terminals])
        idle_since = np.where(
            last_sales > 0, last_sales, self._roster.heads["first_day"][terminals] - 1
        )
        facts = {
            "final": is_final[bounds[1:] - 1] & (last_days == first_of_month + lengths - 1),
            "scored_days": closed_counts,
            "active_days": months.month["active_days"] * ~is_early,
            "last_day": last_days,
            "last_sale": last_sales,
            "last_event": _latest_so_far(totals, "last_event_day")[places],
            "idle_days": np.maximum(closed_days - idle_since, 0),
            "feed": months.month["feed"],
        }
        measured = np.concatenate([result.values, result.reasons, [result.totals]]).round(4)
        stamps = _stamps(
            *facts.values(),
            *np.nan_to_num(measured + 0.0, nan=-1).view(np.int64),
            *(result.classes, result.grades, _as_bits(result.met), _as_bits(result.evaluated)),
            months.month["stamp"],
            whole.total(day["score_hundredths"] * day["day"]),
            entries["stamp"],
        )
        is_latest = last_days == self._roster.heads["last_day"][terminals]
        self._roster.heads["grade"][terminals[is_latest]] = result.grades[is_latest] + 1

        changed = np.flatnonzero(stamps != totals["stamp"][places])
        places = places[changed]
        totals["stamp"][places] = stamps[changed]
        totals["version"][places] = self._next_versions(totals["version"][places])
        facts = {name: column[changed] for name, column in facts.items()}
        day_lists = zip(plain_lists(day_scores[changed]), lengths[changed].tolist(), strict=True)
        records = self._month_records(
            picked(totals, places), result, changed, facts, [row[:size] for row, size in day_lists]
        )
        codes = code_of(totals["terminal"][places], totals["month"][places])
        encoded = map(msgspec.msgpack.encode, records)
        self._changes.records[MONTHS].update(
            zip(self._roster.month_names(codes), encoded, strict=True)
        )
        self._publish(
            MONTHLY_TOPIC,
            self._roster.month_names(codes, KEY_SEPARATOR),
            [msgspec.json.encode(record.result()) for record in records],
        )
        return records

    def _breadths(self, months: Months, has_days: Flags) -> Integers:
        counted_bits = np.zeros(len(has_days), np.int64)
        counted_bits[has_days] = months.total(day_bits(months.day["day"]))
        sold = self._sheets.sold
        owners = sold["owner"][sold["days"] & counted_bits[sold["owner"]] > 0]
        return np.bincount(owners, minlength=len(has_days))[has_days]

    def _month_records(
        self,
        totals: Rows,
        result: MonthScores,
        rows: Integers,
        facts: dict[str, Integers],
        day_scores: list[list[float | None]],
    ) -> list[Month]:
        terminals = totals["terminal"].tolist()
        shops = [self._roster.shops[terminal] for terminal in terminals]
        tiers = self._roster.entries["tier"][totals["terminal"]].tolist()
        reasons = [
            [reason for reason in zip(SIGNS, values, strict=True) if reason[1] is not None]
            for values in plain_lists(result.reasons[:, rows].T)
        ]
        columns = (
            map(self._roster.names.__getitem__, terminals),
            map(month_text, totals["month"].tolist()),
            totals["version"].tolist(),
            facts["final"].tolist(),
            plain_lists(result.totals[rows].round(2)),
            map(GRADES.__getitem__, result.grades[rows].tolist()),
            map(CLASSES.__getitem__, result.classes[rows].tolist()),
            reasons,
            plain_lists(result.daily_means[rows].round(2)),
            facts["scored_days"].tolist(),
            facts["active_days"].tolist(),
            plain_lists(np.where(result.evaluated, result.values, np.nan)[:, rows].T),
            np.where(result.evaluated[:, rows], result.met[:, rows], np.array(None)).T.tolist(),
            map(self._policy.limits.__getitem__, tiers),
            result.fired_days[:, rows].T.tolist(),
            result.evaluated_days[:, rows].T.tolist(),
            day_scores,
            *(
                [date_text(day) if day else None for day in facts[name].tolist()]
                for name in ("last_day", "last_sale", "last_event")
            ),
            facts["idle_days"].tolist(),
            facts["feed"].tolist(),
        )
        return [Month(*fields, *shop[:4]) for *fields, shop in zip(*columns, shops, strict=True)]

    def _next_versions(self, versions: Integers) -> Integers:
        """`job.next_version` for a column."""
        return np.maximum(versions + 1, self._now_ms)

    def _publish(self, topic: str, keys: list[bytes], values: list[bytes | None]) -> None:
        self._changes.results += map(Result, repeat(topic), keys, values)


def _with_rows_for(totals: Rows, codes: Integers) -> tuple[Rows, Integers]:
    """The totals with a row for each of these months, and the places of those rows."""
    old_codes = code_of(totals["terminal"], totals["month"])
    all_codes = distinct(old_codes, codes)
    rows = np.zeros(len(all_codes), TOTAL)
    matrix_of(rows)[np.searchsorted(all_codes, old_codes)] = matrix_of(totals)
    rows["terminal"], rows["month"] = split_codes(all_codes)
    return rows, np.searchsorted(all_codes, codes)


def _daily_packs_year_before(totals: Rows, places: Integers) -> Floats:
    codes = code_of(totals["terminal"], totals["month"])
    before, is_there = find(codes, codes[places] - 12)
    return is_there * totals["packs_sold"][before] / np.maximum(totals["scored_days"][before], 1)


def _latest_so_far(totals: Rows, column: str) -> Integers:
    return split_codes(np.maximum.accumulate(code_of(totals["terminal"], totals[column])))[1]


def _as_bits(flags: Flags) -> Integers:
    bits = np.zeros(flags.shape[1], np.int32)
    for bit, row in enumerate(flags):
        bits |= row.astype(np.int32) << bit
    return bits.astype(np.int64)


def _stamps(*columns: Integers) -> Integers:
    """Never 0, which marks what has not been published."""
    return row_hashes(np.stack(columns, axis=1, dtype=np.int64)) & _STAMP_MASK | 1
