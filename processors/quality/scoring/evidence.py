"""How strongly a month shows each sign of false data. 0 means that it does not.

Every measure compares a terminal with itself, so that none depends on the size of the shop, and
asks for a habit, so that one outage or one slip of the finger marks nobody.
"""

import numpy as np

from processors.quality.days.rhythm import MINUTE_BIN_BITS, MINUTE_BINS
from processors.quality.declarations import ONLINE
from processors.quality.rows import LAG_COUNTS, RECEIPT_SLOTS, Flags, Floats, bytes_of
from processors.quality.scoring.figures import Months
from processors.quality.units import HOUR_MS, THOUSANDTHS

HABIT_DAYS_MIN = 3
FULL_DAY_HOURS = 8
# A slow day brings this share of the mean day's customers.
_SLOW_DAY = 0.6
_DEVIATIONS = 6


def _habit(months: Months, shown: Flags, share_min: float) -> Floats:
    """The share of selling days that show it, if that is enough days and a large enough share."""
    count, active = months.total(shown & months.day["active"]), months.month["active_days"]
    is_habit = count >= np.minimum(HABIT_DAYS_MIN, np.maximum(active / 2, 1))
    return np.where(is_habit & (count >= share_min * active), count / active, 0)


def _daily_mean(months: Months, column: str) -> Floats:
    mean: Floats = months.month[column] / np.maximum(months.month["active_days"], 1)
    return mean


def batch_entry(months: Months) -> Floats:
    return _habit(months, months.day["batched"] > 0, 0.12)


def gone_dark(months: Months) -> Floats:
    """The longest run of days with no sale, holidays left out, if chance cannot explain it."""
    is_working = months.day["is_working"]
    places = is_working.cumsum()
    before_month = months.each_day((places - is_working)[months.starts])
    last_active = np.where(months.day["active"], places, before_month)
    run = months.most(places - np.maximum.accumulate(last_active))
    expected = run * _SLOW_DAY * _daily_mean(months, "receipts")
    is_dark = (run >= HABIT_DAYS_MIN) & ((expected >= 7) | (months.month["active_days"] == 0))
    return np.where(is_dark, run, 0.0)


def skipped_days(months: Months) -> Floats:
    """The days with no sale, no cigarette or only a token sale, beyond what chance allows."""
    day, days = months.day, months.sizes

    def unexplained(column: str) -> Floats:
        mean = _daily_mean(months, column)
        is_missed = day[column] <= months.each_day(np.where(mean >= 15, 0.15 * mean, 0))
        by_chance = days * np.exp(-_SLOW_DAY * mean)
        missed = months.total(is_missed & ~is_rest)
        return np.where(missed - by_chance - 2 * np.sqrt(by_chance) >= needed - 0.5, missed, 0.0)

    is_rest = _weekly_rest(months) | ~day["is_working"]
    needed = np.clip(np.ceil(days / 5), 2, HABIT_DAYS_MIN) + gone_dark(months)
    is_off = (day["signed_on"] == 0) & ~day["active"] & (day["feed"] & ONLINE.value > 0)
    switched_off = months.total(is_off & ~is_rest)
    missed = np.maximum(unexplained("receipts"), unexplained("cigarette_receipts"))
    skipped: Floats = np.maximum(missed, np.where(switched_off >= needed, switched_off, 0))
    return skipped


def _weekly_rest(months: Months) -> Flags:
    """The days of the one weekday, if there is one, on which the till is never switched on."""
    day = months.day
    weekdays = 1 << day["day"] % 7
    is_open = day["active"] | (day["signed_on"] > 0)
    resting = 0b1111111 & ~np.bitwise_or.reduceat(weekdays * is_open, months.starts)
    resting *= (np.bitwise_count(resting) == 1) & (months.sizes >= 7 * HABIT_DAYS_MIN)
    is_rest: Flags = weekdays & months.each_day(resting) > 0
    return is_rest


def part_day(months: Months) -> Floats:
    """The share of selling days on which the terminal ran or was used for only some hours."""
    day = months.day
    receipts, span_ms, gap_ms = day["receipts"], day["selling_span_ms"], day["daytime_gap_ms"]
    online_ms, full_day_ms = day["online_ms"], FULL_DAY_HOURS * HOUR_MS
    has_hole = (day["event_span_ms"] - online_ms >= 3 * HOUR_MS) & (online_ms < 10 * HOUR_MS)
    ran_short = (day["feed"] & ONLINE.value > 0) & ((online_ms < full_day_ms) | has_hole)
    # Random times fall short of the hours they are drawn from by two mean gaps.
    sold_short = (receipts >= 8) & (span_ms * (receipts + 1) < full_day_ms * (receipts - 1))
    fell_silent = (gap_ms >= 4 * HOUR_MS) & (receipts * gap_ms >= 20 * (span_ms - gap_ms))
    share = _habit(months, ran_short | (sold_short | fell_silent) & (day["batched"] == 0), 0.25)
    # A shop too small for any one day to tell still shows its hours over the month.
    hours = np.bitwise_count(np.bitwise_or.reduceat(day["selling_hours"], months.starts))
    return np.where((hours < FULL_DAY_HOURS) & (months.month["receipts"] >= 40), 1, share)


