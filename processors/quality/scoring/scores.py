"""Applies the rules to days and months, and gives each month its total, grade and class.

Arrays of two dimensions go by rule or sign, then by day or month.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from processors.quality.declarations import Figures, Rule
from processors.quality.policy import Policy
from processors.quality.rows import Flags, Floats, Integers
from processors.quality.rules import (
    CLASS_OF_GRADE,
    DAILY_RULES,
    MONTHLY_RULES,
)
from processors.quality.scoring.classes import Allowance, Signs, classify
from processors.quality.scoring.figures import Months

FULL_SCORE = 100
_DAILY = slice(len(DAILY_RULES))
_MONTHLY = slice(len(DAILY_RULES), None)


@dataclass
class DayScores:
    values: Floats
    """NaN where a rule does not apply."""
    fired: Flags
    untried: Flags
    scores: Floats


@dataclass
class MonthScores:
    values: Floats
    met: Flags
    evaluated: Flags
    fired_days: Integers
    evaluated_days: Integers
    daily_means: Floats
    totals: Floats
    grades: Integers
    classes: Integers
    reasons: Floats
    """By sign, in the order of `SIGNS`. NaN where it is not one of the month's reasons."""


@np.errstate(divide="ignore", invalid="ignore")
def daily_values(day: Figures) -> Floats:
    values = np.empty((len(DAILY_RULES), len(day["feed"])))
    for number, rule in enumerate(DAILY_RULES):
        applies = day["active"] | rule.when_idle
        if rule.applies:
            applies &= rule.applies(day)
        values[number] = np.where(applies, rule.measure(day), np.nan)
    return values


def score_days(day: Figures, is_running: Flags, tiers: Integers, policy: Policy) -> DayScores:
    values = daily_values(day)
    fired = _holds(DAILY_RULES, values, tiers, policy, _DAILY)
    untried = ~(_carried(DAILY_RULES, day["feed"]) & policy.enabled[_DAILY].take(tiers, axis=1))
    # The rest of a running day may still put these right.
    untried |= fired & is_running & ~_column([rule.irrevocable for rule in DAILY_RULES])
    fired &= ~untried
    return DayScores(values, fired, untried, _day_scores(fired, tiers, policy))


@np.errstate(divide="ignore", invalid="ignore")
def score_months(
    months: Months, fired: Flags, untried: Flags, signs: Signs, tiers: Integers, policy: Policy
) -> MonthScores:
    month = months.month
    evaluated = _carried(MONTHLY_RULES, month["feed"]) & policy.enabled[_MONTHLY][:, tiers]
    values = np.array([rule.measure(month) for rule in MONTHLY_RULES], float).round(9)
    for number, rule in enumerate(MONTHLY_RULES):
        if rule.applies:
            evaluated[number] &= rule.applies(month)
    values[~np.isfinite(values) | ~evaluated] = np.nan
    has_sales = month["active_days"] > 0
    met = _holds(MONTHLY_RULES, values, tiers, policy, _MONTHLY) & has_sales
    # A month that has only running days cannot miss a rule yet.
    evaluated &= met | (month["closed_days"] > 0)
    day_tiers = months.each_day(tiers)

    def mean_and_total(forgiven: set[str]) -> tuple[Floats, Floats]:
        counts = _column([rule.follows not in forgiven for rule in DAILY_RULES])
        hundredths = np.rint(100 * _day_scores(fired & counts, day_tiers, policy))
        means = months.total(hundredths.astype(np.int64)) / months.sizes / 100
        excused = _column([rule.follows in forgiven for rule in MONTHLY_RULES]) & has_sales
        weights = policy.points[_MONTHLY][:, tiers] * evaluated
        earned = FULL_SCORE * (weights * (met | excused)).sum(axis=0) / weights.sum(axis=0)
        share = policy.settings.daily_weight
        totals = np.where(np.isnan(earned), means, share * means + (1 - share) * earned)
        return means, totals.round(6)

    daily_means, totals = mean_and_total(set())
    grades = _grades(totals, policy)
    fair_totals, busy_totals = mean_and_total({"busy", "small"})[1], mean_and_total({"busy"})[1]
    allowance = Allowance(fair_totals, _grades(fair_totals, policy), _grades(busy_totals, policy))
    fired_days, modelled = months.total(fired), None
    if policy.classifier:
        features = np.concatenate([fired_days, met]).T.astype(float)
        modelled = policy.classifier(features, months.sizes / month["calendar_days"])
    classes, reasons = classify(months, signs, allowance, modelled)
    if policy.settings.class_by == "grade" and not policy.classifier:
        classes = np.array(CLASS_OF_GRADE)[grades]
    evaluated_days = months.total(~untried)
    return MonthScores(
        values,
        met,
        evaluated,
        fired_days,
        evaluated_days,
        daily_means,
        totals,
        grades,
        classes,
        reasons,
    )


def _grades(totals: Floats, policy: Policy) -> Integers:
    grades: Integers = (totals < np.array(policy.settings.grades)[:, None]).sum(axis=0)
    return grades


def _day_scores(fired: Flags, tiers: Integers, policy: Policy) -> Floats:
    rules, days = np.divmod(np.flatnonzero(fired), len(tiers))
    lost = np.bincount(days, policy.points[rules, tiers[days]], len(tiers))
    scores: Floats = np.maximum(float(FULL_SCORE) - lost, 0)
    return scores


def _holds(
    rules: Sequence[Rule], values: Floats, tiers: Integers, policy: Policy, which: slice
) -> Flags:
    # With no tier of its own, one limit stands for every column.
    chosen = tiers if len(policy.limits) > 1 else slice(1)
    lows, highs = policy.lows[which][:, chosen], policy.highs[which][:, chosen]
    return np.array([rule.holds(values[at], lows[at], highs[at]) for at, rule in enumerate(rules)])


def _carried(rules: Sequence[Rule], feeds: Integers) -> Flags:
    needs = np.array([[rule.needs.value] for rule in rules], np.uint8)
    carried: Flags = (needs & feeds.astype(np.uint8) > 0) | (needs == 0)
    return carried


def _column(flags: list[bool]) -> Flags:
    return np.array(flags)[:, None]
