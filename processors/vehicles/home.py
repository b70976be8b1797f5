"""The rule: home is the place with the most time parked, nights and weekends counting more and
old stays less."""

import math

import numpy as np

from processors.compiled import compiled, kernel
from processors.vehicles.earth import squared_cm, to_degrees
from processors.vehicles.local_time import EVENING_HOUR, Offsets, local_seconds, nights_touched
from processors.vehicles.moves import first_stay_after_move, follow_lead
from processors.vehicles.places import (
    NOWHERE,
    Labels,
    Point,
    Weights,
    cluster_centres,
    find_places,
    members_of,
    middle_of,
    number_clusters,
)
from processors.vehicles.records import (
    DAY,
    HOUR,
    LEARNING,
    MOVES_MAX,
    NO_HOME,
    RESOLVED,
    Record,
    Rows,
    Rules,
)
from processors.vehicles.stays import is_complete
from processors.vehicles.work import find_work

EARLY_DAYS = 3
EARLY_CONFIDENCE_MAX = 0.6
# After this many observed days, a vehicle has no home if its best place has too small a share,
# unless two places hold most of the evidence between them, as in the weeks after a move.
NO_HOME_DAYS = 5
HOME_SHARE_MIN = 0.33
TWO_PLACES_SHARE = 0.58
# A sparse record may have missed the nights, so it takes more to show that there is no home.
SPARSE_SHARE_MIN = 0.15
RECENCY_NEGLIGIBLE = 1e-3


@compiled
def assess(stays: Rows, found: Record, rules: Rules, offsets: Offsets) -> None:
    """Fill a zeroed ASSESSMENT."""
    found.verdict.status = LEARNING
    if not len(stays):
        return
    if rules.by_paper:
        _assess_by_paper(stays, found, offsets)
        return

    places, place_count = find_places(stays, rules)
    evidence = np.empty(len(stays))
    recency = 1.0
    for index in range(len(stays) - 1, -1, -1):
        evidence[index] = stays[index].home_weight * recency
        recency = max(recency * stays[index].fade, 1e-200)

    home, days, changes = follow_lead(stays, places, place_count, evidence, offsets)
    if home == NOWHERE:
        return
    moved_at = _list_moves(stays, places, changes, evidence, found, offsets)
    share, rival_share = _shares(places, place_count, evidence, home, moved_at)
    members = members_of(places, home)
    centre = middle_of(stays, members, evidence)
    observed_days = _describe_home(stays, members, centre, evidence, found, offsets)

    verdict = found.verdict
    share_min = HOME_SHARE_MIN if is_complete(stays, observed_days * DAY) else SPARSE_SHARE_MIN
    is_scattered = share < share_min and share + rival_share < TWO_PLACES_SHARE
    came_at_s = local_seconds(stays[members[-1]].start, offsets) % DAY
    if is_scattered and observed_days >= NO_HOME_DAYS:
        verdict.status = NO_HOME
    elif verdict.nights or days[home] > 1 or came_at_s >= EVENING_HOUR * HOUR:
        verdict.status = RESOLVED
        share = min(share, _recent_share(stays, places, home))
        verdict.confidence = _capped(confidence(share, observed_days), observed_days)
        work = find_work(stays, places, days, home, changes[:, 0], observed_days * DAY)
        if work != NOWHERE:
            verdict.has_work, found.work_days = 1, days[work]
            position = _position_of(stays, places, work, evidence)
            verdict.work_latitude, verdict.work_longitude = position


@compiled
def confidence(share: float, observed_days: float) -> float:
    """A logistic curve; docs/residences.md says how it was fitted and how well it holds."""
    log_odds = -8.6 + 13.7 * share + 1.4 * math.log1p(min(observed_days, 30.0))
    return min(1 / (1 + math.exp(-log_odds)), 0.99)


@compiled
def _capped(confidence: float, observed_days: float) -> float:
    return confidence if observed_days >= EARLY_DAYS else min(confidence, EARLY_CONFIDENCE_MAX)


