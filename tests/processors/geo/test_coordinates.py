import csv
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tzfpy import get_tz

from processors.geo.china import SHIFTED_ZONES, in_zones
from processors.geo.coordinates import convert
from processors.geo.distance import distance_m, east_north_m

PAIRS = list(permutations(["wgs84", "gcj02", "bd09"], 2))


@pytest.mark.parametrize(("source", "target"), PAIRS)
def test_reference_points_convert_to_1e_8_degrees(data, source, target):
    with (data / "maps/coordinates.csv").open() as file:
        rows = list(csv.DictReader(file))

    def points(system):
        return [[float(row[f"{system}_{axis}"]) for row in rows] for axis in ("lat", "lon")]

    assert (
        np.abs(np.subtract(convert(*points(source), source, target), points(target))).max() < 1e-8
    )


def test_ningbo_is_shifted_and_seoul_is_not():
    latitude, longitude = convert([29.87, 37.57], [121.55, 126.98], "wgs84", "bd09")
    assert latitude == pytest.approx([29.873761844, 37.57], abs=1e-8)
    assert longitude == pytest.approx([121.560560671, 126.98], abs=1e-8)


@given(st.floats(24, 41), st.floats(100, 116), st.sampled_from(PAIRS))
def test_there_and_back_returns(latitude, longitude, pair):
    there = convert(latitude, longitude, *pair)
    assert np.ravel(convert(*there, *pair[::-1])) == pytest.approx([latitude, longitude], abs=1e-8)


def test_impossible_positions_pass_through_and_the_input_is_kept():
    latitude = np.array([np.nan, 4294.9, -np.inf, 30.0, 30.0])
    longitude = np.array([110.0, 110.0, np.inf, np.nan, 110.0])
    converted, _ = convert(latitude, longitude, "gcj02", "wgs84")
    np.testing.assert_array_equal(converted[:4], latitude[:4])
    assert converted[4] != latitude[4] == 30
    assert convert([], [], "gcj02", "bd09")[0].size == 0


def test_taipei_is_shifted_only_on_request():
    assert convert(25.03, 121.56, "wgs84", "gcj02")[0] == 25.03
    assert convert(25.03, 121.56, "wgs84", "gcj02", (*SHIFTED_ZONES, "Asia/Taipei"))[0] != 25.03


@pytest.mark.parametrize("town", [(40.11, 124.39), (22.5, 103.96), (24.0, 97.86), (24.45, 118.2)])
def test_cached_cells_agree_with_the_polygons_at_a_border(town):
    latitude, longitude = np.random.default_rng(1).normal(town, 0.15, (5000, 2)).T
    expected = [zone in SHIFTED_ZONES for zone in map(get_tz, longitude, latitude)]
    assert 0.1 < np.mean(expected) < 0.9
    assert in_zones(latitude, longitude, SHIFTED_ZONES).tolist() == expected


def test_distances_follow_the_ellipsoid():
    assert distance_m(0, 0, [0, 1], [1, 0]) == pytest.approx([111_319.49, 110_574.39], abs=0.01)
    east, north = east_north_m(0, 179.9995, -0.001, -179.9995)
    assert (east, north) == pytest.approx((111.32, -110.57), abs=0.01)
