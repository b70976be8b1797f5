"""The window that bounds what is held on a vehicle."""

from processors.compiled import compiled, kernel
from processors.vehicles.links import (
    is_unbroken,
)
from processors.vehicles.local_time import (
    Offsets,
)
from processors.vehicles.records import (
    DAY,
    DRIVEN,
    FOREVER,
    HOUR,
    NEVER,
    Record,
    Rows,
    Rules,
)
from processors.vehicles.stays import remove_stay, revise_stays, stay_before
from processors.vehicles.stops import credited_end, follow_stop
from processors.vehicles.timeline import count_until, remove_marks

# The ends of a longer unexplained silence are kept, for an export loaded out of turn to fill.
FORGOTTEN_SILENCE_S = 3 * HOUR
STAYS_MAX = 2048
MARKS_MAX = 4 * STAYS_MAX
# Over the limits by this much, a vehicle is trimmed without waiting for its next day.
SLACK = 64


@compiled
def settle(vehicle: Record, marks: Rows, stays: Rows, rules: Rules, offsets: Offsets) -> Rows:
    """Bring the stays up to date and, about once a day, trim the marks."""
    changed = vehicle.changed_from
    if changed == FOREVER:
        return stays
    changed_at = marks[changed].end if changed < vehicle.mark_count else FOREVER
    stays = revise_stays(vehicle, marks, stays, rules, offsets)
    is_full = vehicle.stay_count > STAYS_MAX + SLACK or vehicle.mark_count > MARKS_MAX + SLACK
    is_old = changed_at < vehicle.clock - rules.late_s
    if is_old or is_full or vehicle.clock - vehicle.tidied >= DAY:
        sealed_until = min(changed_at, vehicle.tidied - rules.late_s) - 1
        vehicle.tidied = vehicle.clock
        seal(vehicle, marks, stay_before(vehicle, marks, stays, sealed_until)[1], rules, offsets)
        stays = revise_stays(vehicle, marks, stays, rules, offsets)
        expire(vehicle, marks, stays, rules)
        if vehicle.changed_from == 0:
            stays = revise_stays(vehicle, marks, stays, rules, offsets)
        vehicle.settled_count = vehicle.mark_count
    return stays


@compiled
def expire(vehicle: Record, marks: Rows, stays: Rows, rules: Rules) -> None:
    """Forget the marks and stays before the window."""
    oldest, observed_s = vehicle.stay_count, 0
    while oldest and observed_s < rules.window_s and vehicle.stay_count - oldest < STAYS_MAX:
        oldest -= 1
        observed_s += stays[oldest].observed_s
    if oldest:
        expired = count_until(marks, vehicle.mark_count, stays[oldest].start - 1)
        changed_from = vehicle.changed_from
        remove_marks(vehicle, marks, 0, expired)
        for _ in range(oldest):
            remove_stay(vehicle, stays, 0, rules)
        # The stays that are left need not be derived again.
        vehicle.changed_from = FOREVER if changed_from == FOREVER else changed_from - expired
        vehicle.unsaved_from = 0
    if vehicle.mark_count > MARKS_MAX:
        remove_marks(vehicle, marks, 0, vehicle.mark_count - MARKS_MAX)


@kernel
def seal(vehicle: Record, marks: Rows, first: int, rules: Rules, offsets: Offsets) -> None:
    """Past the reach of late frames, keep one mark for each stay and none for trips."""
    count = vehicle.mark_count
    kept = first
    while first < count:
        last, main, until = follow_stop(marks, count, first, rules)
        if last + 1 == count or marks[last + 1].start >= vehicle.clock - rules.late_s:
            break
        head, tail, after = marks[first], marks[last], marks[last + 1]
        is_kept = (
            credited_end(marks, count, first, last, until, rules, offsets) != NEVER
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
