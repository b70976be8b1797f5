"""Which of the user's residential compounds a position is in or beside."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_EARTH_RADIUS_M = 6_371_009.0


class Match(NamedTuple):
    name: str
    distance_m: float
    """0 inside; otherwise to the edge, or to the point of a compound with no outline."""
    inside: bool


class Compounds:
    def __init__(self, names: Sequence[str], shapes: NDArray[np.object_], radii_m: Floats) -> None:
        """`shapes` are shapely geometries in WGS-84. A point with a radius above 0 is a circle."""
        self._names = names
        self._shapes = shapely.make_valid(shapely.transform(shapes, _mercator))
        circles = (shapely.get_type_id(shapes) == shapely.GeometryType.POINT) & (radii_m > 0)
        radii = radii_m[circles] * _stretch(shapely.get_y(shapes[circles]))
        self._shapes[circles] = shapely.buffer(self._shapes[circles], radii, quad_segs=16)
        self._areas = shapely.area(self._shapes)
        self._tree = shapely.STRtree(self._shapes)

    def match(
        self, latitude: Floats, longitude: Floats, edge_reach_m: float, point_reach_m: float
    ) -> list[Match | None]:
        """The smallest compound that holds each position, or else the nearest within reach."""
        points = shapely.points(_mercator(np.column_stack([longitude, latitude])))
        stretch = _stretch(latitude)
        reach = max(edge_reach_m, point_reach_m) * stretch
        asked, found = self._tree.query(points, "dwithin", distance=reach)
        metres = shapely.distance(points[asked], self._shapes[found]) / stretch[asked]
        areas = self._areas[found]
        reached = np.flatnonzero(metres <= np.where(areas > 0, edge_reach_m, point_reach_m))
        best_first = reached[np.lexsort((found[reached], areas[reached], metres[reached]))]
        matches: list[Match | None] = [None] * len(points)
        for pair in best_first[np.unique(asked[best_first], return_index=True)[1]].tolist():
            inside = bool(metres[pair] == 0 and areas[pair] > 0)
            matches[asked[pair]] = Match(self._names[found[pair]], float(metres[pair]), inside)
        return matches


def _mercator(degrees: Floats) -> Floats:
    """One plane for a whole country. It keeps shapes, so nearby distances need only a factor."""
    longitude, latitude = np.radians(degrees).T
    radians: Floats = np.column_stack([longitude, np.arcsinh(np.tan(latitude))])
    return _EARTH_RADIUS_M * radians


def _stretch(latitude: Floats) -> Floats:
    return 1 / np.cos(np.radians(latitude))