def partial_scanning(months: Months) -> Floats:
    """The share of the packs that left the shop without a scan, by its counts or its purchases."""
    month = months.month
    shortfall = month["count_shortfall"]
    by_counts = shortfall / (shortfall + month["packs_sold"])
    is_short = (shortfall >= 10 * THOUSANDTHS) & (by_counts >= 0.08)
    unsold, bought, deliveries = _between_deliveries(months)
    by_purchases = unsold / bought
    # A shop may be stocking up, the more credibly if it counts, and it buys by the whole carton.
    share_min = np.where(deliveries < 3, 0.35, np.where(month["count_base"] > 0, 0.25, 0.2))
    rounding = 1.5 * np.sqrt(10 * THOUSANDTHS * np.abs(bought))
    is_unsold = (bought > 0) & (by_purchases >= share_min) & (unsold >= rounding)
    # Less will do where the month as a whole says the same.
    is_unsold |= (
        (by_purchases >= 0.15) & (bought > 0) & (month["packs_sold"] < 0.7 * month["packs_bought"])
    )
    return np.minimum(np.where(is_short, by_counts, np.where(is_unsold, by_purchases, 0)), 1)


def _between_deliveries(months: Months) -> tuple[Floats, Floats, Floats]:
    """Packs unsold and bought between a month's first and last delivery, and the deliveries.

    A calendar month holds four weekly deliveries or five, so only whole cycles are compared. An
    order may replace what was sold or foresee it, and the kinder reading is taken.
    """
    day = months.day
    delivered = day["packs_bought"]
    places = np.arange(len(delivered))
    last = months.most(np.where(delivered > 0, places, 0))
    first = np.minimum(-months.most(np.where(delivered > 0, -places, -len(places))), last)
    sold = day["packs_sold"] - day["packs_returned"]
    sold_before = sold.cumsum() - sold
    deliveries = months.total(delivered > 0)
    kinder = months.month["packs_bought"] - np.maximum(delivered[first], delivered[last])
    bought = np.where(deliveries >= 2, kinder, 0.0)
    return bought - (sold_before[last] - sold_before[first]), bought, deliveries.astype(float)


def has_stock_records(months: Months) -> Flags:
    """Whether anything but its own scans bears on what the shop sold."""
    month = months.month
    has_records: Flags = (month["count_base"] > 0) | (month["packs_bought"] > 0)
    return has_records


def clock_behind(months: Months) -> Flags:
    """Whether trade starts after midnight and is over by the afternoon, as when UTC is taken
    for Beijing time.
    """
    slots = bytes_of([months.day[name] for name in RECEIPT_SLOTS]).T
    by_hour = months.total(slots).reshape(24, 2, -1).sum(axis=1)
    night, morning, evening = (by_hour[at].sum(axis=0) for at in np.s_[:5, 5:13, 16:21])
    is_behind: Flags = (night >= 20) & (night >= 4 * evening) & (2 * morning >= night)
    return is_behind


def false_prices(months: Months) -> Floats:
    """The share of cigarette sales at a price that is not believable."""
    month = months.month
    far = month["far_priced_sales"] / month["priced_sales"]
    off = month["off_priced_sales"] / month["priced_sales"]
    is_often_far = (far >= 0.04) & (_habit(months, months.day["far_priced_sales"] > 0, 0.12) > 0)
    is_mostly_off = (off >= 0.5) & (_habit(months, months.day["off_priced_sales"] > 0, 0.12) > 0)
    return np.where(is_mostly_off, off, np.where(is_often_far, far, 0))


def timer_entries(months: Months) -> Floats:
    """How many of four tests find a clock behind the receipts."""
    month = months.month
    active = np.maximum(month["active_days"], 1)
    is_even = (month["gap_pairs"] >= 40) & (
        month["gap_contrast"] < 0.6 * THOUSANDTHS * month["gap_pairs"]
    )
    # Pairs of receipts one period apart stand out from those a little nearer and further apart.
    lags = months.total(bytes_of([months.day[name] for name in LAG_COUNTS]).T)
    spans = lags[1:-1] + lags[2:]
    by_chance = (spans[:-4] + spans[4:]) / 2
    echoes = spans[2:-2] - by_chance
    is_echo = (echoes >= 2 * active) & (echoes >= _DEVIATIONS * np.sqrt(1.5 * by_chance + 1))
    has_echo = is_echo.any(axis=0)

    shifts = MINUTE_BIN_BITS * np.arange(MINUTE_BINS)[:, None]
    marks = months.total(months.day["minute_marks"] >> shifts & (1 << MINUTE_BIN_BITS) - 1)
    usual = np.median(marks, axis=0)
    excess = (marks + np.roll(marks, 1, axis=0)).max(axis=0) - 2 * usual
    has_minute = (excess >= 2.5 * active) & (excess >= _DEVIATIONS * np.sqrt(2 * usual + 1))

    has_timed_days = _habit(months, months.day["timed"] > 0, 0.2) > 0
    found: Floats = np.sum([is_even, has_echo, has_minute, has_timed_days], axis=0, dtype=float)
    return found
