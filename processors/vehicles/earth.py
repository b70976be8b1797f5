"""Distances over a few kilometres, for compiled loops, which cannot call pyproj."""

import math

from processors.compiled import compiled
from processors.vehicles.records import MICRO, Record

SEMI_MAJOR_CM = 637_813_700.0
ECCENTRICITY_SQUARED = 0.00669437999014
METRES_PER_DEGREE = 111_195.0
RADIANS = math.pi / 180 / MICRO


@compiled
def metres_apart(latitude_a: int, longitude_a: int, latitude_b: int, longitude_b: int) -> float:
    """On a flat map around the first point: within 1% nearby, which is all a threshold needs."""
    north = float(latitude_a) - latitude_b
    east = abs(float(longitude_a) - longitude_b)
    squared = (latitude_a * RADIANS) ** 2
    cosine = 1 - squared * (1 / 2 - squared * (1 / 24 - squared / 720))  # Runs for every frame.
    east = min(east, 360 * MICRO - east) * cosine
    return math.sqrt(north * north + east * east) * (METRES_PER_DEGREE / MICRO)


@compiled
def metres_between(first: Record, second: Record) -> float:
    return metres_apart(first.latitude, first.longitude, second.latitude, second.longitude)


@compiled
def to_space(latitude: int, longitude: int) -> tuple[int, int, int]:
    """Earth-centred centimetres on WGS-84, where distances and means need no projection."""
    sine, cosine = math.sin(latitude * RADIANS), math.cos(latitude * RADIANS)
    normal = SEMI_MAJOR_CM / math.sqrt(1 - ECCENTRICITY_SQUARED * sine * sine)
    return (
        round(normal * cosine * math.cos(longitude * RADIANS)),
        round(normal * cosine * math.sin(longitude * RADIANS)),
        round(normal * (1 - ECCENTRICITY_SQUARED) * sine),
    )


@compiled
def to_degrees(x: float, y: float, z: float) -> tuple[int, int]:
    """Latitude and longitude, in millionths, of a point on or near the surface."""
    latitude = math.atan2(z, (1 - ECCENTRICITY_SQUARED) * math.sqrt(x * x + y * y))
    return round(latitude / RADIANS), round(math.atan2(y, x) / RADIANS)


@compiled
def squared_cm(stay: Record, x: float, y: float, z: float) -> float:
    return float((float(stay.x) - x) ** 2 + (float(stay.y) - y) ** 2 + (float(stay.z) - z) ** 2)
