"""Simulated events as messages and as files."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from processors.errors import UserError
from sinks.tables.files import replacing

TABLE_ENDINGS = (".jsonl", ".ndjson", ".csv", ".parquet")
# No simulator writes these, and a file so named would be taken for something else.
MISLEADING_ENDINGS = (".gz", ".zip", ".xlsx", ".xls", ".json", ".tsv")


def json_lines(events: pl.DataFrame) -> pl.Series:
    """One JSON object for each event, without its empty fields. No value needs escaping."""
    parts: list[pl.Expr] = []
    for name, kind in events.schema.items():
        opening = "," if parts else "{"
        quote = "" if kind.is_numeric() else '"'
        parts.append(pl.concat_str(pl.lit(f'{opening}"{name}":{quote}'), name, pl.lit(quote)))
    line = pl.concat_str(*parts, pl.lit("}"), ignore_nulls=True)
    return _with_iso_times(events).select(line).to_series()


def write_events(frames: Iterable[pl.DataFrame], path: Path) -> int:
    """In the format that the name's ending says, a frame at a time. Returns how many."""
    ending = path.suffix.lower()
    if ending not in TABLE_ENDINGS:
        raise UserError(f"The name {path} must end in .jsonl, .csv or .parquet.")
    count = 0

    def counted() -> Iterator[pl.DataFrame]:
        nonlocal count
        for events in frames:
            count += len(events)
            yield events

    with replacing(path) as file:
        if ending == ".parquet":
            _write_parquet(counted(), file)
        elif ending == ".csv":
            for index, events in enumerate(counted()):
                _with_iso_times(events).write_csv(file, include_header=index == 0)
        else:
            for lines in map(json_lines, counted()):
                lines.to_frame().write_csv(file, include_header=False, quote_style="never")
    return count


def _write_parquet(frames: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(frames, pl.DataFrame())
    source = register_io_source(lambda *_: chain([first], frames), schema=first.schema)
    source.sink_parquet(file)


def _with_iso_times(events: pl.DataFrame) -> pl.DataFrame:
    """Formatting is slow and many events share a second, so each second is done once."""
    time = events["time"]
    distinct = time.unique().sort()
    text = distinct.dt.to_string("%Y-%m-%dT%H:%M:%S%:z")
    return events.with_columns(time=text.gather(distinct.search_sorted(time)))
