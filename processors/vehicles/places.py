"""Places: the clusters with their K-means centres, cut apart where they chained along a street."""

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled, kernel
from processors.vehicles.earth import squared_cm
from processors.vehicles.records import NOISE, Rows, Rules

Labels = NDArray[np.int64]
Weights = NDArray[np.float64]
Point = tuple[float, float, float]

NOWHERE = -1
LOOSE_PLACES_MAX = 24
# Stays that add up to less than this share of the time parked can be neither home nor work.
NEGLIGIBLE_SHARE = 0.02
SHIFT_ROUNDS = 3
# Stays this far off count a quarter. A narrow reach finds a peak among shops; a wide one keeps
# the middle of two parking spots from flapping between them.
PEAK_REACH_CM, MIDDLE_REACH_CM = 8000.0, 20_000.0


@compiled
def number_clusters(stays: Rows) -> tuple[Labels, int]:
    """Each stay's cluster, numbered from 0 in order of first visit, and how many there are."""
    labels = np.empty(len(stays), np.int64)
    seen = np.empty(len(stays), np.int64)
    count = 0
    for index in range(len(stays)):
        cluster = stays[index].cluster
        label = NOWHERE
        if cluster != NOISE:
            label = 0
            while label < count and seen[label] != cluster:
                label += 1
            if label == count:
                seen[count] = cluster
                count += 1
        labels[index] = label
    return labels, count


@compiled
def time_parked(stays: Rows) -> Weights:
    seconds = np.empty(len(stays))
    for index in range(len(stays)):
        seconds[index] = max(stays[index].end - stays[index].start, 1)
    return seconds


@compiled
def cluster_centres(stays: Rows, labels: Labels, count: int, weights: Weights) -> Weights:
    """Rows of x, y, z and total weight. K-means with one centre is the weighted mean."""
    centres = np.zeros((count, 4))
    for index in range(len(stays)):
        label = labels[index]
        if label != NOWHERE:
            centres[label, 0] += weights[index] * stays[index].x
            centres[label, 1] += weights[index] * stays[index].y
            centres[label, 2] += weights[index] * stays[index].z
            centres[label, 3] += weights[index]
    for label in range(count):
        for axis in range(3):
            centres[label, axis] /= centres[label, 3]
    return centres


@compiled
def find_places(stays: Rows, rules: Rules) -> tuple[Labels, int]:
    """Each stay's place, and a number above the highest.

    A cluster that lies within eps of its centre is one place. The stays of the others, and those
    too few to be a cluster yet, are gathered around their densest spots, one spot after another.
    """
    labels, count = number_clusters(stays)
    seconds = time_parked(stays)
    centres = cluster_centres(stays, labels, count, seconds)
    eps_squared = rules.eps_cm * rules.eps_cm
    is_chained = np.zeros(count, np.bool_)
    for index in range(len(stays)):
        label = labels[index]
        if label != NOWHERE:
            x, y, z = centres[label, 0], centres[label, 1], centres[label, 2]
            is_chained[label] |= squared_cm(stays[index], x, y, z) > eps_squared

    loose = np.empty(len(stays), np.int64)
    loose_count, loose_s, total_s = 0, 0.0, 0.0
    for index in range(len(stays)):
        total_s += seconds[index]
        if labels[index] == NOWHERE or is_chained[labels[index]]:
            labels[index] = NOWHERE
            loose[loose_count] = index
            loose_count += 1
            loose_s += seconds[index]

    for _ in range(LOOSE_PLACES_MAX):
        if not loose_count or loose_s < NEGLIGIBLE_SHARE * total_s:
            break
        x, y, z = densest_spot(stays, loose[:loose_count], seconds)
        left = 0
        for slot in range(loose_count):
            index = loose[slot]
            if squared_cm(stays[index], x, y, z) <= eps_squared:
                labels[index] = count
                loose_s -= seconds[index]
            else:
                loose[left] = index
                left += 1
        loose_count = left
        count += 1
    return labels, count


@kernel
def densest_spot(stays: Rows, members: Labels, weights: Weights) -> Point:
    """Where the weight of these stays gathers: a mean shift from the best-connected of them."""
    seed, best = members[0], 0.0
    for index in members:
        pull = weights[index] * stays[index].neighbours
        if pull > best:
            seed, best = index, pull
    start = float(stays[seed].x), float(stays[seed].y), float(stays[seed].z)
    return shift_to_peak(stays, members, weights, start, PEAK_REACH_CM)


@kernel
def shift_to_peak(
    stays: Rows, members: Labels, weights: Weights, start: Point, reach_cm: float
) -> Point:
    x, y, z = start
    for _ in range(SHIFT_ROUNDS):
        sum_x = sum_y = sum_z = total = 0.0
        for index in members:
            stay = stays[index]
            falloff = 1 + squared_cm(stay, x, y, z) / reach_cm**2
            weight = weights[index] / (falloff * falloff)
            sum_x += weight * stay.x
            sum_y += weight * stay.y
            sum_z += weight * stay.z
            total += weight
        x, y, z = sum_x / total, sum_y / total, sum_z / total
    return x, y, z


@compiled
def members_of(labels: Labels, place: int) -> Labels:
    members = np.empty(len(labels), np.int64)
    count = 0
    for index in range(len(labels)):
        if labels[index] == place:
            members[count] = index
            count += 1
    return members[:count]


@kernel
def middle_of(stays: Rows, members: Labels, weights: Weights) -> Point:
    """The weighted centre of a place, drawn away from any shop at its edge."""
    x = y = z = total = 0.0
    for index in members:
        x += weights[index] * stays[index].x
        y += weights[index] * stays[index].y
        z += weights[index] * stays[index].z
        total += weights[index]
    return shift_to_peak(
        stays, members, weights, (x / total, y / total, z / total), MIDDLE_REACH_CM
    )
