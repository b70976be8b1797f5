"""WGS-84, GCJ-02 and BD-09. Outside China all three are the same."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from processors.compiled import compiled, inlined
from processors.geo.china import SHIFTED_ZONES, in_zones

System = Literal["wgs84", "gcj02", "bd09"]
Degrees = NDArray[np.float64]

_KRASOVSKY_RADIUS_M = 6378245.0
_KRASOVSKY_ECCENTRICITY_SQUARED = 0.00669342162296594323
# Neither shift has an inverse in closed form. Three rounds undo either to 0.1 mm.
_INVERSE_ROUNDS = 3


def convert(
    latitude: ArrayLike,
    longitude: ArrayLike,
    source: System,
    target: System,
    zones: tuple[str, ...] = SHIFTED_ZONES,
) -> tuple[Degrees, Degrees]:
    """New arrays of latitudes and longitudes. A point outside the time `zones`, or NaN, stays."""
    latitudes = np.array(latitude, np.float64, ndmin=1)
    longitudes = np.array(longitude, np.float64, ndmin=1)
    if source != target:
        shifted = in_zones(latitudes, longitudes, zones)
        if source == "wgs84":
            _shift_gcj02(latitudes, longitudes, shifted, False)
        elif source == "bd09":
            _shift_bd09(latitudes, longitudes, shifted, True)
        if target == "wgs84":
            _shift_gcj02(latitudes, longitudes, shifted, True)
        elif target == "bd09":
            _shift_bd09(latitudes, longitudes, shifted, False)
    return latitudes, longitudes


@inlined
def _waves(degrees: float, slow_m: float, slowest_m: float) -> tuple[float, float]:
    """GCJ-02's sines of one coordinate: those of its own offset, and those of both offsets.

    Every angle is a multiple of the first, so one sine and cosine give them all.
    """
    turn_60 = complex(math.cos(degrees * math.pi / 60), math.sin(degrees * math.pi / 60))
    turn_30 = turn_60 * turn_60
    turn_12 = turn_30 * turn_30 * turn_60
    turn_6 = turn_12 * turn_12
    turn_3 = turn_6 * turn_6
    turn = turn_3 * turn_3 * turn_3
    double = 2 * turn.real * turn.imag
    own = 20 * turn.imag + 40 * turn_3.imag + slow_m * turn_12.imag + slowest_m * turn_30.imag
    return own, 80 * double * (1 - double * double)


@compiled
def _gcj02_offset(latitude: float, longitude: float) -> tuple[float, float]:
    x, y = longitude - 105, latitude - 35
    east_waves, shared = _waves(x, 150.0, 300.0)
    north_waves, _ = _waves(y, 160.0, 320.0)
    root = math.sqrt(abs(x))
    north_m = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * root
    east_m = 300 + x + 2 * y + 0.1 * x * x + 0.1 * x * y + 0.1 * root
    north_m += (shared + north_waves) * (2 / 3)
    east_m += (shared + east_waves) * (2 / 3)
    cosine = math.cos(math.radians(latitude))
    squash = 1 - _KRASOVSKY_ECCENTRICITY_SQUARED * (1 - cosine * cosine)
    degrees_per_m = math.sqrt(squash) * (180 / math.pi / _KRASOVSKY_RADIUS_M)
    return (
        north_m * degrees_per_m * squash * (1 / (1 - _KRASOVSKY_ECCENTRICITY_SQUARED)),
        east_m * degrees_per_m / cosine,
    )


@compiled
def _shift_gcj02(
    latitude: Degrees, longitude: Degrees, shifted: NDArray[np.bool_], undo: bool
) -> None:
    given_latitude, given_longitude = latitude.copy(), longitude.copy()
    sign = -1.0 if undo else 1.0
    # Rounds outside, so that the processor can overlap the work on neighbouring points.
    for _ in range(_INVERSE_ROUNDS if undo else 1):
        for point in range(len(latitude)):
            if shifted[point]:
                north, east = _gcj02_offset(latitude[point], longitude[point])
                latitude[point] = given_latitude[point] + sign * north
                longitude[point] = given_longitude[point] + sign * east


def _shift_bd09(
    latitude: Degrees, longitude: Degrees, shifted: NDArray[np.bool_], undo: bool
) -> None:
    """Baidu stretches and turns the point about 0,0, then adds a constant."""
    constant, frequency = 0.0065 + 0.006j, 3000 * math.pi / 180

    def forward(point: NDArray[np.complex128]) -> NDArray[np.complex128]:
        radius = np.abs(point) + 0.00002 * np.sin(frequency * point.imag)
        angle = np.angle(point) + 0.000003 * np.cos(frequency * point.real)
        return np.asarray(radius * np.exp(1j * angle) + constant)

    given = np.asarray(longitude[shifted] + 1j * latitude[shifted], np.complex128)
    if undo:
        moved = given - constant
        for _ in range(_INVERSE_ROUNDS + 1):
            moved -= forward(moved) - given
    else:
        moved = forward(given)
    latitude[shifted], longitude[shifted] = moved.imag, moved.real
