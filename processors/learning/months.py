"""Scored terminal-months as material to learn from."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from processors.learning.features import FEATURE_NAMES, Features, as_whole_months
from processors.quality.rules import CLASSES


def without_stubs(months: pl.DataFrame) -> pl.DataFrame:
    """A few days at either end of the data would pass for a month with little in it."""
    return months.filter(2 * pl.col("scored_days") >= pl.col("scored_days").max())


def trusted(days: pl.DataFrame, months: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The months classed high, and their days."""
    months = months.filter(pl.col("class") == "high")
    dated = days.with_columns(month=pl.col("date").dt.to_string("%Y-%m"))
    return dated.join(months, on=["terminal", "month"], how="semi"), months


def labels_of(months: pl.DataFrame) -> NDArray[np.int64]:
    return np.array([CLASSES.index(name) for name in months["class"]], dtype=np.int64)


def features_of(months: pl.DataFrame) -> Features:
    month_days = months["month"].str.to_date("%Y-%m").dt.days_in_month()
    shares = (months["scored_days"] / month_days).to_numpy()
    return as_whole_months(months.select(FEATURE_NAMES).to_numpy().astype(np.float64), shares)


def relabelled(months: pl.DataFrame, audits: pl.DataFrame) -> pl.DataFrame:
    """The audited months, with the audit's `class`.

    An audit with no month holds for each month of its terminal that has none of its own.
    """
    dated = audits.filter(pl.col("month").is_not_null()).select("terminal", "month", dated="class")
    undated = audits.filter(pl.col("month").is_null()).select("terminal", undated="class")
    return (
        months.join(dated, on=["terminal", "month"], how="left", maintain_order="left")
        .join(undated, on="terminal", how="left", maintain_order="left")
        .with_columns(pl.coalesce("dated", "undated").alias("class"))
        .drop("dated", "undated")
        .drop_nulls("class")
    )
