"""Parquet, with nested groups flattened to dotted names."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl

from processors.errors import UserError
from streams.progress import progress
from streams.tables.formats.sheet import CHUNK_ROWS, Sheet, as_preview, numbered
from streams.tables.skipped import Skipped
from streams.tables.source import Source


class Parquet(Sheet):
    def __init__(self, source: Source) -> None:
        self._path = source.path
        with self._sound():
            self._rows = pl.scan_parquet(source.unpacked_path.absolute(), glob=False)
            leaves = list(_leaves(self._rows.collect_schema()))
            self._cells = [cell.alias(str(at)) for at, (_, cell) in enumerate(leaves)]
            first = _decoded(self._rows.head(20).select(self._cells).collect())
        preview = [[name for name, _ in leaves], *as_preview(first)]
        super().__init__(str(source.path), preview, has_fixed_header=True)

    def frames(
        self, header_row: int, positions: Sequence[int], skipped: Skipped
    ) -> Iterator[pl.DataFrame]:
        wanted = self._rows.select(self._cells[position] for position in positions)
        first_row = 1
        with self._sound():
            total = self._rows.select(pl.len()).collect().item()
            with progress(f"Reading {self._path.name}", total) as advance:
                for frame in wanted.collect_batches(chunk_size=CHUNK_ROWS):
                    yield numbered(_decoded(frame), first_row)
                    first_row += frame.height
                    advance(frame.height)

    @contextmanager
    def _sound(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            raise UserError(f"{self._path} is a damaged or unfinished Parquet file.") from None


def _leaves(
    schema: Mapping[str, object], prefix: str = "", group: pl.Expr | None = None
) -> Iterator[tuple[str, pl.Expr]]:
    for at, (name, dtype) in enumerate(schema.items()):
        cell = pl.nth(at) if group is None else group.struct[at]
        if isinstance(dtype, pl.Struct):
            yield from _leaves(dtype.to_schema(), f"{prefix}{name}.", cell)
        elif isinstance(dtype, pl.Duration):
            # A time of day, as pandas keeps it.
            yield prefix + name, cell.dt.total_nanoseconds().cast(pl.Time, strict=False)
        elif not isinstance(dtype, pl.List | pl.Array):
            yield prefix + name, cell


def _decoded(frame: pl.DataFrame) -> pl.DataFrame:
    """Some writers store text as plain bytes. Other bytes, such as frames, become hex."""
    for column in frame.select(pl.col(pl.Binary)):
        try:
            frame = frame.with_columns(column.cast(pl.String))
        except pl.exceptions.PolarsError:
            frame = frame.with_columns(column.bin.encode("hex"))
    return frame
