import json

import numpy as np
import pytest

from processors.errors import UserError
from streams.tables.skipped import Skipped
from streams.vehicle_files.compounds import read_compounds

NORTH, EAST = 1 / 110_850, 1 / 96_610
HOME = np.array([29.87, 121.55])


def at(east_m, north_m):
    return [HOME[1] + east_m * EAST, HOME[0] + north_m * NORTH]


def ring(west, south, east, north):
    return [at(west, south), at(east, south), at(east, north), at(west, north), at(west, south)]


def feature(name, kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "properties": {"name": name, **properties}, "geometry": geometry}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def matches(path, text, *points_m, system="wgs84", encoding="utf-8", skipped=None):
    path.write_text(text, encoding)
    compounds = read_compounds(path, system, skipped or Skipped())
    longitude, latitude = np.array([at(*point) for point in points_m]).T
    found = compounds.match(latitude, longitude, 100, 250)
    return [match and (match.name, round(match.distance_m, -1), match.inside) for match in found]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
def test_the_smallest_outline_around_or_the_nearest_within_reach(tmp_path, encoding):
    text = collection(
        feature("大花园", "Polygon", [ring(0, 0, 1000, 1000), ring(600, 600, 900, 900)]),
        feature("一期", "MultiPolygon", [[ring(100, 100, 200, 200)]]),
        feature("点", "Point", [*at(3000, 0), 12.0]),
        feature("圆", "Point", at(5000, 0), radius="300"),
        feature(
            "交叉",
            "Polygon",
            [[at(7000, 0), at(7200, 200), at(7200, 0), at(7000, 200), at(7000, 0)]],
        ),
        feature("路", "LineString", [at(0, 0), at(-500, 0)]),
        feature(None, "Point", at(-500, 0)),
    )
    points = [(50, 50), (150, 150), (-60, 500), (-120, 500), (750, 750), (3000, 200), (3000, 300)]
    points += [(5280, 0), (5350, 0), (7020, 100), (-500, 0)]
    skipped = Skipped()
    assert matches(tmp_path / "c.json", text, *points, encoding=encoding, skipped=skipped) == [
        *(("大花园", 0, True), ("一期", 0, True), ("大花园", 60, False), None, None),
        *(("点", 200, False), None, ("圆", 0, True), ("圆", 50, False), ("交叉", 0, True), None),
    ]
    assert skipped.counts == {"no name property": 1, "no outline or point": 1}


def test_a_chinese_table_in_baidu_coordinates(tmp_path):
    text = "小区名称,经度,纬度,半径\n示例花园,121.560560671,29.873761844,\n别处,121.6,29.9,100\n"
    found = matches(tmp_path / "c.csv", text, (0, 30), system="bd09", encoding="gb18030")
    assert found == [("示例花园", 30, False)]


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("c.csv", "name,lat,lon\nA,121.5,29.8\n", "'A'.*swapped"),
        ("c.csv", "name,lat,lon\n", "no compound"),
        ("c.geojson", '{"features": [', "not GeoJSON"),
        ("c.geojson", collection(feature("", "Point", [1, 2])), "no name"),
        ("c.geojson", collection(feature("A", "Polygon", [[1, 2]])), "feature 1"),
        ("c.geojson", collection(feature("A", "Point", [13e6, 3e6])), "not in degrees"),
        ("c.geojson", collection(feature("A", "Point", [1, 2], radius="wide")), "feature 1"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained(tmp_path, name, text, says):
    with pytest.raises(UserError, match=says):
        matches(tmp_path / name, text, (0, 0))
