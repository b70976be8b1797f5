"""A vehicle's marks in time order: where it stood and where its trips began and ended.

Each fix goes in at its own time, however late it comes, and whatever then says nothing new is
taken out again. So the order of arrival does not matter, and the track is never held. A silence
always stays a gap between two marks, for late fixes to fall into.
"""

from processors.compiled import compiled, kernel
from processors.vehicles.cleaning import Outcome, is_reachable, judge_detour
from processors.vehicles.earth import metres_between
from processors.vehicles.links import SAME_SPOT_M, is_unbroken
from processors.vehicles.records import (
    DRIVEN,
    MICRO,
    MOVING,
    NEVER,
    NO_ODOMETER,
    STATED,
    Record,
    Rows,
    Rules,
)


@kernel
def count_until(rows: Rows, count: int, tick: int) -> int:
    """How many of the first `count` marks or stays start at or before `tick`."""
    low, high = 0, count
    if count and rows[count - 1].start <= tick:
        return count
    while low < high:
        middle = (low + high) // 2
        if rows[middle].start <= tick:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def remove_marks(vehicle: Record, marks: Rows, first: int, stop: int) -> None:
    for index in range(stop, vehicle.mark_count):
        marks[index - (stop - first)] = marks[index]
    vehicle.mark_count -= stop - first
    vehicle.changed_from = min(vehicle.changed_from, first)


@compiled
def _overwrite(mark: Record, fix: Record) -> None:
    mark.start, mark.end, mark.flags = fix.start, fix.end, fix.flags
    mark.latitude, mark.longitude, mark.odometer_hm = fix.latitude, fix.longitude, fix.odometer_hm


@compiled
def extend_trip(vehicle: Record, last: Record, fix: Record, rules: Rules) -> bool:
    """The commonest case of `add_mark`, a car in mid-trip, without moving anything."""
    if not (
        last.flags & DRIVEN
        and last.start == last.end
        and (last.flags | fix.flags) & MOVING
        and 0 < fix.start - last.end < rules.min_stay_s
        and is_reachable(last, fix)
    ):
        return False
    _overwrite(last, fix)
    last.flags |= DRIVEN
    vehicle.changed_from = min(vehicle.changed_from, vehicle.mark_count - 1)
    return True


@kernel
def add_mark(vehicle: Record, marks: Rows, fix: Record, rules: Rules) -> Outcome:
    """Returns why this fix, or one that it showed to be wrong, was dropped.

    `marks` must have room for one more.
    """
    at = count_until(marks, vehicle.mark_count, fix.start)
    has_next = at < vehicle.mark_count
    if has_next and marks[at].flags & DRIVEN:
        return Outcome.REPEAT
    if at and fix.end <= marks[at - 1].end:
        return Outcome.REPEAT

    outcome = Outcome.KEPT
    if fix.flags & STATED:
        if at:
            fix.start = max(fix.start, marks[at - 1].end + 1)
        if has_next:
            fix.end = min(fix.end, marks[at].start - 1)
        if fix.end < fix.start:
            return Outcome.REPEAT
    elif at:
        before = marks[at - 1]
        if not is_reachable(before, fix):
            if not _confirms_suspect(vehicle, before, fix, rules):
                return Outcome.DRIFT
            # Two fixes agree against the one before them. If that one stands alone, it was wrong.
            if before.start == before.end and not before.flags & DRIVEN:
                remove_marks(vehicle, marks, at - 1, at)
                at -= 1
        elif has_next:
            verdict = judge_detour(before, fix, marks[at], rules)
            # If a second fix agrees, it is the mark after them that is wrong.
            if verdict != Outcome.KEPT and not _confirms_suspect(vehicle, before, fix, rules):
                return verdict
        elif at > 1:
            outcome = judge_detour(marks[at - 2], before, fix, rules)
            if outcome != Outcome.KEPT:
                remove_marks(vehicle, marks, at - 1, at)
                at -= 1

    for index in range(vehicle.mark_count, at, -1):
        marks[index] = marks[index - 1]
    marks[at] = fix
    vehicle.mark_count += 1
    vehicle.changed_from = min(vehicle.changed_from, at)
    if not fix.flags & STATED:
        _simplify_around(vehicle, marks, at, rules)
    return outcome


@compiled
def _confirms_suspect(vehicle: Record, before: Record, fix: Record, rules: Rules) -> bool:
    suspect = vehicle.suspect
    is_recent = max(before.end, fix.start - rules.min_stay_s) < suspect.start < fix.start
    if is_recent and is_reachable(suspect, fix):
        suspect.start, suspect.latitude, suspect.longitude = NEVER, 0, 0
        return True
    _overwrite(suspect, fix)
    return False


@kernel
def _simplify_around(vehicle: Record, marks: Rows, at: int, rules: Rules) -> None:
    for index in (at + 1, at):
        if 0 < index < vehicle.mark_count and _absorb(marks[index - 1], marks[index], rules):
            remove_marks(vehicle, marks, index, index + 1)
            vehicle.changed_from = min(vehicle.changed_from, index - 1)
    for index in range(at + 1, at - 3, -1):
        if 0 < index < vehicle.mark_count - 1:
            mark, after = marks[index], marks[index + 1]
            # The next fix may yet show that the last was drift, and that this stop goes on.
            may_go_on = index + 2 == vehicle.mark_count and not after.flags & MOVING
            if (
                not (may_go_on and mark.end > mark.start)
                and mark.end - mark.start < rules.min_stay_s
                and not mark.flags & STATED
                and is_unbroken(marks[index - 1], mark, rules)
                and is_unbroken(mark, after, rules)
            ):
                after.flags |= DRIVEN
                remove_marks(vehicle, marks, index, index + 1)


@compiled
def _absorb(first: Record, second: Record, rules: Rules) -> bool:
    """Join two marks of one stop into the first."""
    if (
        (first.flags | second.flags) & (MOVING | STATED)
        or second.start - first.end >= rules.min_stay_s
        or metres_between(first, second) > SAME_SPOT_M
        or abs(first.longitude - second.longitude) > 180 * MICRO
    ):
        return False
    # A mean over time, in which the fix that came on the way in has no weight.
    share = (second.end - first.end) / (second.end - first.start)
    first.latitude += round(share * (second.latitude - first.latitude))
    first.longitude += round(share * (second.longitude - first.longitude))
    first.end = second.end
    first.flags = first.flags & DRIVEN | second.flags & ~DRIVEN
    if second.odometer_hm != NO_ODOMETER:
        first.odometer_hm = second.odometer_hm
    return True
