"""Raw frames, from a capture, from hex lines or from a table's column."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from processors.values import Values
from processors.wire.envelope import DATA_AT
from processors.wire.hex_lines import read_hex_lines
from processors.wire.splitter import split, with_damage
from processors.wire.words import Offsets
from streams.tables.columns import LINE
from streams.tables.source import Source

HEX_FRAME = rf"(?:0[xX])?2([34])(?:[ ,:-]*(?:0[xX])?[0-9a-fA-F]{{2}}){{{DATA_AT},}}"
"""A frame as text, well enough to tell what a file holds."""
_HEX_LINE = re.compile(rf"^[ \t\"']*{HEX_FRAME}[ \t\"',;]*$", re.MULTILINE)
# A header with a flag and an encryption byte that no text has.
_BINARY_START = re.compile(rb"(?:##|\$\$).[\x01-\x07\xfe].{17}[\x01-\x05]", re.DOTALL)
_BLANK = b" \t\r\n"
_BLANK_BYTES_MAX = 8


class RawFrames(NamedTuple):
    """Damaged frames and stretches of other bytes are among them."""

    values: Values
    places: Offsets
    place_name: Literal["line", "offset"]


def is_capture(source: Source) -> bool:
    if source.is_binary_table:
        return False
    has_frame = len(split(np.frombuffer(source.head, np.uint8), final=True).starts) > 0
    return has_frame or _BINARY_START.match(source.head) is not None


def is_hex_lines(source: Source) -> bool:
    return _HEX_LINE.search(source.text_head.replace("\r", "\n")) is not None


def capture_frames(source: Source) -> Iterator[RawFrames]:
    rest, offset = b"", 0
    for block in chain(source.blocks(), [b""]):
        data = rest + block
        buffer = np.frombuffer(data, np.uint8)
        spans = split(buffer, final=not block)
        starts, ends = with_damage(buffer, spans)
        # Some loggers end each frame with a line break.
        short = np.flatnonzero(ends - starts <= _BLANK_BYTES_MAX).tolist()
        if blank := [at for at in short if not data[starts[at] : ends[at]].strip(_BLANK)]:
            starts, ends = np.delete(starts, blank), np.delete(ends, blank)
        if len(starts):
            yield RawFrames(Values(data, starts, ends), starts + offset, "offset")
        consumed = int(spans.consumed[0])
        rest, offset = data[consumed:], offset + consumed


def hex_line_frames(source: Source) -> Iterator[RawFrames]:
    first_line = 1
    for block in source.text_blocks():
        values, lines, line_count = read_hex_lines(block)
        if len(values):
            yield RawFrames(values, lines + first_line, "line")
        first_line += line_count


def column_frames(rows: pl.DataFrame) -> RawFrames:
    cells = rows["frame"]
    if cells.str.contains("\n", literal=True).any():
        cells = cells.str.replace_all("\n", " ", literal=True)
    values, indices, _ = read_hex_lines(cells.str.join("\n").cast(pl.Binary).item())
    return RawFrames(values, rows[LINE].to_numpy()[indices], "line")
