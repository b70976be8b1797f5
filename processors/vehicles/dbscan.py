"""Incremental DBSCAN over one vehicle's stays.

Each stay holds its neighbour count, itself included, and its cluster. A change costs a few passes
over the stays, which the window bounds, and no neighbour lists, which would grow with the square
of the nights at home. A border point goes to its nearest core point, the earliest of equals, so
the clusters do not depend on the order of the changes.
"""

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled, kernel
from processors.vehicles.earth import squared_cm
from processors.vehicles.records import NOISE, Record, Rows, Rules

Indices = NDArray[np.int64]

# In units of eps, with room for rounding: a group is no wider than 1, and its ring 1 wider still.
GROUP_REACH, RING_REACH = 0.49, 1.5


@compiled
def _squared_apart(first: Record, second: Record) -> float:
    return squared_cm(first, float(second.x), float(second.y), float(second.z))


@compiled
def _are_near(first: Record, second: Record, rules: Rules) -> bool:
    return _squared_apart(first, second) <= rules.eps_cm * rules.eps_cm


@compiled
def _is_core(stay: Record, rules: Rules) -> bool:
    return bool(stay.neighbours >= rules.min_points)


@compiled
def insert_point(stays: Rows, count: int, at: int, point: Record, rules: Rules) -> None:
    """Put `point` before index `at` of `count` stays. There must be room for it."""
    for index in range(count, at, -1):
        stays[index] = stays[index - 1]
    stays[at] = point
    count += 1

    promoted = np.empty(count, np.int64)
    promoted_count = 0
    neighbours = 1
    for index in range(count):
        if index != at and _are_near(stays[index], point, rules):
            neighbours += 1
            stays[index].neighbours += 1
            if stays[index].neighbours == rules.min_points:
                promoted[promoted_count] = index
                promoted_count += 1
    stays[at].neighbours = neighbours
    stays[at].cluster = NOISE
    if neighbours >= rules.min_points:
        promoted[promoted_count] = at
        promoted_count += 1
    else:
        _attach_border(stays, count, at, rules)

    # The cluster that a point had as a border must not join anything now that it is core.
    for slot in range(promoted_count):
        stays[promoted[slot]].cluster = NOISE
    for slot in range(promoted_count):
        _join_neighbours(stays, count, promoted[slot], rules)
    for slot in range(promoted_count):
        _reattach_borders_near(stays, count, stays[promoted[slot]], rules)


@compiled
def remove_point(stays: Rows, count: int, at: int, rules: Rules) -> None:
    """Take out index `at` of `count` stays, closing the gap."""
    count -= 1
    removed = stays[at : at + 1].copy()
    for index in range(at, count):
        stays[index] = stays[index + 1]
    stays[count] = removed[0]  # Just past the end, where it can be named by index like the rest.

    demoted = np.empty(count + 1, np.int64)
    demoted_count = 0
    if _is_core(stays[count], rules):
        demoted[0] = count
        demoted_count = 1
    for index in range(count):
        if _are_near(stays[index], stays[count], rules):
            stays[index].neighbours -= 1
            if stays[index].neighbours == rules.min_points - 1:
                demoted[demoted_count] = index
                demoted_count += 1

    clusters = np.empty(demoted_count, np.int64)
    for slot in range(demoted_count):
        clusters[slot] = stays[demoted[slot]].cluster
    for cluster in clusters:
        _split(stays, count, int(cluster), demoted[:demoted_count], rules)
    for slot in range(demoted_count):
        _reattach_borders_near(stays, count, stays[demoted[slot]], rules)


@compiled
def cluster_all(stays: Rows, count: int, rules: Rules) -> None:
    """The clusters that inserting each stay would give, many times sooner."""
    left, group, ring = np.arange(count), np.empty(count, np.int64), np.empty(count, np.int64)
    for index in range(count):
        stays[index].neighbours, stays[index].cluster = 0, index
    while len(left):
        grouped, ringed = _take_group(stays, left, group, ring, rules)
        left = left[: len(left) - grouped]
        for index in group[:grouped]:
            stays[index].neighbours += grouped
            for slot in range(ringed):
                is_near = _are_near(stays[index], stays[ring[slot]], rules)
                stays[index].neighbours += is_near
                stays[ring[slot]].neighbours += is_near

    left, cores = np.empty(count, np.int64), 0
    for index in range(count):
        left[cores] = index
        cores += _is_core(stays[index], rules)
    while cores:
        grouped, ringed = _take_group(stays, left[:cores], group, ring, rules)
        cores -= grouped
        for index in group[:grouped]:
            _link(stays, index, group[0])
        for index in ring[:ringed]:
            for slot in range(grouped):
                if _are_near(stays[index], stays[group[slot]], rules):
                    _link(stays, index, group[0])
                    break

    for index in range(count):
        stays[index].cluster = _root(stays, index) if _is_core(stays[index], rules) else NOISE
    for index in range(count):
        if 1 < stays[index].neighbours < rules.min_points:
            _attach_border(stays, count, index, rules)


