"""Limits learnt from a reference period, by the 3-sigma rule and the box plot."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from processors.quality.declarations import Learnt, Rule
from processors.quality.rules import DAILY_RULES, MONTHLY_RULES

DAYS_MIN = 200
MONTHS_MIN = 30
SIGNIFICANT_DIGITS = 4
# Below this, differences come from floating point and not from the shops.
_NO_SPREAD = 1e-9
_BY_SIGMA = (Learnt.SIGMA_LOW, Learnt.SIGMA_HIGH)


@dataclass(frozen=True)
class Calibration:
    rule: Rule
    tier: str | None
    """None for all the shops together."""
    samples: int
    limit: float | None = None
    why_not: str | None = None
    """Set where no limit was learnt."""


def calibrate_limits(days: pl.DataFrame, months: pl.DataFrame) -> list[Calibration]:
    """For all shops, then tier by tier. Each frame has `tier` and a column of measures by rule id.

    A measure is null where its rule does not apply.
    """
    tiers = sorted(days["tier"].drop_nulls().unique(), key=lambda tier: (len(tier), tier))
    found = list(_calibrate_tier(days, months, None))
    for tier in tiers:
        found += _calibrate_tier(days.filter(tier=tier), months.filter(tier=tier), tier)
    return found


def _calibrate_tier(
    days: pl.DataFrame, months: pl.DataFrame, tier: str | None
) -> Iterator[Calibration]:
    for rules, measures, least, unit in (
        (DAILY_RULES, days, DAYS_MIN, "days"),
        (MONTHLY_RULES, months, MONTHS_MIN, "months"),
    ):
        for rule in rules:
            if rule.learnt in (Learnt.PAPER, Learnt.EXPERT):
                continue
            values = measures[rule.id].cast(pl.Float64).to_numpy()
            values = values[np.isfinite(values)]
            if rule.learnt in _BY_SIGMA:
                values = values[values > 0]
            if len(values) < least:
                yield Calibration(rule, tier, len(values), why_not=f"under {least} {unit}")
            elif (limit := _fence(rule.learnt, values)) is None:
                yield Calibration(rule, tier, len(values), why_not="no spread")
            elif not _can_be_crossed(rule, limit):
                why_not = f"{limit:g} could never be crossed"
                yield Calibration(rule, tier, len(values), why_not=why_not)
            else:
                yield Calibration(rule, tier, len(values), limit)


def _fence(method: Learnt, values: NDArray[np.float64]) -> float | None:
    if method in _BY_SIGMA:
        logarithms = np.log(values)
        spread = logarithms.std(ddof=1)
        side = 1 if method is Learnt.SIGMA_HIGH else -1
        limit = np.exp(logarithms.mean() + side * 3 * spread)
    else:
        lower, upper = np.quantile(values, [0.25, 0.75])
        spread = upper - lower
        limit = {
            Learnt.BOX_LOW: lower - 1.5 * spread,
            Learnt.BOX_HIGH: upper + 1.5 * spread,
            Learnt.BOX_Q1: lower,
        }[method]
    return float(f"{limit:.{SIGNIFICANT_DIGITS}g}") if spread > _NO_SPREAD else None


def _can_be_crossed(rule: Rule, limit: float) -> bool:
    """Whether the measure's two extremes fall on different sides of it."""
    ends = np.full(2, limit)
    at_lowest, at_highest = rule.holds(np.array(rule.bounds, dtype=np.float64), ends, ends)
    return bool(at_lowest != at_highest)
