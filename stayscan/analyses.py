"""How every analysis begins and ends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from processors.errors import UserError
from sinks.tables.output import Format, output_format, write_results
from stayscan.settings import load_settings
from streams.tables.columns import Layout, ReadOptions
from streams.tables.skipped import Skipped


@contextmanager
def reading(
    inputs: Sequence[Path | None],
    outputs: Sequence[Path | None],
    timezone: str | None,
    columns: Sequence[str] | None,
    *layouts: Layout,
) -> Iterator[tuple[ReadOptions, Skipped]]:
    """Checks the outputs before any work is done, and tells at the end what was skipped."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise UserError(f"{path} is named twice, and writing to it would lose what it holds.")
        if not path.absolute().parent.is_dir():
            raise UserError(f"{path} cannot be written: there is no folder {path.parent}.")
        taken.add(path.resolve())
    skipped = Skipped()
    zone = load_settings(timezone=timezone).timezone
    yield ReadOptions.from_flags(zone, columns, *layouts), skipped
    skipped.report()


def write_frame(
    frame: pl.DataFrame,
    format: Format | None,
    output: Path | None,
    table_columns: Sequence[str] | None = None,
) -> None:
    if output_format(format, output) == "table":
        frame = frame.with_columns(pl.col(pl.Float64).round(4))
    rows = (
        line for part in frame.iter_slices() for line in part.write_ndjson().encode().splitlines()
    )
    write_results(rows, format, output, table_columns or frame.columns, frame.columns, empty="")
