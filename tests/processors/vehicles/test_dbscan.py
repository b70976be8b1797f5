import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Transformer
from sklearn.cluster import DBSCAN, KMeans

from processors.vehicles.dbscan import cluster_all, insert_point, remove_point
from processors.vehicles.earth import to_degrees, to_space
from processors.vehicles.places import cluster_centres, number_clusters, time_parked
from processors.vehicles.records import STAY, rules_of
from processors.vehicles.settings import VehicleSettings


class Points:
    """Checks itself against scikit-learn after every step. Positions are in metres."""

    def __init__(self, min_points, *spots):
        self.rules = rules_of(VehicleSettings(eps=200, min_points=min_points))
        self.rows, self.count = np.zeros(200, STAY), 0
        for spot in spots:
            self.insert(spot)

    @property
    def stays(self):
        return self.rows[: self.count]

    def insert(self, spot, at=None):
        point = np.zeros(1, STAY)
        point["x"], point["y"] = spot[0] * 100, spot[1] * 100
        insert_point(self.rows, self.count, self.count if at is None else at, point[0], self.rules)
        self.count += 1
        return self.checked_labels()

    def remove(self, at):
        remove_point(self.rows, self.count, at, self.rules)
        self.count -= 1
        return self.checked_labels()

    def checked_labels(self):
        labels = number_clusters(self.stays)[0]
        at_once = self.stays.copy()
        cluster_all(at_once, self.count, self.rules)
        assert (number_clusters(at_once)[0] == labels).all()
        if self.count:
            spots = np.c_[self.stays["x"], self.stays["y"]].astype(float)
            apart = np.sqrt(((spots[:, None] - spots) ** 2).sum(axis=2))
            model = DBSCAN(20_000, min_samples=self.rules.min_points, metric="precomputed")
            expected, core = model.fit_predict(apart), model.core_sample_indices_
            assert np.flatnonzero(
                self.stays["neighbours"] >= self.rules.min_points
            ).tolist() == list(core)
            assert ((labels == -1) == (expected == -1)).all()
            assert (
                (labels[core, None] == labels[core]) == (expected[core, None] == expected[core])
            ).all()
            for border in np.setdiff1d(np.flatnonzero(labels >= 0), core):
                assert labels[border] == labels[core[apart[border, core].argmin()]]
        return labels.tolist()


# A coarse grid, so that points often coincide or lie exactly eps apart.
spots = st.tuples(st.integers(0, 16), st.integers(0, 5)).map(
    lambda spot: (spot[0] * 50, spot[1] * 100)
)
steps = st.tuples(st.sampled_from("++-"), spots, st.integers(0, 1000))


@settings(max_examples=80)
@given(st.integers(1, 6), st.lists(steps, min_size=20, max_size=60))
def test_equals_scikit_learn_after_every_step(min_points, steps):
    points = Points(min_points)
    for action, spot, place in steps:
        if action == "+":
            points.insert(spot, place % (points.count + 1))
        elif points.count:
            points.remove(place % points.count)


@pytest.mark.parametrize("seed", range(3))
def test_equals_scikit_learn_in_a_sliding_window_along_a_street(seed):
    random, points = np.random.default_rng(seed), Points(4)
    cluster_counts = set()
    for _ in range(250):
        labels = points.insert((random.uniform(0, 4000), random.uniform(0, 200)))
        cluster_counts.add(max(labels) + 1)
        if points.count > 45:
            points.remove(0)
    assert len(cluster_counts) > 4


def line(*metres):
    return [(east, 0) for east in metres]


def test_a_point_beside_a_core_point_is_a_border_not_noise():
    assert Points(4, *line(0, 0, 0, 150)).insert((340, 0)) == [0] * 5


def test_one_insertion_makes_two_separate_clusters():
    points = Points(4, *line(-300, -300, -190, 190, 300, 300))
    assert points.insert((0, 0)) == [0, 0, 0, 1, 1, 1, 0]


def test_removing_the_only_bridge_splits_though_nothing_else_stops_being_core():
    points = Points(3, *line(0, -190, -190, -190, 190, 190, 190))
    assert points.remove(0) == [0, 0, 0, 1, 1, 1]


def test_a_border_that_loses_its_core_point_joins_the_other_cluster():
    points = Points(4, *line(-300, -300, -150, 0, 190, 300, 300))
    assert points.checked_labels() == [0, 0, 0, 0, 1, 1, 1]
    assert points.remove(0) == [-1, -1, 0, 0, 0, 0]


def test_removing_a_shared_border_splits_two_clusters():
    def bar(east):
        return [(east, north) for north in (0, 190, -190, 300, 300, -300, -300)]

    points = Points(4, (0, 0), *bar(-190), *bar(190))
    assert max(points.checked_labels()) == 1
    assert max(points.remove(0)) == 3


@given(st.lists(st.tuples(spots, st.integers(300, 200_000)), min_size=8, max_size=20))
@settings(max_examples=15)
def test_centres_equal_k_means_weighted_by_time_parked(parked):
    points = Points(2, *(spot for spot, _ in parked))
    points.stays["end"] = [seconds for _, seconds in parked]
    stays = points.stays
    labels, count = number_clusters(stays)
    centres = cluster_centres(stays, labels, count, time_parked(stays))
    for label in range(count):
        members = stays[labels == label]
        fitted = KMeans(1, n_init=1).fit(
            np.c_[members["x"], members["y"]], sample_weight=members["end"]
        )
        assert centres[label, :2] == pytest.approx(fitted.cluster_centers_[0], abs=1e-3)


TO_SPACE = Transformer.from_crs("EPSG:4979", "EPSG:4978")


@given(st.integers(-89_000_000, 89_000_000), st.integers(-179_999_000, 179_999_000))
def test_earth_centred_coordinates_equal_pyproj_and_turn_back(latitude, longitude):
    space = to_space(latitude, longitude)
    expected = np.array(TO_SPACE.transform(latitude / 1e6, longitude / 1e6, 0)) * 100
    assert space == pytest.approx(expected, abs=0.51)
    assert to_degrees(*map(float, space)) == pytest.approx((latitude, longitude), abs=4)
