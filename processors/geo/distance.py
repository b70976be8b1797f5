"""Metres on the WGS-84 ellipsoid."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod

_ELLIPSOID = Geod(ellps="WGS84")


def distance_m(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> NDArray[np.float64]:
    """The geodesic distance. The arguments broadcast; NaN gives NaN."""
    return _bearing_and_distance(latitude, longitude, to_latitude, to_longitude)[1]


def east_north_m(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Where the second point lies on a plane centred on the first, true in distance and bearing."""
    bearing, metres = _bearing_and_distance(latitude, longitude, to_latitude, to_longitude)
    return metres * np.sin(np.radians(bearing)), metres * np.cos(np.radians(bearing))


def _bearing_and_distance(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    ends = np.broadcast_arrays(longitude, latitude, to_longitude, to_latitude)
    x, y, to_x, to_y = (end.astype(np.float64).ravel() for end in ends)
    bearing, _, metres = _ELLIPSOID.inv(x, y, to_x, to_y)
    return np.reshape(bearing, ends[0].shape), np.reshape(metres, ends[0].shape)
