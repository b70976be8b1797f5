"""Stays, derived from the marks, and the window that bounds both."""

import numpy as np

from processors.compiled import compiled
from processors.vehicles.dbscan import insert_point, remove_point
from processors.vehicles.earth import metres_between, squared_cm, to_space
from processors.vehicles.links import (
    PARKED_SILENCE_MAX_S,
    SAME_SPOT_M,
    is_parked_silence,
    is_unbroken,
    is_unexplained,
)
from processors.vehicles.local_time import (
    HOME,
    WORK,
    Offsets,
    is_bedtime,
    local_seconds,
    weighted_hours,
)
from processors.vehicles.records import (
    DAY,
    DRIVEN,
    FOREVER,
    HOUR,
    MINUTE,
    MOVING,
    NEVER,
    PARKED,
    RUNNING,
    STATED,
    STAY,
    Record,
    Rows,
    Rules,
)
from processors.vehicles.timeline import count_until, remove_marks

# The length of a stay whose end was not seen, the open one above all.
OPEN_STAY_S = 8 * HOUR
# The length of a lone fix between silences, as a phone or a sparse export gives.
# At bedtime it stands for the night instead.
SIGHTING_S = 15 * MINUTE
# Where a vehicle turns up after an unexplained silence, it has probably been for a while.
LEAD_MAX_S = 2 * HOUR
# A fortnight at the airport is one stay, not fourteen nights of evidence.
COUNTED_MAX_S = 4 * DAY
# No shift lasts longer, so each further hour is extra evidence. It tells a night job from home.
SHIFT_MAX_S = 14 * HOUR
LONG_REST_FACTOR = 2.0
# The open stay's mean shifts with every fix; less than this is not worth clustering again.
SHIFT_IGNORED_CM = 500.0
# The ends of a longer unexplained silence are kept, for an export loaded out of turn to fill.
FORGOTTEN_SILENCE_S = 3 * HOUR
COMPLETE_SHARE = 0.6
STAYS_MAX = 2048
MARKS_MAX = 4 * STAYS_MAX


@compiled
def trusted_count(vehicle: Record, marks: Rows, rules: Rules) -> int:
    """How many marks there are before any far jump that the clock has not confirmed."""
    if vehicle.clock == NEVER:
        return int(vehicle.mark_count)
    return count_until(marks, vehicle.mark_count, vehicle.clock + rules.late_s)


@compiled
def is_complete(stays: Rows, observed_s: float) -> bool:
    """Whether the record has so few holes that what it does not show did not happen."""
    return bool(observed_s >= COMPLETE_SHARE * (stays[-1].end - stays[0].start))


@compiled
def _follow_stop(marks: Rows, count: int, first: int, rules: Rules) -> tuple[int, int, int]:
    """The last mark of the stop that begins at `first`, the mark where most of its time was
    spent, and until when the car is known to have stood."""
    main, main_s = first, -1
    for last in range(first, count):
        until = marks[last].end
        goes_on = False
        if last + 1 < count:
            after = marks[last + 1]
            goes_on = after.start - until < rules.min_stay_s
            if is_parked_silence(marks[last], after, rules):
                until, goes_on = after.start - 1, True
        if until - marks[last].start > main_s:
            main, main_s = last, until - marks[last].start
        if not goes_on or metres_between(marks[main], marks[last + 1]) > SAME_SPOT_M:
            break
    return last, main, until


