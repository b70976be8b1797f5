"""A month's class, from the signs of false data and from a total that allows for the shop's size.

Arrays of two dimensions go by sign, then by month.
"""

from typing import NamedTuple

import numpy as np

from processors.quality.rows import Flags, Floats, Integers
from processors.quality.rules import ABNORMAL, CLASS_OF_GRADE, HIGH, NORMAL
from processors.quality.scoring.evidence import HABIT_DAYS_MIN, clock_behind, has_stock_records
from processors.quality.scoring.figures import Months
from processors.quality.signs import HABITS, REMARKS

JUDGED_DAYS_MIN = 10
"""With fewer closed days than this, one outage weighs too much to make a month abnormal."""
_GRAVE = np.array([[sign.grave] for sign in HABITS])
_CLEARED_AFTER_DAYS = np.array([[sign.cleared_after_days] for sign in HABITS])


class Signs(NamedTuple):
    """0 where a sign was not found."""

    own: Floats
    month_before: Floats


class Allowance(NamedTuple):
    """Totals with some rules excused, and their grades."""

    fair_totals: Floats
    """Excusing a shop for being busy or small."""
    fair_grades: Integers
    busy_grades: Integers
    """Excusing it only for being busy."""


@np.errstate(divide="ignore", invalid="ignore")
def find_signs(months: Months) -> Floats:
    found = np.array([sign.measure(months) for sign in HABITS if sign.measure], float)
    signs: Floats = np.nan_to_num(found * (months.month["closed_days"] > 0)).round(3)
    return signs


def classify(
    months: Months, signs: Signs, allowance: Allowance, modelled: Integers | None
) -> tuple[Integers, Floats]:
    """Each month's class, and its reasons in the order of `SIGNS`, with NaN for the others."""
    month = months.month
    days = month["closed_days"]
    # A cheat does not become trustworthy on the first of the month.
    carried = signs.month_before * (days < _CLEARED_AFTER_DAYS) * (signs.own == 0)
    found = signs.own + carried
    has_sign = (found > 0).any(axis=0)
    remarks = dict.fromkeys((sign.id for sign in REMARKS), np.full(len(days), np.nan))
    remarks["too_early"] = _where(days == 0)
    remarks["last_month"] = _where((carried > 0).any(axis=0))
    remarks["clock_behind"] = _where(clock_behind(months))

    if modelled is not None:
        # A forest knows only the rules, so a sign still keeps a month out of the highest class.
        classes = np.where(days > 0, np.maximum(modelled, has_sign * NORMAL), NORMAL)
        remarks["model"] = _where((modelled != HIGH) & (days > 0))
    else:
        by_total = np.array(CLASS_OF_GRADE)[allowance.fair_grades]
        is_low = (by_total != HIGH) & (days > 0)
        # Only stock records can tell a small shop from one that scans a part of its sales.
        is_unverified = (allowance.busy_grades > 0) & ~has_stock_records(months)
        is_unverified &= ~is_low & ~has_sign & (days > 0)
        remarks["low_score"] = _where(is_low, allowance.fair_totals)
        remarks["unverified"] = _where(is_unverified, month["receipts"] / month["active_days"])

        classes = np.where(has_sign | is_low | is_unverified | (days == 0), NORMAL, HIGH)
        is_bad = _is_grave(signs.own) | (by_total == ABNORMAL)
        is_dead = (month["active_days"] == 0) & (days > 0) & (month["is_working"] >= HABIT_DAYS_MIN)
        was_bad = _is_grave(signs.month_before)
        classes[np.where(days >= JUDGED_DAYS_MIN, is_bad, was_bad) | is_dead] = ABNORMAL
    return classes, np.concatenate([_where(found > 0, found), list(remarks.values())])


def _is_grave(signs: Floats) -> Flags:
    is_grave: Flags = (signs >= _GRAVE).any(axis=0) | ((signs > 0).sum(axis=0) >= 3)
    return is_grave


def _where(holds: Flags, values: Floats | float = 0) -> Floats:
    return np.where(holds, values, np.nan)
