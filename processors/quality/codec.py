"""Rows as compact bytes.

A record is a series of sections. A section is its number of rows, then for each row a header and
the columns that differ from those of the row before, as zigzag differences. All are LEB128
numbers. The header has a bit for each such column. In a section of events its lowest three bits
are the kind, and "the row before" is the last one of that kind.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled, kernel
from processors.quality.rows import EVENT, KINDS, Integers, Rows, matrix_of, rows_of
from processors.values import Values

Bytes = NDArray[np.uint8]
Section = tuple[Rows, tuple[Integers, Integers]]
"""Rows, and where those of each record start and end."""

_NUMBER_BYTES_MAX = 10
_LOW_57_BITS = (1 << 57) - 1
_LOW_63_BITS = (1 << 63) - 1
_NO_ROWS = bytes(4)


def encode(*sections: Section) -> list[bytes]:
    parts = []
    for rows, (starts, ends) in sections:
        buffer, bounds = _encode(matrix_of(rows), starts, ends, _lane_bits(rows.dtype))
        parts.append(Values(buffer.tobytes(), bounds[:-1], bounds[1:]))
    return list(map(b"".join, zip(*parts, strict=True)))


def decode(records: Sequence[bytes | None], *dtypes: np.dtype[np.void]) -> list[Rows]:
    """The leading sections of all the records. Each row's last column is its record's index."""
    values = Values.of([record or _NO_ROWS for record in records])
    return [
        rows_of(
            _decode(values.buffer, values.starts, dtype.itemsize // 8, _lane_bits(dtype)), dtype
        )
        for dtype in dtypes
    ]


def _lane_bits(dtype: np.dtype[np.void]) -> int:
    return KINDS.bit_length() - 1 if dtype == EVENT else 0


@kernel
def _put(buffer: Bytes, at: int, number: int) -> int:
    while number & ~0x7F:
        buffer[at] = number & 0x7F | 0x80
        number = number >> 7 & _LOW_57_BITS
        at += 1
    buffer[at] = number
    return at + 1


@kernel
def _get(buffer: Bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while at < len(buffer):
        byte = int(buffer[at])
        number |= (byte & 0x7F) << shift
        shift += 7
        at += 1
        if byte < 0x80:
            break
    return number, at


@compiled
def _encode(
    matrix: Integers, starts: Integers, ends: Integers, lane_bits: int
) -> tuple[Bytes, Integers]:
    width = matrix.shape[1]
    buffer = np.empty((len(matrix) * width + len(starts)) * _NUMBER_BYTES_MAX, np.uint8)
    bounds = np.zeros(len(starts) + 1, np.int64)
    before = np.empty((1 << lane_bits, width), np.int64)
    at = 0
    for record in range(len(starts)):
        before.fill(0)
        at = _put(buffer, at, ends[record] - starts[record])
        for row in range(starts[record], ends[record]):
            lane = matrix[row, 0] & (1 << lane_bits) - 1
            changed = 0
            for column in range(width - 1):
                changed |= int(matrix[row, column] != before[lane, column]) << column
            at = _put(buffer, at, changed << lane_bits | lane)
            column = 0
            while changed:
                if changed & 1:
                    step = matrix[row, column] - before[lane, column]
                    before[lane, column] = matrix[row, column]
                    at = _put(buffer, at, step << 1 ^ step >> 63)
                changed >>= 1
                column += 1
        bounds[record + 1] = at
    return buffer[:at], bounds


@compiled
def _decode(buffer: Bytes, places: Integers, width: int, lane_bits: int) -> Integers:
    """Reads one section of each record, and moves `places` on to the next."""
    total = 0
    for record in range(len(places)):
        total += _get(buffer, places[record])[0]
    matrix = np.empty((total, width), np.int64)
    before = np.empty((1 << lane_bits, width), np.int64)
    row = 0
    for record in range(len(places)):
        before.fill(0)
        count, at = _get(buffer, places[record])
        for _ in range(count):
            header, at = _get(buffer, at)
            lane = header & (1 << lane_bits) - 1
            for column in range(width - 1):
                if header >> lane_bits + column & 1:
                    step, at = _get(buffer, at)
                    before[lane, column] += (step >> 1 & _LOW_63_BITS) ^ -(step & 1)
                matrix[row, column] = before[lane, column]
            matrix[row, width - 1] = record
            row += 1
        places[record] = at
    return matrix
