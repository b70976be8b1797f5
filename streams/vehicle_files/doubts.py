"""Signs that a table of fixes means something else by its columns than we do."""

from collections.abc import Iterator

import polars as pl

from processors.wire.fixes import Position

# A garage gives many invalid fixes too, but all at one place.
INVALID_SHARE_MAX = 0.9
INVALID_PLACES_MAX = 100


def doubts_about(fixes: pl.DataFrame, headers: dict[str, str]) -> Iterator[str]:
    """Each with its remedy. `headers` are those of the table's columns, by name."""
    placed = fixes.filter(pl.col("position") != Position.ABSENT.value)
    if 2 * ((placed["latitude"].abs() > 90) & (placed["longitude"].abs() <= 90)).sum() > len(
        placed
    ):
        yield (
            f"latitude and longitude look swapped; if so, give --column "
            f"latitude={headers['longitude']} --column longitude={headers['latitude']}"
        )
    invalid = placed.filter(position=Position.INVALID.value)["latitude"]
    is_moving = invalid.n_unique() > INVALID_PLACES_MAX
    if (
        "position_status" in headers
        and is_moving
        and len(invalid) > INVALID_SHARE_MAX * len(placed)
    ):
        yield (
            "nearly all fixes are invalid, as 0 means valid; if 1 does here, give "
            f"--column position_valid={headers['position_status']}"
        )
