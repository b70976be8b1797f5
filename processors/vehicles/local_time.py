"""What an hour parked says about home and about work, by the local clock."""

from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled, kernel
from processors.vehicles.records import DAY, HOUR, TICK_ZERO

Offsets = NDArray[np.int32]

EVENING_HOUR = 18
BEDTIME_HOUR, BEDTIME_END_HOUR = 21, 5
NIGHT_END_HOUR = 6
NIGHT_FACTOR = 2.5
WEEKEND_FACTOR = 2
WORK_HOURS = slice(8, 19)
# Small, so that it decides only for those who are nowhere in particular by day: shift workers.
OFF_HOURS_WORK_FACTOR = 0.01

_FIRST_DAY = datetime(2000, 1, 1, 12, tzinfo=UTC)
_FIRST_DAY_NUMBER = int(_FIRST_DAY.timestamp()) // DAY
_DAY_COUNT = 36_525
_MONDAY_BEFORE_EPOCH_S = 3 * DAY


def _running_totals() -> NDArray[np.float64]:
    """For home and for work, the weight of a week up to each of its hours."""
    home, work = np.ones((7, 24)), np.full((7, 24), OFF_HOURS_WORK_FACTOR)
    home[:, :NIGHT_END_HOUR] *= NIGHT_FACTOR
    home[5:] *= WEEKEND_FACTOR
    work[:5, WORK_HOURS] = 1
    return np.array([np.append(0, hours.cumsum()) for hours in (home, work)])


HOME, WORK = range(2)
_TOTALS = _running_totals()


@cache
def offsets_of(zone: ZoneInfo) -> Offsets:
    """The zone's offset on each day. Daylight saving is thus placed to the day."""
    noons = (_FIRST_DAY + timedelta(days) for days in range(_DAY_COUNT))
    return np.array([(zone.utcoffset(noon) or timedelta()).total_seconds() for noon in noons], "i4")


@kernel
def local_seconds(tick: int, offsets: Offsets) -> int:
    epoch_s = tick + TICK_ZERO
    return int(epoch_s + offsets[min(max(epoch_s // DAY - _FIRST_DAY_NUMBER, 0), _DAY_COUNT - 1)])


@compiled
def is_bedtime(local_s: int) -> bool:
    return not BEDTIME_END_HOUR * HOUR <= local_s % DAY < BEDTIME_HOUR * HOUR


@compiled
def _weight_until(local_s: int, purpose: int) -> float:
    weeks, into_week_s = divmod(local_s + _MONDAY_BEFORE_EPOCH_S, 7 * DAY)
    hour, into_hour_s = divmod(into_week_s, HOUR)
    before, after = _TOTALS[purpose, hour], _TOTALS[purpose, hour + 1]
    return float(weeks * _TOTALS[purpose, -1] + before + (after - before) * into_hour_s / HOUR)


@compiled
def weighted_hours(local_start_s: int, length_s: int, purpose: int) -> float:
    return _weight_until(local_start_s + length_s, purpose) - _weight_until(local_start_s, purpose)


@compiled
def nights_touched(local_start_s: int, local_end_s: int) -> tuple[int, int]:
    """The first and last day whose small hours overlap the span. None if the first is greater."""
    return (local_start_s - NIGHT_END_HOUR * HOUR) // DAY + 1, (local_end_s - 1) // DAY
