"""The eight features of a shop."""

from collections.abc import Iterable

import polars as pl

FEATURES = ("ticket", "morning", "afternoon", "evening", "weekday", "weekend", "total", "count")
AFTERNOON_HOUR = 12
EVENING_HOUR = 18

# Amounts are added as whole numbers, so that the order of the rows cannot change a total.
_PARTS_PER_UNIT = 10_000
AMOUNT_MAX = 1e14
_CHUNKS_PER_MERGE = 16


def shop_features(transactions: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One row for each shop, by name. Each chunk has `shop`, `amount` and a local `time`."""
    sums: list[pl.DataFrame] = []
    for chunk in transactions:
        sums.append(_sums(chunk))
        if len(sums) == _CHUNKS_PER_MERGE:
            sums = [_merged(sums)]
    if not sums:
        return pl.DataFrame(schema=["shop", *FEATURES])
    total = pl.col("parts").cast(pl.Float64) / _PARTS_PER_UNIT
    return (
        _merged(sums)
        .with_columns(
            ticket=(total / pl.col("count")).round(4),
            afternoon=pl.col("count") - pl.col("morning") - pl.col("evening"),
            weekday=pl.col("count") - pl.col("weekend"),
            total=total.round(4),
        )
        .select("shop", *FEATURES)
        .sort("shop")
    )


def _sums(chunk: pl.DataFrame) -> pl.DataFrame:
    local = pl.col("time").dt.replace_time_zone(None)
    return (
        chunk.lazy()
        .with_columns(local)
        .select(
            "shop",
            parts=(pl.col("amount") * _PARTS_PER_UNIT).round().cast(pl.Int128),
            count=pl.lit(1, pl.Int64),
            morning=(pl.col("time").dt.hour() < AFTERNOON_HOUR).cast(pl.Int64),
            evening=(pl.col("time").dt.hour() >= EVENING_HOUR).cast(pl.Int64),
            weekend=(pl.col("time").dt.weekday() > 5).cast(pl.Int64),
        )
        .group_by("shop")
        .sum()
        .collect()
    )


def _merged(sums: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(sums).group_by("shop").sum()
