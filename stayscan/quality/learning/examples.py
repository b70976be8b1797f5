"""The terminal-months that the forest learns from."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from processors.errors import UserError
from processors.learning.months import relabelled, without_stubs
from stayscan.quality.learning.measures import measure_files
from stayscan.settings import Settings
from streams.tables.skipped import Skipped


def labelled_months(
    files: Sequence[Path],
    audits: pl.DataFrame | None,
    settings: Settings,
    columns: list[str] | None,
    skipped: Skipped,
) -> pl.DataFrame:
    """`class` is the audit's if there are audits, and otherwise the score's."""
    # A forest that is already in use must not label the months for its successor.
    quality = settings.quality.model_copy(update={"model": None})
    scored = measure_files(files, settings.model_copy(update={"quality": quality}), columns).months
    months = without_stubs(scored).sort("terminal", "month")
    skipped.note("a month with too few days to learn from", len(scored) - len(months))
    if audits is not None:
        same = (pl.col("month") == pl.col("month_right")) | pl.col("month").is_null()
        used = audits.with_row_index().join(months.select("terminal", "month"), on="terminal")
        unused = len(audits) - used.filter(same)["index"].n_unique()
        if unused == len(audits):
            raise UserError("No terminal and month of the --labels file is among the events.")
        skipped.add("a label for a terminal or month that is not among the events", unused)
        months = relabelled(months, audits)
    return months
