"""One whole frame, with every unit, to plain values and back. Nothing here is compiled."""

import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from processors.wire.envelope import (
    COMMAND_AT,
    DATA_AT,
    FRAME_BYTES_MAX,
    FRAME_BYTES_MIN,
    ID_BYTES,
    MARKERS,
    PLAIN,
    PREFIX_BYTES,
    TIME_BYTES,
    Command,
    Flag,
)
from processors.wire.fixes import Fault
from processors.wire.layouts import (
    BATTERY_CODE_BYTES_2025,
    COMMANDS,
    NO_FIX,
    POSITION,
    SIGNATURE,
    SOUTH,
    TIME,
    UNITS,
    VEHICLE,
    VENDOR_FIRST,
    WEST,
)
from processors.wire.parts import Text
from processors.wire.values import Overrun, PlainValues, reader_of, text_of, time_of, write

HEADER = struct.Struct(f">HBB{ID_BYTES}sBH")
"""Marker, command, response flag, id, encryption and the length of the data."""
EDITIONS = {marker: edition for edition, marker in MARKERS.items()}

_MARKER_BYTES = tuple(marker.to_bytes(2) for marker in EDITIONS)
_REPORTS = (Command.REPORT, Command.REISSUE)
_SIGN_BITS = (("latitude", SOUTH), ("longitude", WEST))
_VEHICLE_SUMMARY = ("speed_kmh", "odometer_km", "soc", "vehicle_status", "charging_status")
BLANK: PlainValues = {
    "edition": None,
    "valid": False,
    **dict.fromkeys(("command", "response_flag", "encryption", "vin", "time")),
    **dict.fromkeys(("latitude", "longitude", "position_valid", "coordinate_system")),
    **dict.fromkeys(_VEHICLE_SUMMARY),
    "units": (),
    "units_complete": None,
}
"""The fields that every decoded frame has."""
_UNIT_READERS = {
    edition: {number: (name, reader_of(layout)) for number, (name, layout) in units.items()}
    for edition, units in UNITS.items()
}


def checksum(data: bytes) -> int:
    folded, bits = int.from_bytes(data), 8 << (len(data) - 1).bit_length()
    while bits > 8:
        bits >>= 1
        folded = folded >> bits ^ folded & (1 << bits) - 1
    return folded


def build_frame(
    marker: int, command: int, flag: int, padded_id: bytes, encryption: int, data: bytes
) -> bytes:
    if len(data) > FRAME_BYTES_MAX - FRAME_BYTES_MIN:
        raise ValueError("the data does not fit a frame")
    frame = HEADER.pack(marker, command, flag, padded_id, encryption, len(data)) + data
    return frame + bytes((checksum(frame[COMMAND_AT:]),))


def decode_frame(message: bytes) -> PlainValues:
    """Never raises: a frame that cannot be read has an `error`, and what could be read of it."""
    frame = _without_prefix(message)
    values: PlainValues = {**BLANK, "units": []}
    if not frame.startswith(_MARKER_BYTES):
        return _failed(values, Fault.BAD_MARKER)
    values["edition"] = EDITIONS[int.from_bytes(frame[:COMMAND_AT])]
    if len(frame) < DATA_AT:
        return _failed(values, Fault.BAD_LENGTH)
    _, command, flag, padded_id, encryption, length = HEADER.unpack_from(frame)
    values.update(command=command, response_flag=flag, encryption=encryption)
    values["vin"] = text_of(padded_id)
    if len(frame) != FRAME_BYTES_MIN + length:
        return _failed(values, Fault.BAD_LENGTH)
    if checksum(frame[COMMAND_AT:]):
        return _failed(values, Fault.BAD_CHECKSUM)
    values["valid"] = True
    data = frame[DATA_AT:-1]
    if encryption != PLAIN and data:
        values["rest"] = data.hex()
        return _failed(values, Fault.ENCRYPTED)
    at = _read_data(data, values)
    if at < len(data):
        values["rest"] = data[at:].hex()
    return values


def _without_prefix(message: bytes) -> bytes:
    if not message.startswith(_MARKER_BYTES) and len(message) >= FRAME_BYTES_MIN:
        for size in PREFIX_BYTES:
            if message.startswith(_MARKER_BYTES, size) and message.startswith(b":", size - 3):
                return message[size:]
    return message


def _failed(values: PlainValues, fault: Fault) -> PlainValues:
    values["error"] = fault.reason
    return values


