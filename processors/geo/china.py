"""Where maps are shifted: inside China's time zones, which take in its islands and bridges."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

SHIFTED_ZONES = ("Asia/Shanghai", "Asia/Urumqi", "Asia/Hong_Kong", "Asia/Macau")

_SOUTH, _NORTH, _WEST, _EAST = 0, 56, 72, 138
_CELLS_PER_DEGREE = 32
_COLUMNS = (_EAST - _WEST) * _CELLS_PER_DEGREE
_BEYOND = (_NORTH - _SOUTH) * _CELLS_PER_DEGREE * _COLUMNS
_UNKNOWN, _OUTSIDE, _INSIDE, _BORDER = range(4)
# Probes reach past their cell, so a border that only clips it is still noticed.
_PROBES = np.linspace(-0.25, 1.25, 5)


def in_zones(
    latitude: NDArray[np.float64], longitude: NDArray[np.float64], zones: tuple[str, ...]
) -> NDArray[np.bool_]:
    """Each 3 km cell is looked up once. Only points in a cell on a border are looked up singly."""
    boxed = (latitude >= _SOUTH) & (latitude < _NORTH) & (longitude >= _WEST) & (longitude < _EAST)
    row = np.floor((latitude - _SOUTH) * _CELLS_PER_DEGREE)
    column = np.floor((longitude - _WEST) * _CELLS_PER_DEGREE)
    with np.errstate(invalid="ignore"):
        cells = np.where(boxed, row * _COLUMNS + column, _BEYOND).astype(np.intp)
    grid = _grid(zones)
    sides = grid[cells]
    if not sides.all():
        for cell in np.unique(cells[sides == _UNKNOWN]).tolist():
            grid[cell] = _survey(cell, zones)
        sides = grid[cells]
    inside: NDArray[np.bool_] = sides == _INSIDE
    border = sides == _BORDER
    if border.any():
        inside[border] = _look_up(latitude[border], longitude[border], zones)
    return inside


@cache
def _grid(zones: tuple[str, ...]) -> NDArray[np.uint8]:
    grid = np.zeros(_BEYOND + 1, np.uint8)
    grid[_BEYOND] = _OUTSIDE
    return grid


def _survey(cell: int, zones: tuple[str, ...]) -> int:
    row, column = divmod(cell, _COLUMNS)
    found = _look_up(
        _SOUTH + (row + _PROBES.repeat(len(_PROBES))) / _CELLS_PER_DEGREE,
        _WEST + (column + np.tile(_PROBES, len(_PROBES))) / _CELLS_PER_DEGREE,
        zones,
    )
    return _INSIDE if all(found) else _BORDER if any(found) else _OUTSIDE


def _look_up(
    latitude: NDArray[np.float64], longitude: NDArray[np.float64], zones: tuple[str, ...]
) -> list[bool]:
    # Its polygons take a tenth of a second to load, which a run far from China never pays.
    from tzfpy import get_tz

    return [zone in zones for zone in map(get_tz, longitude.tolist(), latitude.tolist())]