@compiled
def _assess_by_paper(stays: Rows, found: Record, offsets: Offsets) -> None:
    labels, count = number_clusters(stays)
    if not count:
        return
    ones = np.ones(len(stays))
    centres = cluster_centres(stays, labels, count, ones)
    largest = 0
    for label in range(count):
        if centres[label, 3] > centres[largest, 3]:
            largest = label
    centre = centres[largest, 0], centres[largest, 1], centres[largest, 2]
    members = members_of(labels, largest)
    observed_days = _describe_home(stays, members, centre, ones, found, offsets)
    found.verdict.status = RESOLVED
    found.verdict.confidence = _capped(len(members) / len(stays), observed_days)


@compiled
def _shares(
    places: Labels, place_count: int, evidence: Weights, home: int, first: int
) -> tuple[float, float]:
    """The home's share of the evidence since the last move, and the best other place's."""
    scores = np.zeros(place_count)
    total = rival = 0.0
    for index in range(first, len(places)):
        total += evidence[index]
        place = places[index]
        if place != NOWHERE:
            scores[place] += evidence[index]
            if place != home:
                rival = max(rival, scores[place])
    return scores[home] / total, rival / total


@kernel
def _recent_share(stays: Rows, places: Labels, home: int) -> float:
    """With evidence fading four times as fast, it falls well before a move is confirmed."""
    at_home = total = 0.0
    recency = 1.0
    for index in range(len(stays) - 1, -1, -1):
        weight = stays[index].home_weight * recency
        total += weight
        at_home += weight * (places[index] == home)
        recency *= stays[index].fade ** 4
        if recency < RECENCY_NEGLIGIBLE:
            break
    return at_home / total


@kernel
def _describe_home(
    stays: Rows, members: Labels, centre: Point, weights: Weights, found: Record, offsets: Offsets
) -> float:
    """Fills in the position, radius, nights and first day. Returns the vehicle's observed days."""
    verdict = found.verdict
    x, y, z = centre
    verdict.home_latitude, verdict.home_longitude = to_degrees(x, y, z)
    found.since_day = local_seconds(stays[members[0]].start, offsets) // DAY
    spread = total = 0.0
    last_counted = 0
    for index in members:
        stay = stays[index]
        spread += weights[index] * squared_cm(stay, x, y, z)
        total += weights[index]
        start_s = local_seconds(stay.start, offsets)
        first_night, last_night = nights_touched(start_s, start_s + stay.end - stay.start)
        nights = last_night - max(first_night - 1, last_counted)
        if nights > 0:
            if not verdict.nights:
                found.since_day = start_s // DAY
            verdict.nights += nights
            last_counted = last_night
    found.radius_m = math.sqrt(spread / total) / 100
    observed_s = 0
    for index in range(len(stays)):
        observed_s += stays[index].observed_s
    return observed_s / DAY


@compiled
def _list_moves(
    stays: Rows, places: Labels, changes: Labels, evidence: Weights, found: Record, offsets: Offsets
) -> int:
    """Fills in the latest moves. Returns the first stay after the last one, or 0."""
    moved_at = 0
    for change in range(max(len(changes) - MOVES_MAX, 0), len(changes)):
        old, new = changes[change, 0], changes[change, 1]
        last = changes[change, 2] if change + 1 < len(changes) else len(stays) - 1
        first_stay = first_stay_after_move(stays, places, old, new, moved_at, last)
        if first_stay == NOWHERE:
            continue
        moved_at = first_stay
        move = found.moves[found.verdict.move_count]
        move[0] = local_seconds(stays[moved_at].start, offsets) // DAY
        move[1], move[2] = _position_of(stays, places, old, evidence)
        move[3], move[4] = _position_of(stays, places, new, evidence)
        found.verdict.move_count += 1
    return moved_at


@compiled
def _position_of(stays: Rows, places: Labels, place: int, weights: Weights) -> tuple[int, int]:
    x, y, z = middle_of(stays, members_of(places, place), weights)
    return to_degrees(x, y, z)
