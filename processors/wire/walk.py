"""Steps over information units in compiled code, by plans derived from their layouts."""

import numpy as np

from processors.compiled import kernel
from processors.wire.layouts import POSITION, SIGNATURE, UNITS, VEHICLE, VENDOR_FIRST, VENDOR_LAST
from processors.wire.parts import Layout, Opaque, Repeat, first_sentinel, fixed_size
from processors.wire.words import Bytes, u8, u16

# A run is some fixed bytes ending in a count, then that many items of one size.
_RUN = np.dtype([("head", "i4"), ("count_bytes", "i4"), ("item", "i4"), ("count_limit", "i4")])
_RUNS_MAX = 5
# A unit is its runs, once or (if it has records) as often as its first byte says.
_PLAN = np.dtype([("has_records", "u1"), ("runs", "u1")])
_U8_SENTINEL = first_sentinel(1)


def _runs_of(layout: Layout) -> list[tuple[int, int, int, int]]:
    runs, head = [], 0
    for part in layout:
        head += part.width
        if isinstance(part, Opaque):
            runs.append((head, part.width, 1, 1 << 8 * part.width))
            head = 0
        elif isinstance(part, Repeat):
            item = fixed_size(part.item)
            assert item is not None, "only a whole unit can be a list of variable records"
            runs.append((head, part.width, item, first_sentinel(part.width)))
            head = 0
    return [*runs, (head, 0, 0, 0)] if head else runs


_PLANS = np.zeros((len(UNITS), 256), _PLAN)
_RUNS = np.zeros((len(UNITS), 256, _RUNS_MAX), _RUN)


def _plan_units() -> None:
    for edition, units in enumerate(UNITS.values()):
        for number, (_, layout) in units.items():
            first, has_records = layout[0], False
            if isinstance(first, Repeat) and isinstance(first.item, tuple):
                has_records = fixed_size(first.item) is None
                layout = first.item if has_records else layout
            runs = _runs_of(layout)
            _PLANS[edition, number] = has_records, len(runs)
            _RUNS[edition, number, : len(runs)] = runs


_plan_units()


@kernel
def _unit_end(buffer: Bytes, edition: int, at: int, end: int) -> int:
    """Where the unit whose id is at `at` ends. Past `end` if it is unknown or overruns."""
    number = u8(buffer, at)
    plan = _PLANS[edition, number]
    at += 1
    if plan["runs"] == 0 or at >= end:
        return end + 1
    records = 1
    if plan["has_records"]:
        records = u8(buffer, at) if u8(buffer, at) < _U8_SENTINEL else 0
        at += 1
    for _ in range(records):
        for index in range(plan["runs"]):
            run = _RUNS[edition, number, index]
            at += int(run["head"])
            if at > end:
                return at
            if run["count_bytes"]:
                count = u8(buffer, at - 1) if run["count_bytes"] == 1 else u16(buffer, at - 2)
                if count < run["count_limit"]:
                    at += count * int(run["item"])
    return at


@kernel
def find_units(buffer: Bytes, edition: int, at: int, end: int) -> tuple[int, int]:
    """Where the bodies of the first vehicle and position units start, or 0.

    `edition` is 0 for 2016 and 1 for 2025. Vendor units often have a wrong length, so a unit after
    one counts only if the walk ends on the last byte.
    """
    vehicle = position = 0
    first_vendor = end
    while at < end:
        number = u8(buffer, at)
        following = _unit_end(buffer, edition, at, end)
        if following > end:
            break
        if number == VEHICLE and not vehicle:
            vehicle = at + 1
        elif number == POSITION and not position:
            position = at + 1
        elif VENDOR_FIRST <= number <= VENDOR_LAST:
            first_vendor = min(first_vendor, at)
        at = following
        if number == SIGNATURE or (vehicle and position and first_vendor == end):
            break
    if at == end:
        return vehicle, position
    return vehicle if vehicle < first_vendor else 0, position if position < first_vendor else 0
