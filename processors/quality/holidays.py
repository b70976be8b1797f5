"""The days on which an honest shop may be shut."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from processors.quality.calendar import first_days_of
from processors.quality.rows import Integers, distinct, spread

# The lunar new year's day of the year, from 2001 to 2060.
_NEW_YEARS = (
    *(24, 43, 32, 22, 40, 29, 49, 38, 26, 45, 34, 23, 41, 31, 50, 39, 28, 47, 36, 25),
    *(43, 32, 22, 41, 29, 48, 37, 26, 44, 34, 23, 42, 31, 50, 39, 28, 46, 35, 24, 43),
    *(32, 22, 41, 30, 48, 37, 26, 45, 33, 23, 42, 32, 50, 39, 28, 46, 35, 24, 43, 33),
)
_FIRST_YEAR = 2001


def holidays_with(dates: Iterable[date]) -> Integers:
    """In order: these, and each Spring Festival from its eve to its seventh day."""
    years = _FIRST_YEAR - 1970 + np.arange(len(_NEW_YEARS))
    new_years = first_days_of(12 * years) + _NEW_YEARS - 1
    return distinct(spread(new_years - 1, new_years + 6), np.array([*dates], "M8[D]").view("i8"))
