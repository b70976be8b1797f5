import math
import statistics

import polars as pl
import pytest

from processors.learning.calibration import calibrate_limits
from processors.quality.rules import RULES


def measures(tier=None, **values):
    frame = pl.DataFrame(values, strict=False)
    absent = {name: pl.lit(None, pl.Float64) for name in RULES if name not in values}
    return frame.with_columns(tier=pl.lit(tier, pl.String), **absent)


def calibrated(rule, values):
    frame = measures(**{rule: values})
    [found] = [each for each in calibrate_limits(frame, frame) if each.rule.id == rule]
    return found


@pytest.mark.parametrize(
    ("rule", "values", "limit"),
    [
        ("D8", [2, 4, 5, 6, 90] * 41, 9),
        ("D4", [0, 12, 13, 14, 24] * 41, 9),
        ("M3", [3, 20, 30, 40, 500] * 7, 20),
    ],
)
def test_box_plot(rule, values, limit):
    assert calibrated(rule, [*values, None]).limit == limit


@pytest.mark.parametrize(("rule", "side"), [("D12", 1), ("D17", -1)])
def test_three_sigma_is_of_the_logarithms_of_positive_values(rule, side):
    values = [0.8, 1, 1.5, 2] * 50
    logarithms = [math.log(value) for value in values]
    expected = math.exp(statistics.mean(logarithms) + side * 3 * statistics.stdev(logarithms))
    assert calibrated(rule, [*values, 0, 0]).limit == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("rule", "values", "why_not"),
    [
        ("D8", list(range(199)), "under 200 days"),
        ("M6", list(range(29)), "under 30 months"),
        ("D20", [0] * 190 + [1] * 10, "no spread"),
        ("D18", [1.1] * 200, "no spread"),
        ("D11", [1, 7, 9, 11, 50] * 41, "1 could never be crossed"),
        ("D10", [0, 0.2, 0.4, 0.6, 1] * 41, "1.2 could never be crossed"),
        ("M8", [0, 0, 0.4, 0.6, 1] * 7, "0 could never be crossed"),
    ],
)
def test_a_limit_that_cannot_be_learnt_says_why(rule, values, why_not):
    found = calibrated(rule, values)
    assert (found.limit, found.why_not) == (None, why_not)


def test_each_tier_with_enough_days_gets_its_own_limit():
    days = pl.concat(
        [
            measures("2", D8=[1, 2, 3, 4, 5] * 41),
            measures("10", D8=[10, 20, 30, 40, 50] * 41),
            measures("30", D8=[7] * 5),
        ]
    )
    found = {each.tier: each.limit for each in calibrate_limits(days, days) if each.rule.id == "D8"}
    assert found == {None: 70.5, "2": 7, "10": 70, "30": None}
