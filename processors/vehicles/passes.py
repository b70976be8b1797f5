"""The compiled passes over a batch of fixes and over the vehicles that it changed.

Vehicle number n is row n of `vehicles`, and owns the n-th array of `marks` and of `stays`.
"""

import numpy as np
from numba import typed
from numpy.typing import NDArray

from processors.compiled import compiled
from processors.vehicles.cleaning import Outcome, advance_clock, fill_mark, is_refuted, screen
from processors.vehicles.earth import metres_apart
from processors.vehicles.home import assess
from processors.vehicles.local_time import Offsets
from processors.vehicles.records import (
    FOREVER,
    MARK,
    NEVER,
    RESOLVED,
    STAY,
    TICK_ZERO,
    Record,
    Rows,
    Rules,
)
from processors.vehicles.stays import (
    trusted_count,
    with_room,
)
from processors.vehicles.timeline import add_mark, extend_trip, remove_marks
from processors.vehicles.window import settle
from processors.wire.envelope import Command

Numbers = NDArray[np.int64]
Arrays = list[Rows]  # A numba typed list.

SKIPPED = -1
# A long batch of one vehicle is settled as it goes, so that the window bounds its memory.
UNSETTLED_MARKS_MAX = 512
# Under half of the 50 m within which two runs agree, since each may lag by this much.
HOME_SHIFT_M = 20.0
WORK_SHIFT_M = 100.0
CONFIDENCE_SHIFT = 0.1


@compiled
def no_arrays() -> tuple[Arrays, Arrays]:
    """Built here because a typed list made in Python compiles its methods on every start."""
    marks, stays = typed.List([np.empty(0, MARK)]), typed.List([np.empty(0, STAY)])
    marks.pop()
    stays.pop()
    return marks, stays


@compiled
def give_marks(marks: Arrays, stays: Arrays, numbers: Numbers, given: Rows, ends: Numbers) -> None:
    """Replace what these vehicles hold by their runs of `given`. New numbers come in order."""
    start = 0
    for slot in range(len(numbers)):
        own, no_stays = given[start : ends[slot]].copy(), np.empty(0, STAY)
        if numbers[slot] == len(marks):
            marks.append(own)
            stays.append(no_stays)
        else:
            marks[numbers[slot]], stays[numbers[slot]] = own, no_stays
        start = ends[slot]


@compiled
def take_fixes(
    vehicles: Rows,
    marks: Arrays,
    stays: Arrays,
    numbers: Numbers,
    fixes: Rows,
    ends_s: Numbers,
    now_s: int,
    is_stream: bool,
    rules: Rules,
    offsets: Offsets,
) -> NDArray[np.uint8]:
    """Each fix's Outcome. With `ends_s`, the fixes are the starts of stated stays."""
    outcomes = np.zeros(len(fixes), np.uint8)
    scratch = np.empty(1, MARK)
    stated = len(ends_s) > 0
    for index in range(len(fixes)):
        number = numbers[index]
        if number == SKIPPED:
            continue
        fix, vehicle, mark = fixes[index], vehicles[number], scratch[0]
        if vehicle.counts_from == FOREVER or (
            vehicle.counts_from != NEVER and fix.time - TICK_ZERO < vehicle.counts_from
        ):
            outcomes[index] = Outcome.NO_CONSENT
            continue
        vehicle.received, vehicle.unsaved = now_s - TICK_ZERO, True
        end_s = ends_s[index] if stated else fix.time
        outcome = screen(fix, end_s, now_s)
        if outcome != Outcome.KEPT:
            outcomes[index] = outcome
            continue
        fill_mark(mark, fix, end_s, stated)
        if is_stream and mark.start < vehicle.clock - rules.late_s:
            outcomes[index] = Outcome.TOO_LATE
            continue

        own, count, tick = marks[number], vehicle.mark_count, mark.start
        if stated or not (count and extend_trip(vehicle, own[count - 1], mark, rules)):
            is_live = is_stream and fix.command != Command.REISSUE
            if count and is_live and is_refuted(vehicle, own[count - 1], tick):
                remove_marks(vehicle, own, count - 1, count)
                outcomes[index] = Outcome.IMPOSSIBLE_CLOCK
            if vehicle.mark_count == len(own):
                marks[number] = own = with_room(own, len(own))
            outcome = add_mark(vehicle, own, mark, rules)
            if outcome != Outcome.KEPT:
                outcomes[index] = outcome
            if vehicle.mark_count > vehicle.settled_count + UNSETTLED_MARKS_MAX:
                stays[number] = settle(vehicle, own, stays[number], rules, offsets)
        advance_clock(vehicle, tick, rules)
    return outcomes


@compiled
def assess_vehicles(
    vehicles: Rows,
    marks: Arrays,
    stays: Arrays,
    numbers: Numbers,
    found: Rows,
    all_are_news: bool,
    rules: Rules,
    offsets: Offsets,
) -> NDArray[np.bool_]:
    """Choose again where the stays changed. Says which rows of `found` are worth publishing."""
    is_news = np.zeros(len(numbers), np.bool_)
    for slot in range(len(numbers)):
        number = numbers[slot]
        vehicle, own = vehicles[number], marks[number]
        stays[number] = settled = settle(vehicle, own, stays[number], rules, offsets)
        if all_are_news or vehicle.unassessed:
            vehicle.unassessed = False
            assess(settled[: vehicle.stay_count], found[slot], rules, offsets)
            count = trusted_count(vehicle, own, rules)
            found[slot].as_of = own[count - 1].end if count else vehicle.received
            is_news[slot] = all_are_news or _matters(vehicle.published, found[slot].verdict)
    return is_news


@compiled
def _matters(old: Record, new: Record) -> bool:
    if old.status != new.status or new.status != RESOLVED:
        return bool(old.status != new.status)
    home_m = metres_apart(
        old.home_latitude, old.home_longitude, new.home_latitude, new.home_longitude
    )
    work_m = metres_apart(
        old.work_latitude, old.work_longitude, new.work_latitude, new.work_longitude
    )
    return bool(
        home_m >= HOME_SHIFT_M
        or work_m >= WORK_SHIFT_M
        or old.move_count != new.move_count
        or abs(old.confidence - new.confidence) >= CONFIDENCE_SHIFT
    )


@compiled
def gather_marks(
    vehicles: Rows, marks: Arrays, numbers: Numbers, history: bool
) -> tuple[Rows, Numbers]:
    """These vehicles' histories, or their tails, back to back, and where each ends."""
    ends = np.empty(len(numbers), np.int64)
    total = 0
    for slot in range(len(numbers)):
        vehicle = vehicles[numbers[slot]]
        total += vehicle.history_count if history else vehicle.mark_count - vehicle.history_count
        ends[slot] = total
    gathered = np.empty(total, MARK)
    at = 0
    for slot in range(len(numbers)):
        own = marks[numbers[slot]]
        first = (0 if history else vehicles[numbers[slot]].history_count) - at
        for index in range(at, ends[slot]):
            gathered[index] = own[first + index]
        at = ends[slot]
    return gathered, ends


@compiled
def copy_of_stays(stays: Arrays, number: int, count: int) -> Rows:
    return stays[number][:count].copy()
