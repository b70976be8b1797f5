"""A layout's bytes to plain values, and back."""

import struct
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache, lru_cache
from itertools import groupby
from operator import call
from typing import Any

from processors.wire.envelope import BEIJING, YEAR_FIRST, YEARS
from processors.wire.parts import (
    Code,
    Layout,
    Number,
    Opaque,
    Part,
    Repeat,
    Scalar,
    Text,
    Time,
    first_sentinel,
)

PlainValues = dict[str, Any]
Reader = Callable[[bytes, int, PlainValues], int]
"""Reads from an offset into the values, and gives the next offset. Raises Overrun."""
Overrun = struct.error

_INTEGERS = {1: "B", 2: "H", 4: "I"}


def text_of(raw: bytes) -> str:
    """Without its padding. Bytes that are not printable ASCII are written as `\\xNN`."""
    text = raw.rstrip(b"\0 \t\n\v\f\r").decode("ascii", "backslashreplace")
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else f"\\x{ord(each):02x}" for each in text)


def time_of(raw: bytes) -> str | None:
    """ISO 8601, or None for an impossible date."""
    year, month, day, hour, minute, second = raw
    try:
        time = datetime(YEAR_FIRST + year, month, day, hour, minute, second, tzinfo=BEIJING)
    except ValueError:
        return None
    return time.isoformat() if year < YEARS else None


def time_bytes(time: datetime) -> bytes:
    time = time.astimezone(BEIJING)
    if not 0 <= time.year - YEAR_FIRST < YEARS:
        raise ValueError(f"a frame cannot carry the year {time.year}")
    return bytes((time.year - YEAR_FIRST, *time.timetuple()[1:6]))


@cache
def _scaler(width: int, decimals: int, offset: int) -> Callable[[int], float | None]:
    sentinel, steps = first_sentinel(width), 10**decimals

    def scale(raw: int) -> float | None:
        if raw >= sentinel:
            return None
        # One division of whole numbers gives the float nearest to the decimal.
        return (raw + offset * steps) / steps if decimals else raw + offset

    # A narrow field has few values, and looking one up runs no Python.
    return lru_cache(None)(scale) if width <= 2 else scale


def _converter(part: Scalar) -> Callable[[Any], Any]:
    if isinstance(part, Number):
        return _scaler(part.width, part.decimals, part.offset)
    return int if isinstance(part, Code) else text_of if isinstance(part, Text) else time_of


def _format(part: Part) -> str:
    return f"{part.width}s" if isinstance(part, Text | Time) else _INTEGERS[part.width]


def _scalars_reader(parts: list[Scalar]) -> Reader:
    packing = struct.Struct(">" + "".join(map(_format, parts)))
    names, converters = [part.name for part in parts], list(map(_converter, parts))

    def read(data: bytes, at: int, values: PlainValues) -> int:
        values.update(zip(names, map(call, converters, packing.unpack_from(data, at))))  # noqa: B905
        return at + packing.size

    return read


def _list_reader(part: Opaque | Repeat) -> Reader:
    name, width, sentinel = part.name, part.width, first_sentinel(part.width)
    count_at = struct.Struct(">" + _format(part)).unpack_from

    def read_opaque(data: bytes, at: int, values: PlainValues) -> int:
        size: int = count_at(data, at)[0]
        values[name] = struct.unpack_from(f"{size}s", data, at + width)[0].hex()
        return at + width + size

    def read_numbers(data: bytes, at: int, values: PlainValues) -> int:
        count: int = count_at(data, at)[0]
        if not 0 < count < sentinel:
            values[name] = []
            return at + width
        values[name] = list(map(convert, struct.unpack_from(f">{count}{code}", data, at + width)))
        return at + width + count * item_bytes

    def read_records(data: bytes, at: int, values: PlainValues) -> int:
        count: int = count_at(data, at)[0]
        values[name] = records = [PlainValues() for _ in range(count if count < sentinel else 0)]
        at += width
        for record in records:
            at = read_record(data, at, record)
        return at

    if isinstance(part, Opaque):
        return read_opaque
    if isinstance(part.item, tuple):
        read_record = reader_of(part.item)
        return read_records
    convert, code, item_bytes = _converter(part.item), _format(part.item), part.item.width
    return read_numbers


@cache
def reader_of(layout: Layout) -> Reader:
    readers: list[Reader] = []
    for _, group in groupby(layout, lambda part: isinstance(part, Scalar)):
        parts = list(group)
        if scalars := [part for part in parts if isinstance(part, Scalar)]:
            readers.append(_scalars_reader(scalars))
        readers += [_list_reader(part) for part in parts if not isinstance(part, Scalar)]

    def read(data: bytes, at: int, values: PlainValues) -> int:
        for reader in readers:
            at = reader(data, at, values)
        return at

    return readers[0] if len(readers) == 1 else read


def write(layout: Layout, values: Mapping[str, Any]) -> bytes:
    """What is left out is written as invalid, zero or empty. Raises ValueError for a misfit."""
    return b"".join(_write_part(part, values.get(part.name)) for part in layout)


def _write_part(part: Part, value: Any) -> bytes:
    if isinstance(part, Time):
        return bytes(part.width) if value is None else time_bytes(datetime.fromisoformat(value))
    if isinstance(part, Text):
        raw = (value or "").encode("ascii")
        if len(raw) > part.width:
            raise ValueError(f"{part.name} is longer than {part.width} characters")
        return raw.ljust(part.width, b"\0")
    if isinstance(part, Code):
        return _integer(part, value or 0, 1 << 8 * part.width)
    if isinstance(part, Number):
        if value is None:
            return b"\xff" * part.width
        return _integer(part, round((value - part.offset) * 10**part.decimals))
    if isinstance(part, Opaque):
        raw = bytes.fromhex(value or "")
        return _integer(part, len(raw)) + raw
    item, items = part.item, value or []
    return _integer(part, len(items)) + b"".join(
        write(item, each) if isinstance(item, tuple) else _write_part(item, each) for each in items
    )


def _integer(part: Part, raw: int, limit: int | None = None) -> bytes:
    if not 0 <= raw < (limit or first_sentinel(part.width)):
        raise ValueError(f"{part.name} does not fit its field")
    return raw.to_bytes(part.width)