@kernel
def _take_group(
    stays: Rows, left: Indices, group: Indices, ring: Indices, rules: Rules
) -> tuple[int, int]:
    """Move the stays around the first of `left`, which are all neighbours, to `group`.

    Those of the rest that may be neighbours of some go in `ring`. Returns the size of each.
    """
    middle, grouped, ringed = stays[left[0]], 0, 0
    for slot in range(len(left)):
        index = left[slot]
        squared = _squared_apart(stays[index], middle)
        if squared <= (GROUP_REACH * rules.eps_cm) ** 2:
            group[grouped] = index
            grouped += 1
        else:
            left[slot - grouped] = ring[ringed] = index
            ringed += squared <= (RING_REACH * rules.eps_cm) ** 2
    return grouped, ringed


@kernel
def _root(stays: Rows, index: int) -> int:
    """While all are being clustered, `cluster` points at an earlier stay of the same one."""
    while stays[index].cluster != index:
        stays[index].cluster = stays[stays[index].cluster].cluster
        index = stays[index].cluster
    return index


@kernel
def _link(stays: Rows, first: int, second: int) -> None:
    first, second = _root(stays, first), _root(stays, second)
    stays[max(first, second)].cluster = min(first, second)


@kernel
def _unused_cluster(stays: Rows, count: int) -> int:
    highest = NOISE
    for index in range(count):
        highest = max(highest, stays[index].cluster)
    return highest + 1


@kernel
def _join_neighbours(stays: Rows, count: int, at: int, rules: Rules) -> None:
    """Merge the clusters of a new core point's core neighbours, or start one."""
    cluster = NOISE
    for index in range(count):
        other = stays[index].cluster
        if other in (NOISE, cluster) or not _is_core(stays[index], rules):
            continue
        if not _are_near(stays[index], stays[at], rules):
            continue
        if cluster == NOISE:
            cluster = other
        else:
            for member in range(count):
                if stays[member].cluster == other:
                    stays[member].cluster = cluster
    stays[at].cluster = cluster if cluster != NOISE else _unused_cluster(stays, count)


@kernel
def _attach_border(stays: Rows, count: int, at: int, rules: Rules) -> None:
    cluster, nearest = NOISE, np.inf
    for index in range(count):
        if _is_core(stays[index], rules) and _are_near(stays[index], stays[at], rules):
            squared = _squared_apart(stays[index], stays[at])
            if squared < nearest:
                cluster, nearest = stays[index].cluster, squared
    stays[at].cluster = cluster


@kernel
def _reattach_borders_near(stays: Rows, count: int, point: Record, rules: Rules) -> None:
    for index in range(count):
        if not _is_core(stays[index], rules) and _are_near(stays[index], point, rules):
            _attach_border(stays, count, index, rules)


@compiled
def _split(stays: Rows, count: int, cluster: int, demoted: Indices, rules: Rules) -> None:
    """Let go of any parts of `cluster` that the lost core points had held on."""
    is_seed = np.zeros(count, np.bool_)
    for lost in demoted:
        for index in range(count):
            is_seed[index] |= _are_near(stays[index], stays[lost], rules)
    if _separate(stays, count, cluster, is_seed, rules):
        for index in range(count):
            if stays[index].cluster == cluster and not _is_core(stays[index], rules):
                _attach_border(stays, count, index, rules)


@compiled
def _separate(
    stays: Rows, count: int, cluster: int, is_seed: NDArray[np.bool_], rules: Rules
) -> bool:
    """Give new numbers to the core points of `cluster` until no two unconnected seeds share one.

    A search from one seed stops as soon as it has met all the others, which in a dense cluster is
    after one step. Returns whether there was more than one part.
    """
    members = np.empty(count, np.int64)  # Those the search has reached are moved to the front.
    member_count = seeds_left = 0
    for index in range(count):
        if stays[index].cluster == cluster and _is_core(stays[index], rules):
            members[member_count] = index
            member_count += 1
            seeds_left += is_seed[index]

    reached = 0
    has_split = False
    while seeds_left > 1:
        part_start = expanded = slot = reached
        while not is_seed[members[slot]]:
            slot += 1
        members[reached], members[slot] = members[slot], members[reached]
        reached += 1
        seeds_left -= 1
        while seeds_left and expanded < reached:
            origin = stays[members[expanded]]
            expanded += 1
            for slot in range(reached, member_count):
                if _are_near(stays[members[slot]], origin, rules):
                    seeds_left -= is_seed[members[slot]]
                    members[reached], members[slot] = members[slot], members[reached]
                    reached += 1
        if seeds_left:
            has_split = True
            part = _unused_cluster(stays, count)
            for slot in range(part_start, reached):
                stays[members[slot]].cluster = part

    return has_split
