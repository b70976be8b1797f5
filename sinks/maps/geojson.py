"""Residences as GeoJSON."""

from collections.abc import Iterable, Mapping
from typing import Any


def feature_collection(residences: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """A feature for each vehicle, at its home if it has one. The properties are the residence."""
    return {"type": "FeatureCollection", "features": list(map(_feature, residences))}


def _feature(residence: Mapping[str, Any]) -> dict[str, Any]:
    home = residence["home"]
    point = home and {"type": "Point", "coordinates": [home["longitude"], home["latitude"]]}
    return {"type": "Feature", "geometry": point, "properties": residence}
