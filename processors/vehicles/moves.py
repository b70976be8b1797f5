"""Which place leads as the stays go by, and which changes of lead were moves."""

import numpy as np

from processors.compiled import compiled, kernel
from processors.vehicles.local_time import Offsets, local_seconds
from processors.vehicles.places import NOWHERE, Labels, Weights
from processors.vehicles.records import DAY, Rows

# A home of this many days gives way only to a place of MOVE_DAYS that leads it by the margin.
SETTLED_DAYS = 7
MOVE_DAYS = 10
MOVE_MARGIN = 1.05
FORMER_SHARE_MIN = 0.42
# In a move, each home has at most this share of the other's time on the wrong side of the date.
OVERLAP_MAX = 0.4


@compiled
def follow_lead(
    stays: Rows, places: Labels, place_count: int, evidence: Weights, offsets: Offsets
) -> tuple[int, Labels, Labels]:
    """The place that leads at the end, each place's days, and the settled homes that lost the
    lead, as rows of old place, new place and the stay at which it happened."""
    scores = np.zeros(place_count)
    days = np.zeros(place_count, np.int64)
    last_day = np.zeros(place_count, np.int64)
    changes = np.empty((len(stays), 3), np.int64)
    leader, change_count = NOWHERE, 0
    for index in range(len(stays)):
        place = places[index]
        if place == NOWHERE:
            continue
        scores[place] += evidence[index]
        start_s = local_seconds(stays[index].start, offsets)
        end_day = (start_s + stays[index].end - stays[index].start) // DAY
        days[place] += max(end_day - max(start_s // DAY - 1, last_day[place]), 0)
        last_day[place] = max(last_day[place], end_day)
        if leader == NOWHERE or days[leader] < SETTLED_DAYS:
            if leader == NOWHERE or scores[place] > scores[leader]:
                leader = place
        elif days[place] >= MOVE_DAYS and scores[place] > MOVE_MARGIN * scores[leader]:
            if days[leader] >= MOVE_DAYS:
                changes[change_count, 0], changes[change_count, 1] = leader, place
                changes[change_count, 2] = index
                change_count += 1
            leader = place
    return leader, days, changes[:change_count]


@kernel
def first_stay_after_move(
    stays: Rows, places: Labels, old: int, new: int, first: int, last: int
) -> int:
    """The stay from `first` to `last` that best parts the old home's time from the new one's.

    NOWHERE if the two were used side by side, as a home and a night job are, or if the old place
    was no home.
    """
    best, best_lead = NOWHERE, 0.0
    old_total = new_total = total = old_before = new_before = all_before = 0.0
    for index in range(first, last + 1):
        if places[index] == old:
            old_total += stays[index].home_weight
        elif places[index] == new:
            if old_total - new_total > best_lead:
                best, best_lead = index, old_total - new_total
                old_before, new_before, all_before = old_total, new_total, total
            new_total += stays[index].home_weight
        total += stays[index].home_weight
    if new_before > OVERLAP_MAX * old_before or old_before < FORMER_SHARE_MIN * all_before:
        return NOWHERE
    return best if old_total - old_before <= OVERLAP_MAX * (new_total - new_before) else NOWHERE
