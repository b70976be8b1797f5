"""Reads what has changed in a watched table, as rows of a frame."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from processors.job import Table
from sinks.store.interface import Store
from sinks.tables.records import batches

ToRows = Callable[[Sequence[tuple[bytes, bytes]]], pl.DataFrame]


class Update(NamedTuple):
    cursors: tuple[str | None, ...]
    """For each partition, to be given back the next time."""
    rescanned: list[int]
    """Partitions whose earlier rows are all void."""
    names: set[bytes]
    """Other records whose earlier rows are void."""
    rows: pl.DataFrame
    """With a column `partition`."""

    def kept(self, is_named: pl.Expr) -> pl.Expr:
        return ~(is_named | pl.col("partition").is_in(self.rescanned))


def read_update(
    store: Store, job_name: str, table: Table, cursors: Sequence[str | None], to_rows: ToRows
) -> Update:
    parts = store.partitions(job_name)
    rescanned, names, new_cursors = [], set(), []
    if len(cursors) != len(parts):
        # An empty store has no partition count of its own yet.
        rescanned, cursors = list(range(len(parts), len(cursors))), [None] * len(parts)
    frames = [_numbered(to_rows([]), 0)]
    for number, (part, cursor) in enumerate(zip(parts, cursors, strict=True)):
        changed = part.changes(table, cursor)
        new_cursors.append(changed.cursor)
        if changed.names is None:
            rescanned.append(number)
            frames += (_numbered(to_rows(batch), number) for batch in batches(part.scan(table)))
            continue
        names |= changed.names
        for batch in batches(changed.names):
            records = zip(batch, part.get(table, batch), strict=True)
            frames.append(_numbered(to_rows([(n, v) for n, v in records if v]), number))
    return Update(tuple(new_cursors), rescanned, names, pl.concat(frames))


def _numbered(rows: pl.DataFrame, number: int) -> pl.DataFrame:
    return rows.with_columns(partition=pl.lit(number, pl.UInt16))
