"""Adds new events to the days that are stored, and sums those days up again."""

from typing import NamedTuple

import numpy as np

from processors.compiled import compiled
from processors.job import Changes, Records
from processors.quality.codec import decode, encode
from processors.quality.days.stock import keep_books
from processors.quality.days.summaries import sum_presence, sum_receipts, sum_trade
from processors.quality.keys import mixed, number_keys
from processors.quality.policy import Policy
from processors.quality.roster import Roster
from processors.quality.rows import (
    BOOK,
    COUNT,
    DAY,
    EVENT,
    HALF_HOURS,
    LAG_BINS,
    LAG_COUNTS,
    LEDGER,
    PURCHASE,
    RECEIPT_SLOTS,
    SOLD,
    Flags,
    Integers,
    Rows,
    bounds_of,
    code_of,
    joined,
    lots,
    picked,
    put_bytes,
    run_bounds,
    span_of,
    split_codes,
)
from processors.quality.stored import EVENTS
from processors.quality.units import DAY_MS, HOUR_MS

DAY_EVENTS_MAX = 1_000_000
"""A terminal's further events of one day are dropped, so that a record has a largest size."""
EVENTS_AT_ONCE = 1 << 16
"""Merged together, unless one terminal has more. Few enough to stay in the processor's cache."""
# A local day starts no sooner than this before the same date's in UTC, and lasts under 2**28 ms.
_ZONE_MS_MAX = 15 * HOUR_MS
_TIME_BITS, _KIND_BITS = 28, 3


class Summed(NamedTuple):
    days: Rows
    """Sorted. A DAY, with no verdict, for each day that was summed up."""
    sold: Rows
    """The products sold on each, owned by its index and sorted by that."""

    def of(self, terminals: range) -> "Summed":
        days = span_of(self.days["terminal"], terminals)
        sold = self.sold[span_of(self.sold["owner"], range(days.start, days.stop))].copy()
        sold["owner"] -= days.start
        return Summed(self.days[days], sold)


