"""Work: the place, other than a home, with the most weekday daytime."""

import math

import numpy as np

from processors.compiled import compiled
from processors.vehicles.places import NOWHERE, Labels
from processors.vehicles.records import HOUR, Rows
from processors.vehicles.stays import is_complete

DAYS_MIN = 3
# Far less than another place has, at whatever hours, is an errand beside a night job.
SHARE_OF_LONGEST_MIN = 0.1
# A place that once led for home was a home, unless this much of its time is weekday daytime.
DAYTIME_SHARE_MIN = 0.5
# In a record with few holes, shorter or rarer stays than these are a charger or a habit.
STAY_MIN_S = 2.5 * HOUR
SHARE_MIN = 0.04


@compiled
def find_work(
    stays: Rows, places: Labels, days: Labels, home: int, former_homes: Labels, observed_s: float
) -> int:
    """NOWHERE if there is none. `days` counts the days on which each place was visited."""
    evidence, daytime = np.zeros(len(days)), np.zeros(len(days))
    seconds, visits = np.zeros(len(days)), np.zeros(len(days))
    recency = 1.0
    for index in range(len(stays) - 1, -1, -1):
        stay, place = stays[index], places[index]
        if place != NOWHERE:
            evidence[place] += stay.work_weight * recency
            daytime[place] += stay.work_weight * HOUR
            seconds[place] += max(stay.end - stay.start, stay.work_weight * HOUR)
            visits[place] += 1
        # There is less of this evidence than of the home's, so it fades eight times more slowly.
        recency *= math.sqrt(math.sqrt(math.sqrt(stay.fade)))

    is_candidate = np.empty(len(days), np.bool_)
    for place in range(len(days)):
        is_candidate[place] = place != home and days[place] >= DAYS_MIN
    for place in former_homes:
        is_candidate[place] &= daytime[place] >= DAYTIME_SHARE_MIN * seconds[place]
    longest_s = 0.0
    for place in range(len(days)):
        longest_s = max(longest_s, seconds[place] * is_candidate[place])

    work, best = NOWHERE, 0.0
    for place in range(len(days)):
        needed_s = SHARE_OF_LONGEST_MIN * longest_s
        if is_complete(stays, observed_s):
            needed_s = max(needed_s, STAY_MIN_S * visits[place], SHARE_MIN * observed_s)
        if is_candidate[place] and seconds[place] >= needed_s:
            # A relative's house has daytime too, but among many other hours.
            score = evidence[place] * math.sqrt(daytime[place] / seconds[place])
            if score > best:
                work, best = place, score
    return work
