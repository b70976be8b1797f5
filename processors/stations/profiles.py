"""From hourly counts to each station's mean working day."""

from dataclasses import dataclass
from datetime import date
from itertools import pairwise

import numpy as np
import polars as pl

from processors.errors import UserError
from processors.features import Floats
from processors.stations.hours import find_hours

SIDES = ("entries", "exits")
# A weekday whose morning peak has less than this of its usual share of the day is a holiday.
HOLIDAY_RUSH_MAX = 0.75
# An hour with no row is taken as empty, unless this many passengers were to be expected in it.
ABSENT_PASSENGERS_MIN = 20


@dataclass(frozen=True)
class Profiles:
    stations: list[str]
    entries: Floats
    """Stations by 24 hours. NaN where the hour is not known on any working day."""
    exits: Floats
    passengers: Floats
    """All that were counted at each station on the days used, in and out."""
    dates_used: int
    dates_left_out: int


def working_day_profiles(counts: pl.DataFrame, complete: bool = False) -> Profiles:
    """`counts` has station, date (may be null), hour, entries and exits (null if unknown).

    Rows of the same station and hour add up, as an interchange's lines do. With `complete`, as
    for swipes, an hour with no row had no passengers.
    """
    stations = counts["station"].unique().cast(pl.String).sort()
    counts = counts.with_columns(flow=pl.sum_horizontal(SIDES))
    if not counts["flow"].sum():
        raise UserError("No passengers were counted at any station.")
    days_off = _days_off(counts)
    counts = counts.filter(~pl.col("date").is_in(days_off).fill_null(False))
    # One number for each station's day, as grouping by that is much quicker than by two columns.
    station = pl.col("station").cast(pl.Enum(stations)).to_physical().cast(pl.Int64)
    day = pl.col("date").cast(pl.Int64).fill_null(0) * len(stations) + station
    cells = (
        counts.lazy()
        .select(*SIDES, "flow", "hour", day=day)
        # A day with nobody in it is a closure or a fault, and says nothing of the station's type.
        .filter(pl.col("flow").sum().over("day") > 0)
        .group_by(cell=pl.col("day") * 24 + pl.col("hour"))
        .agg(pl.when(pl.col(side).null_count() == 0).then(pl.col(side).sum()) for side in SIDES)
        .sort("cell")
        .collect()
    )
    cell = cells["cell"].to_numpy() % (len(stations) * 24)
    days = (cells["cell"] // 24).unique().to_numpy()

    def by_hour(values: pl.Series | None) -> Floats:
        weights = None if values is None else values.to_numpy()
        return np.bincount(cell, weights, len(stations) * 24).reshape(-1, 24).astype(np.float64)

    open_days = np.bincount(days % len(stations), minlength=len(stations))[:, None]
    entries, exits = (by_hour(cells[side].fill_null(0)) for side in SIDES)
    flow = entries + exits
    expected = np.outer(flow.sum(axis=1), flow.sum(axis=0) / flow.sum()) / np.maximum(open_days, 1)
    serving = np.isin(np.arange(24), find_hours(flow.sum(axis=0)).service)
    lost = serving & (expected >= ABSENT_PASSENGERS_MIN) & (not complete)
    empty_days = np.where(lost, 0, open_days - by_hour(None))
    with np.errstate(invalid="ignore"):
        return Profiles(
            stations.to_list(),
            entries / (by_hour(cells["entries"].is_not_null()) + empty_days),
            exits / (by_hour(cells["exits"].is_not_null()) + empty_days),
            flow.sum(axis=1),
            len(np.unique(days // len(stations))),
            len(days_off),
        )


def _days_off(counts: pl.DataFrame) -> list[date]:
    """Weekends and holidays. None if that would leave nothing, or if the dates stand for months."""
    city = counts.drop_nulls("date").group_by("date", "hour").agg(pl.col("flow").sum())
    dates: list[date] = city["date"].unique().sort().to_list()
    weekdays = city.filter(pl.col("date").dt.weekday() <= 5, pl.col("flow") > 0)
    monthly = len(dates) > 2 or all(day.day == 1 for day in dates)
    monthly &= all((later - earlier).days >= 28 for earlier, later in pairwise(dates))
    if monthly or weekdays.is_empty():
        return []
    flow = np.bincount(weekdays["hour"].to_numpy(), weekdays["flow"].to_numpy(), 24)
    in_rush = pl.col("hour").is_in(find_hours(flow.astype(np.float64)).morning)
    rush = pl.col("flow").filter(in_rush).sum() / pl.col("flow").sum()
    working = set(
        weekdays.group_by("date")
        .agg(rush=rush)
        .filter(pl.col("rush") >= HOLIDAY_RUSH_MAX * pl.col("rush").median())["date"]
    )
    return [day for day in dates if day not in working]
