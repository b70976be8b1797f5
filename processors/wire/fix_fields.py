"""Where the fields of a fix lie in their units, as constants for compiled code."""

import numpy as np

from processors.wire.envelope import BEIJING_OFFSET_S, YEAR_FIRST, YEARS
from processors.wire.layouts import POSITION, UNITS, VEHICLE
from processors.wire.parts import Number, offset_of


def _offsets(unit: int, name: str) -> tuple[int, ...]:
    """In each edition; -1 where it has no such field."""
    found = (offset_of(name, units[unit].layout) for units in UNITS.values())
    return tuple(-1 if offset is None else offset for offset in found)


def _steps(unit: int, name: str) -> float:
    """Raw steps in one unit of measure, which the editions agree on."""
    parts = {part for units in UNITS.values() for part in units[unit].layout if part.name == name}
    (part,) = parts
    assert isinstance(part, Number)
    return float(10**part.decimals)


VEHICLE_STATUS_AT = _offsets(VEHICLE, "vehicle_status")
CHARGING_STATUS_AT = _offsets(VEHICLE, "charging_status")
SPEED_AT = _offsets(VEHICLE, "speed_kmh")
ODOMETER_AT = _offsets(VEHICLE, "odometer_km")
STATUS_AT = _offsets(POSITION, "status")
SYSTEM_AT = _offsets(POSITION, "coordinate_system")
LONGITUDE_AT = _offsets(POSITION, "longitude")
LATITUDE_AT = _offsets(POSITION, "latitude")

SPEED_STEPS = _steps(VEHICLE, "speed_kmh")
ODOMETER_STEPS = _steps(VEHICLE, "odometer_km")
DEGREE_STEPS = _steps(POSITION, "latitude")

_MONTHS = np.datetime64(f"{YEAR_FIRST}-01") + np.arange(12 * YEARS + 1)
MONTH_STARTS_S = _MONTHS.astype("datetime64[s]").astype(np.int64) - BEIJING_OFFSET_S
"""In epoch seconds, for each month that a frame can name and the one after."""
