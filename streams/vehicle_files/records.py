"""Files' frames, decoded in full, each with its place."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

from processors.wire.envelope import Command, Flag
from processors.wire.frames import decode_frame
from processors.wire.values import PlainValues
from sinks.tables.records import as_json
from sinks.tables.terminal import TableColumns
from streams.tables.columns import ReadOptions
from streams.tables.skipped import Skipped
from streams.vehicle_files.columns import FRAMES
from streams.vehicle_files.reader import open_vehicle_file

_COMMAND_NAMES = {command.value: command.name.lower().replace("_", " ") for command in Command}


def _kind(record: PlainValues) -> str | None:
    if record["command"] is None:
        return None
    name = _COMMAND_NAMES.get(record["command"], f"0x{record['command']:02x}")
    return name if record["response_flag"] == Flag.REQUEST else f"{name} reply"


SUMMARY: TableColumns = {
    "place": lambda record: record.get("line", record.get("offset")),
    "command": _kind,
    **{name: name for name in ("vin", "time", "latitude", "longitude", "position_valid")},
    **{name: name for name in ("speed_kmh", "odometer_km", "soc", "error")},
}


def decoded_frames(
    paths: Sequence[Path], column_flags: Sequence[str] | None, skipped: Skipped
) -> Iterator[bytes]:
    """As JSON at once, which spares the garbage collector thousands of nested records."""
    # No time is read from a table here, so the zone does not matter.
    options = ReadOptions.from_flags(ZoneInfo("UTC"), column_flags, FRAMES)
    for path in paths:
        # A name that is not UTF-8 cannot be written as JSON.
        name = str(path).encode(errors="replace").decode()
        with open_vehicle_file(path, options, skipped) as file:
            for values, places, place_name in file.raw_frames():
                for value, place in zip(values, places.tolist(), strict=True):
                    record = decode_frame(value)
                    record["file"], record[place_name] = name, place
                    if record["command"] == Command.PLATFORM_LOGIN:
                        # Output gets passed around. What was not understood may hold it too.
                        record.pop("password", None)
                        record.pop("rest", None)
                    if "error" in record:
                        reason = f"a frame with the error {record['error']}"
                        skipped.note(reason, 1, f"{name}, {place_name} {place}")
                    yield as_json(record)