def _read_data(data: bytes, values: PlainValues) -> int:
    """Gives the offset of the first byte that was not understood."""
    command, is_request = values["command"], values["response_flag"] == Flag.REQUEST
    layout = COMMANDS[values["edition"]].get(command)
    if layout is None:
        return 0
    at, is_timed = 0, not layout or layout[0] is TIME
    if is_timed and len(data) >= TIME_BYTES:
        values["time"], at = time_of(data[:TIME_BYTES]), TIME_BYTES
    if is_request and layout and is_timed and values["time"] is None:
        _failed(values, Fault.BAD_TIME)
    if command in _REPORTS:
        return _read_units(data, at, values) if is_request and at else at
    if layout and (is_request or len(data) > at):
        try:
            at = reader_of(layout)(data, 0, values)
        except Overrun:
            if is_request:
                _failed(values, Fault.BAD_LENGTH)
            return at
        if command == Command.LOGIN:
            return _read_battery_codes(data, at, values)
    return at


def _battery_codes_shape(values: Mapping[str, Any]) -> tuple[int, int]:
    """How many codes a login has, and the bytes of each."""
    if values["edition"] == 2016:
        size = values.get("battery_code_bytes") or 0
        return (values.get("subsystems") or 0) if size else 0, size
    return sum(filter(None, values.get("packs_per_manager", ()))), BATTERY_CODE_BYTES_2025


def _read_battery_codes(data: bytes, at: int, values: PlainValues) -> int:
    count, size = _battery_codes_shape(values)
    codes: list[str] = []
    values["battery_codes"] = codes
    while len(codes) < count and at + size <= len(data):
        codes.append(text_of(data[at : at + size]))
        at += size
    return at


def _read_units(data: bytes, at: int, values: PlainValues) -> int:
    readers = _UNIT_READERS[values["edition"]]
    units: list[PlainValues] = []
    first_vendor = None
    with suppress(Overrun):
        while at < len(data) and (number := data[at]) in readers:
            name, read = readers[number]
            unit: PlainValues = {"id": number, "name": name}
            following = read(data, at + 1, unit)
            if number >= VENDOR_FIRST and first_vendor is None:
                first_vendor = len(units), following
            units.append(unit)
            at = following
            if number == SIGNATURE:
                break
    values["units"] = [unit["id"] for unit in units if unit["id"] != SIGNATURE]
    values["units_complete"] = at == len(data)
    if first_vendor and at != len(data):
        # The vendor unit's length was probably wrong, and what follows only looks like units.
        index, at = first_vendor
        del units[index + 1 :]
    values["details"] = units
    # Backwards, so that the first of two units counts.
    for unit in reversed(units):
        if unit["id"] == VEHICLE:
            for name in _VEHICLE_SUMMARY:
                values[name] = unit[name]
        elif unit["id"] == POSITION:
            values["position_valid"] = not unit["status"] & NO_FIX
            values["coordinate_system"] = unit.get("coordinate_system")
            for name, bit in _SIGN_BITS:
                if unit[name] and unit["status"] & bit:
                    unit[name] = -unit[name]
                values[name] = unit[name]
    return at


def encode_frame(values: Mapping[str, Any]) -> bytes:
    """The inverse of `decode_frame`; a report's content comes from `details`.

    Only `vin` is required. The default is a plain report of the 2016 edition. Raises ValueError
    for a value that does not fit its field.
    """
    values = {"edition": 2016, "command": Command.REPORT, **values}
    edition, command = values["edition"], values["command"]
    flag, encryption = values.get("response_flag", Flag.REQUEST), values.get("encryption", PLAIN)
    layout = COMMANDS[edition].get(command, ()) if encryption == PLAIN else ()
    is_whole = flag == Flag.REQUEST or any(p.name in values for p in layout if p is not TIME)
    if not layout or not is_whole:
        layout = (TIME,) if values.get("time") else ()
    data = write(layout, values)
    if codes := values.get("battery_codes"):
        code = Text("battery code", _battery_codes_shape(values)[1])
        data += b"".join(write((code,), {code.name: each}) for each in codes)
    data += b"".join(_write_unit(edition, unit) for unit in values.get("details", ()))
    padded_id = write((Text("vin", ID_BYTES),), values)
    data += bytes.fromhex(values.get("rest", ""))
    return build_frame(MARKERS[edition], command, flag, padded_id, encryption, data)


def _write_unit(edition: int, unit: Mapping[str, Any]) -> bytes:
    if unit["id"] == POSITION:
        unit = {"status": 0, **unit}
        for name, bit in _SIGN_BITS:
            if (unit.get(name) or 0) < 0:
                unit = {**unit, name: -unit[name], "status": unit["status"] | bit}
    return bytes((unit["id"],)) + write(UNITS[edition][unit["id"]].layout, unit)
