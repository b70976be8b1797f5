"""What every format is reduced to: rows of cells, with a header somewhere near the top."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import polars as pl

from streams.tables.columns import LINE
from streams.tables.skipped import Skipped

# The header is looked for in this many rows, and those below it show what the columns hold.
PREVIEW_ROWS = 200
PREVIEW_BYTES = 1 << 20
CHUNK_ROWS = 1 << 17
COLUMNS_MAX = 16_384


@dataclass(eq=False)
class Sheet(ABC):
    place: str
    """The file's name, and the sheet's if there are several."""
    preview: list[list[str]]
    has_fixed_header: bool = False
    """The format names its columns, and they are the first row of the preview."""
    separator: str = ""
    has_floats: bool = False
    """A cell that reads as digits may have been stored as a float."""

    @abstractmethod
    def frames(
        self, header_row: int, positions: Sequence[int], skipped: Skipped
    ) -> Iterator[pl.DataFrame]:
        """The rows below the header: LINE, and each column asked for, named by its position."""

    def position_of_unseen(self, headers: Sequence[str]) -> int | None:
        """Where a column will be that the preview does not show, if the format allows one."""
        return None


def first_lines(blocks: Generator[bytes, None, None]) -> bytes:
    """The first block, or as many as a preview needs."""
    start = b""
    with closing(blocks):
        for block in blocks:
            start += block
            if len(start) > PREVIEW_BYTES:
                break
    return start


def numbered(frame: pl.DataFrame, first_line: int) -> pl.DataFrame:
    lines = pl.int_range(first_line, first_line + frame.height, dtype=pl.Int64, eager=True)
    return frame.with_columns(lines.alias(LINE))


def as_preview(frame: pl.DataFrame) -> list[list[str]]:
    rows = frame.head(PREVIEW_ROWS).cast(pl.String).fill_null("").iter_rows()
    return [list(row) for row in rows]


def frame_of(
    rows: Sequence[Sequence[str | None]], lines: Sequence[int], positions: Sequence[int]
) -> pl.DataFrame:
    """From rows that hold just the cells at `positions`."""
    cells = {str(position): [row[at] for row in rows] for at, position in enumerate(positions)}
    frame = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
    return frame.with_columns(pl.Series(LINE, lines, pl.Int64))
