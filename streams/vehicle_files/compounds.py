"""Reads the user's compounds: GeoJSON outlines or points, or a table of points."""

from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import polars as pl
import shapely
from numpy.typing import NDArray

from processors.errors import UserError
from processors.geo.compounds import Compounds, Floats
from processors.geo.coordinates import System, convert
from streams.tables.columns import Column, ReadOptions
from streams.tables.reader import Table
from streams.tables.skipped import Skipped
from streams.tables.source import Source, open_source
from streams.vehicle_files.columns import STAYS

_NAMES = ("name", "compound", "小区名称", "小区名", "小区", "名称", "name:zh", "community")
_RADII = ("radius", "radius_m", "半径")
_TABLE = (
    Column(_NAMES[0], "text", _NAMES[1:], required=True),
    *(column for column in STAYS if column.name in ("latitude", "longitude")),
    Column(_RADII[0], "number", _RADII[1:], strict=True),
)
_GEOMETRIES = ("Polygon", "MultiPolygon", "Point", "MultiPoint", "GeometryCollection")

_Parts = tuple[list[str], NDArray[np.object_], Floats]


class _Feature(msgspec.Struct):
    geometry: dict[str, Any] | None = None
    properties: dict[str, Any] | None = None


class _Document(_Feature):
    features: list[_Feature] | None = None


def read_compounds(path: Path, system: System, skipped: Skipped) -> Compounds:
    with open_source(path) as source:
        is_geojson = path.suffix.lower() == ".geojson" or '"Feature' in source.text_head
        names, shapes, radii_m = (_from_geojson if is_geojson else _from_table)(source, skipped)
    if not names:
        cause = f": {skipped.main_reason()}" if skipped.counts else ""
        raise UserError(f"{path} holds no compound{cause}.")
    beyond = (np.abs(shapely.bounds(shapes)) > (180, 90, 180, 90)).any(axis=1)
    if beyond.any():
        raise UserError(
            f"The compound {names[beyond.argmax()]!r} in {path} is out of range: latitude and "
            "longitude are swapped, or not in degrees."
        )

    def to_wgs84(points: Floats) -> Floats:
        return np.column_stack(convert(points[:, 1], points[:, 0], system, "wgs84")[::-1])

    return Compounds(names, shapely.transform(shapes, to_wgs84), radii_m)


def _from_table(source: Source, skipped: Skipped) -> _Parts:
    chunks = Table(source, ReadOptions(ZoneInfo("UTC"))).read(_TABLE, skipped)
    schema = {"name": pl.String} | dict.fromkeys(("latitude", "longitude", "radius"), pl.Float64)
    rows = pl.concat([pl.DataFrame(schema=schema), *chunks], how="diagonal")
    points = shapely.points(rows.select("longitude", "latitude").to_numpy())
    return rows["name"].to_list(), points, rows["radius"].fill_null(0).to_numpy()


def _from_geojson(source: Source, skipped: Skipped) -> _Parts:
    try:
        document = msgspec.json.decode(source.text(), type=_Document)
    except (msgspec.DecodeError, RecursionError) as error:
        raise UserError(f"{source.path} is not GeoJSON: {error}.") from None
    features: list[_Feature] = [document] if document.features is None else document.features
    names, shapes, radii_m = [], [], []
    for number, feature in enumerate(features, 1):
        place = f"{source.path}, feature {number}"
        properties = {key.lower(): value for key, value in (feature.properties or {}).items()}
        name, radius = (
            next(filter(None, map(properties.get, keys)), "") for keys in (_NAMES, _RADII)
        )
        if not str(name).strip():
            skipped.add("no name property", path=place)
        elif not feature.geometry or feature.geometry.get("type") not in _GEOMETRIES:
            skipped.add("no outline or point", path=place)
        else:
            try:
                shapes.append(shapely.from_geojson(msgspec.json.encode(feature.geometry)))
                radii_m.append(msgspec.convert(radius or 0, float, strict=False))
            except (shapely.GEOSException, msgspec.ValidationError) as error:
                raise UserError(f"{place} cannot be read: {str(error).strip()}.") from None
            names.append(str(name).strip())
    return names, np.array(shapes, object), np.array(radii_m)
