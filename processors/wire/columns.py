"""Fixes from a data frame. Apart from fixes.py, so that the gateway does not load polars."""

import polars as pl

from processors.wire.fixes import FIX, Fixes, Position, blank_fixes


def fixes_of_columns(rows: pl.DataFrame) -> Fixes:
    """Takes the columns named as fields. Without a `position`, every position is valid."""
    fixes = blank_fixes(rows.height)
    fixes["position"] = Position.VALID
    for name in set(rows.columns).intersection(FIX.names or ()):
        fixes[name] = rows[name].to_numpy()
    return fixes
