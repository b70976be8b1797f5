import numpy as np
import pytest

from processors.vehicles.utc_hint import looks_like_utc
from processors.wire.fixes import Position
from tests.processors.vehicles.driving import (
    DAY,
    HOME,
    HOUR,
    MONDAY,
    NOW_MS,
    WORK,
    ZONE,
    Bench,
    Car,
    degrees,
)

WEEK = Car().commute(range(7)).fixes()
WEEK_STAYS = Bench().send(WEEK).stays()


def with_extra(at, **fields):
    extra = WEEK[at : at + 1].copy()
    extra["time"] += 7
    for name, value in fields.items():
        extra[name] = value
    return np.insert(WEEK, at + 1, extra)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"position": Position.INVALID}, "invalid_fix"),
        ({"position": Position.INVALID, "longitude": -109.4}, "invalid_fix"),
        ({"latitude": 0, "longitude": 0}, "zero_position"),
        ({"latitude": 91}, "out_of_range"),
        ({"time": WEEK["time"][60]}, "repeat"),
        ({"time": 946_684_800}, "impossible_clock"),
        ({"time": WEEK["time"][60] - 1024 * 7 * DAY}, "impossible_clock"),
        ({"time": NOW_MS // 1000 + 2 * DAY}, "impossible_clock"),
        ({"latitude": 24.5}, "drift"),
    ],
)
def test_a_bad_fix_is_counted_by_reason_and_changes_no_stay(fields, reason):
    bench = Bench().send(with_extra(60, **fields))
    assert bench.job.dropped == {reason: 1}
    assert bench.stays() == WEEK_STAYS


def test_a_clean_week_loses_nothing():
    assert not Bench().send(WEEK).job.dropped


@pytest.mark.parametrize("without", [(), ("speed_kmh", "vehicle_status", "odometer_km")])
def test_drift_while_parked_does_not_break_the_stay(without):
    car = Car().drive(0, 8, WORK)
    for step in range(100):
        car.report(
            MONDAY + 8.25 * HOUR + 20 * step, (6450, 2000) if step % 30 == 9 else None, status=2
        )
    bench = Bench().send(car.drive(0, 18, HOME).fixes(without))
    assert bench.job.dropped == {"drift": 4}
    assert bench.stays()[0] == (8, 18, "work")


def test_a_bad_first_fix_poisons_nothing():
    fixes = WEEK.copy()
    fixes["latitude"][0] = 39.9
    bench = Bench().send(fixes)
    assert bench.job.dropped == {"drift": 1}
    assert bench.stays() == WEEK_STAYS


@pytest.mark.parametrize("metres", [800, 5000, 90_000])
def test_a_cold_start_far_down_the_road_leaves_the_night_at_home(metres):
    fixes = WEEK.copy()
    morning = np.flatnonzero(fixes["time"] == MONDAY + DAY + 8 * HOUR)
    fixes["latitude"][morning], fixes["longitude"][morning] = degrees((metres, 0))
    assert Bench().send(fixes).stays() == WEEK_STAYS


@pytest.mark.parametrize("days_ahead", [3, 30, 250])
@pytest.mark.parametrize("at", [-1, 0, 100, len(WEEK) - 1])
def test_one_date_far_ahead_poisons_nothing(at, days_ahead):
    stray = WEEK[10:11].copy()
    stray["time"] = WEEK["time"][at if at >= 0 else 0] + (days_ahead + 7 * (at < 100)) * DAY
    bench = Bench().send(np.insert(WEEK, at + 1, stray))
    assert "too_late" not in bench.job.dropped
    assert bench.stays()[:13] == WEEK_STAYS[:13]


@pytest.mark.parametrize("burst", [slice(55, 70), slice(48, 50)], ids=["driving", "parked"])
@pytest.mark.parametrize("days_ahead", [6.5, 30, 100])
def test_a_burst_of_wrong_dates_poisons_nothing(burst, days_ahead):
    strays = WEEK[burst].copy()
    strays["time"] += int(days_ahead * DAY)
    bench = Bench().send(np.insert(WEEK, burst.stop, strays))
    assert bench.job.dropped.total() <= 2
    assert bench.stays()[:13] == WEEK_STAYS[:13]


def test_one_fix_stamped_eight_hours_behind_does_not_break_the_night():
    bench = Bench().send(with_extra(60, time=WEEK["time"][60] - 8 * HOUR))
    assert bench.job.dropped == {"impossible_clock": 1}
    assert bench.stays() == WEEK_STAYS


def test_a_source_eight_hours_behind_is_put_right_by_a_setting():
    fixes = WEEK.copy()
    fixes["time"] -= 8 * HOUR
    assert Bench(clock_shift_hours=8).send(fixes).stays() == WEEK_STAYS


@pytest.mark.parametrize("hours_behind", [0, 8])
def test_such_a_source_is_recognised(hours_behind):
    fixes = Car().commute(range(30)).fixes()
    fixes["time"] -= hours_behind * HOUR
    assert looks_like_utc([Bench().send(fixes).job.fleet], ZONE) == bool(hours_behind)