def day_codes(events: Rows) -> Integers:
    return code_of(events["terminal"], (events["time_ms"] + events["offset_ms"]) // DAY_MS)


class Merger:
    """For one checkpoint. The days' records go into `changes`."""

    def __init__(self, records: Records, roster: Roster, policy: Policy, changes: Changes) -> None:
        self._records, self._roster, self._policy, self._changes = records, roster, policy, changes
        self.repeats = self.excess = 0

    def add(self, new: Rows, ledger: Rows) -> tuple[Summed, Rows]:
        """Takes and returns the sorted ledger of all the kept days of the terminals in `new`."""
        count = len(self._roster.keys)
        is_reread, earliest = days_to_reread(new, ledger, count)
        reread, owners = picked(ledger, is_reread), np.ascontiguousarray(new["terminal"])
        sizes = np.bincount(owners, minlength=count)
        np.add.at(sizes, reread["terminal"], reread["events"])
        parts, day_count = [], 0
        for lot in lots(sizes, EVENTS_AT_ONCE):
            if (is_own := (owners >= lot.start) & (owners < lot.stop)).any():
                own = new if is_own.all() else picked(new, is_own)
                parts.append(part := self._merge(own, reread[span_of(reread["terminal"], lot)]))
                part.sold["owner"] += day_count
                day_count += len(part.days)
        days, sold = (joined(*rows) for rows in zip(*parts, strict=True))

        added = np.zeros(len(days), LEDGER)
        for column in ("day", "events", "terminal"):
            added[column] = days[column]
        ledger = joined(picked(ledger, ~is_reread), added)
        ledger = picked(ledger, np.argsort(_codes(ledger), kind="stable"))

        # An earlier day was read only for its closing stock, and its month may have been dropped.
        is_changed = _codes(days) >= earliest[days["terminal"]]
        sold = picked(sold, is_changed[sold["owner"]])
        sold["owner"] = is_changed.cumsum()[sold["owner"]] - 1
        return Summed(picked(days, is_changed), sold), ledger

    def _merge(self, new: Rows, reread: Rows) -> Summed:
        old_names = self._roster.day_names(_codes(reread))
        stored = self._records.get(EVENTS, old_names)
        events, books = decode(stored, EVENT, BOOK)
        events["terminal"] = reread["terminal"][events["terminal"]]
        # No event lies between the first new day and the first one read, so they open alike.
        opening = picked(books, np.isin(books["owner"], run_bounds(reread["terminal"])))
        opening["owner"] = reread["terminal"][opening["owner"]]

        events = joined(events, new) if len(events) else new
        events, bounds, codes, repeats, excess = _in_order(events)
        self.repeats += repeats
        self.excess += excess
        days, books, sold = _sum_up(events, bounds, codes, opening, self._policy)

        encoded = encode(
            (events, (bounds[:-1], bounds[1:])),
            (books, bounds_of(books["owner"], np.arange(len(days)))),
        )
        before = dict(zip(old_names, stored, strict=True))
        written = zip(self._roster.day_names(codes), encoded, strict=True)
        self._changes.records[EVENTS].update(
            (name, record) for name, record in written if record != before.get(name)
        )
        return Summed(days, sold)


def _codes(rows: Rows) -> Integers:
    return code_of(rows["terminal"], rows["day"])


def days_to_reread(new: Rows, ledger: Rows, terminal_count: int) -> tuple[Flags, Integers]:
    """From each terminal's first new day on, as book stock carries over; at least its last day.

    Also the code of that first new day, by terminal.
    """
    earliest = np.full(terminal_count, np.iinfo(np.int64).max)
    np.minimum.at(earliest, new["terminal"], day_codes(new))
    terminals = ledger["terminal"]
    is_wanted = _codes(ledger) >= earliest[terminals]
    is_wanted[run_bounds(terminals)[1:] - 1] = True
    return is_wanted, earliest


def _in_order(events: Rows) -> tuple[Rows, Integers, Integers, int, int]:
    """Sorted, and without repeats. Also the days' bounds and codes, and the counts left out."""
    codes = day_codes(events)
    numbers, firsts = number_keys(codes)
    by_code = np.argsort(codes[firsts])
    ranks = np.empty_like(by_code)
    ranks[by_code] = np.arange(len(by_code))
    times = events["time_ms"] - split_codes(codes)[1] * DAY_MS + _ZONE_MS_MAX
    keys = (ranks[numbers] << _TIME_BITS | times) << _KIND_BITS | events["kind"]
    order = np.argsort(keys)
    keys = keys[order]
    # Counts of one instant are the only events whose order matters among themselves.
    places = np.flatnonzero(keys & (1 << _KIND_BITS) - 1 == COUNT)
    counts = order[places]
    content = events["quantity"][counts] << 24 | events["marks"][counts] << 20
    content |= events["barcode"][counts] & 0xFFFFF
    order[places] = counts[np.lexsort((content, keys[places]))]

    day_numbers = keys >> _TIME_BITS + _KIND_BITS
    is_kept, excess = _first_arrivals(events, order, run_bounds(day_numbers))
    bounds = run_bounds(day_numbers[is_kept])
    repeats = len(events) - int(bounds[-1]) - excess
    return picked(events, order[is_kept]), bounds, codes[firsts][by_code], repeats, excess


@compiled
def _first_arrivals(events: Rows, order: Integers, bounds: Integers) -> tuple[Flags, int]:
    """Of a day's events with one id, the first to have come stays."""
    is_kept = np.ones(len(order), np.bool_)
    keys = np.empty(len(order), np.int64)
    for place in range(len(order)):
        event = events[order[place]]
        if event.identity:
            keys[place] = event.identity
        elif PURCHASE <= event.kind <= COUNT:
            keys[place] = ~place
        else:
            keys[place] = mixed(event.time_ms << _KIND_BITS | event.kind)
    excess = 0
    for day in range(len(bounds) - 1):
        start = bounds[day]
        numbers, holders = number_keys(keys[start : bounds[day + 1]])
        for offset in range(len(numbers)):
            holder = holders[numbers[offset]]
            if numbers[offset] >= DAY_EVENTS_MAX:
                is_kept[start + offset] = False
                excess += 1
            elif order[start + offset] < order[start + holder]:
                is_kept[start + holder] = False
                holders[numbers[offset]] = offset
            elif offset != holder:
                is_kept[start + offset] = False
    return is_kept, excess


def _sum_up(
    events: Rows, bounds: Integers, codes: Integers, opening: Rows, policy: Policy
) -> tuple[Rows, Rows, Rows]:
    days = np.zeros(len(codes), DAY)
    days["terminal"], days["day"] = split_codes(codes)
    goods, opening["product"], product_keys = policy.catalogue.appraise(events, opening["product"])
    midnights_ms = policy.calendar.midnights_ms
    sum_presence(events, bounds, midnights_ms(days["day"]), midnights_ms(days["day"] + 1), days)
    sum_trade(events, goods, bounds, days)
    slot_counts = np.zeros((len(days), HALF_HOURS), np.int64)
    lag_counts = np.zeros((len(days), LAG_BINS), np.int64)
    sum_receipts(events, goods, bounds, days, slot_counts, lag_counts)
    put_bytes(days, RECEIPT_SLOTS, slot_counts)
    put_bytes(days, LAG_COUNTS, lag_counts)
    flat_books, flat_sold = keep_books(events, goods, bounds, days, opening, len(product_keys))
    books, sold = flat_books.view(BOOK), flat_sold.view(SOLD)
    books["product"], sold["product"] = (
        product_keys[books["product"]],
        product_keys[sold["product"]],
    )
    return days, books, sold