@compiled
def _credited_end(
    marks: Rows, count: int, first: int, last: int, until: int, rules: Rules, offsets: Offsets
) -> int:
    """When the stop is taken to have ended, or NEVER if it is no stay."""
    head, tail = marks[first], marks[last]
    is_open = last + 1 == count
    is_stay = until - head.start >= rules.min_stay_s or tail.flags & STATED != 0
    if tail.flags & (STATED | MOVING) or not (
        is_open or is_unexplained(tail, marks[last + 1], rules)
    ):
        return until if is_stay else NEVER

    after_s = FOREVER if is_open else marks[last + 1].start - until
    before_s = head.start - marks[first - 1].end if first else FOREVER
    stood = is_stay or (until > head.start and not tail.flags & RUNNING)
    if not is_stay and count > 1 and min(before_s, after_s) > PARKED_SILENCE_MAX_S:
        return NEVER  # So far from all else, it has a wrong date.
    if tail.flags & PARKED or (is_open and stood):
        credit_s = OPEN_STAY_S
    elif is_stay or not (first and is_unbroken(marks[first - 1], head, rules)):
        credit_s = OPEN_STAY_S if is_bedtime(local_seconds(until, offsets)) else SIGHTING_S
    else:
        return NEVER
    if is_open:
        until -= (until - head.start) % HOUR  # Or every frame of a charge would change the stay.
    return int(max(until, min(head.start + credit_s, until + after_s // 2)))


@compiled
def _weigh(stay: Record, marks: Rows, first: int, rules: Rules, offsets: Offsets) -> None:
    lead_s, driven_s = LEAD_MAX_S, 0
    if first:
        before, head = marks[first - 1], marks[first]
        gap_s = head.start - before.end
        lead_s = min(gap_s // 2, LEAD_MAX_S) if is_unexplained(before, head, rules) else 0
        driven_s = min(gap_s, DAY) if is_unbroken(before, head, rules) else 0
    counted_s = lead_s + max(min(stay.end - stay.start, COUNTED_MAX_S), rules.min_stay_s)
    local_start_s = local_seconds(stay.start, offsets) - lead_s
    stay.home_weight = weighted_hours(local_start_s, counted_s, HOME)
    stay.home_weight += LONG_REST_FACTOR * max(counted_s - lead_s - SHIFT_MAX_S, 0) / HOUR
    stay.work_weight = weighted_hours(local_start_s + lead_s, counted_s - lead_s, WORK)
    stay.observed_s = counted_s - lead_s + driven_s
    stay.fade = 0.5 ** (stay.observed_s / rules.half_life_s)


@compiled
def _remove_stay(vehicle: Record, stays: Rows, at: int, rules: Rules) -> None:
    remove_point(stays, vehicle.stay_count, at, rules)
    vehicle.stay_count -= 1
    vehicle.unassessed = True


@compiled
def revise_stays(vehicle: Record, marks: Rows, stays: Rows, rules: Rules, offsets: Offsets) -> Rows:
    """Derive the stays again from the first changed mark on, and cluster those that differ.

    Returns `stays`, or a larger array in its place.
    """
    count = trusted_count(vehicle, marks, rules)
    at = first = 0
    unchanged = min(vehicle.changed_from, count)
    if unchanged:
        at = max(count_until(stays, vehicle.stay_count, marks[unchanged - 1].start) - 1, 0)
        if at:
            first = count_until(marks, count, stays[at].start) - 1

    scratch = np.empty(1, STAY)
    while first < count:
        stay = scratch[0]  # Inside the loop: a record does not keep its array alive.
        last, main, until = _follow_stop(marks, count, first, rules)
        stay.start = marks[first].start
        stay.end = _credited_end(marks, count, first, last, until, rules, offsets)
        if stay.end != NEVER:
            stay.x, stay.y, stay.z = to_space(marks[main].latitude, marks[main].longitude)
            _weigh(stay, marks, first, rules, offsets)
            while at < vehicle.stay_count and stays[at].start < stay.start:
                _remove_stay(vehicle, stays, at, rules)
            is_known = at < vehicle.stay_count and stays[at].start == stay.start
            if not (is_known and _update(vehicle, stays[at], stay, last + 1 == count)):
                if is_known:
                    _remove_stay(vehicle, stays, at, rules)
                stays = with_room(stays, vehicle.stay_count)
                insert_point(stays, vehicle.stay_count, at, stay, rules)
                vehicle.stay_count += 1
                vehicle.unassessed = True
            at += 1
        first = last + 1
    while at < vehicle.stay_count:
        _remove_stay(vehicle, stays, vehicle.stay_count - 1, rules)

    vehicle.history_unsaved |= vehicle.changed_from < vehicle.history_count
    vehicle.changed_from = count if count < vehicle.mark_count else FOREVER
    vehicle.settled_count = vehicle.mark_count
    return stays


@compiled
def _update(vehicle: Record, known: Record, stay: Record, is_open: bool) -> bool:
    """Bring a stay's times up to date, unless it has moved."""
    shift_cm = SHIFT_IGNORED_CM if is_open else 0.0
    if squared_cm(known, float(stay.x), float(stay.y), float(stay.z)) > shift_cm * shift_cm:
        return False
    if known.end != stay.end or known.home_weight != stay.home_weight:
        vehicle.unassessed = True
    known.end, known.observed_s, known.fade = stay.end, stay.observed_s, stay.fade
    known.home_weight, known.work_weight = stay.home_weight, stay.work_weight
    return True


@compiled
def with_room(rows: Rows, count: int) -> Rows:
    """`rows`, or a larger copy if there is no room for one more."""
    if count < len(rows):
        return rows
    larger = np.empty(count + count // 4 + 8, rows.dtype)
    for index in range(count):
        larger[index] = rows[index]
    return larger


@compiled
def expire(vehicle: Record, marks: Rows, stays: Rows, rules: Rules) -> None:
    """Forget the marks before the window. The stays must be up to date, and are not after."""
    oldest, observed_s = vehicle.stay_count, 0
    while oldest and observed_s < rules.window_s and vehicle.stay_count - oldest < STAYS_MAX:
        oldest -= 1
        observed_s += stays[oldest].observed_s
    expired = count_until(marks, vehicle.mark_count, stays[oldest].start - 1) if oldest else 0
    expired = max(expired, vehicle.mark_count - MARKS_MAX)
    if expired:
        remove_marks(vehicle, marks, 0, expired)
        marks[0].flags &= ~DRIVEN


@compiled
def seal(vehicle: Record, marks: Rows, rules: Rules, offsets: Offsets) -> None:
    """Past the reach of late frames, keep one mark for each stay and none for trips."""
    count = vehicle.mark_count
    first = kept = 0
    while first < count:
        last, main, until = _follow_stop(marks, count, first, rules)
        if last + 1 == count or marks[last + 1].start >= vehicle.clock - rules.late_s:
            break
        head, tail, after = marks[first], marks[last], marks[last + 1]
        is_kept = (
            _credited_end(marks, count, first, last, until, rules, offsets) != NEVER
            or not kept
            or _is_long_silence(marks[kept - 1], head, rules)
            or _is_long_silence(tail, after, rules)
        )
        if first != last or until != tail.end or not is_kept:
            vehicle.changed_from = min(vehicle.changed_from, kept)
        if is_kept:
            flags = head.flags & DRIVEN | tail.flags & ~DRIVEN
            start, latitude, longitude = head.start, marks[main].latitude, marks[main].longitude
            sealed = marks[kept]
            sealed.odometer_hm, sealed.start, sealed.end = tail.odometer_hm, start, until
            sealed.latitude, sealed.longitude, sealed.flags = latitude, longitude, flags
            kept += 1
        else:
            after.flags |= DRIVEN
        first = last + 1
    if kept < first:
        remove_marks(vehicle, marks, kept, first)


@compiled
def _is_long_silence(before: Record, after: Record, rules: Rules) -> bool:
    return after.start - before.end > FORGOTTEN_SILENCE_S and not is_unbroken(before, after, rules)
