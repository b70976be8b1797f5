"""Joins what stood where with what was sold.

A layout is a shop's cabinet as photographed on one day. It holds until the next, and the first
also stands for the time before it. A stand is one product in one layout.
"""

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

import polars as pl

from processors.product_names import name_key

LAYOUT = ["terminal", "since"]
STAND = [*LAYOUT, "product"]
# Stands for the day of a photo that has none.
UNDATED = date(1900, 1, 1)
STALE_DAYS = 62


class Stands(NamedTuple):
    facings: pl.DataFrame
    """STAND, row and column: one for each pack shown."""
    monthly: pl.DataFrame
    """STAND, month, name, facings, row and column of the middle facing, price, days and sales."""
    left_out: dict[str, int]
    """Facings, by reason."""
    stale_share: float
    """Of the days with sales, those more than STALE_DAYS from their layout's photo."""


class NoMatch(Exception):
    def __init__(self, what: str, hint: str) -> None:
        self.what, self.hint = what, hint


def join_stands(facings: pl.DataFrame, scans: pl.DataFrame, names: Mapping[str, str]) -> Stands:
    """`names` is by barcode. An item of either frame is a barcode or a name."""
    items = pl.concat([facings["item"], scans["item"].unique().cast(pl.String)]).drop_nulls()
    products = (
        items.unique()
        .to_frame()
        .with_columns(name=pl.col("item").replace(dict(names)))
        .with_columns(product=name_key(pl.col("name")))
    )
    scans = scans.join(
        products.select(pl.col("item").cast(pl.Categorical), "product"), "item", "left"
    )
    days = scans.select("terminal", "day").unique().cast({"terminal": pl.String})
    facings = facings.with_columns(pl.col("since").fill_null(UNDATED))
    facings = facings.join(products, "item", maintain_order="left")

    latest = facings.unique([*LAYOUT, "row", "column"], keep="last")
    in_shops = latest.join(days, "terminal", "semi")
    if in_shops.is_empty():
        ours, theirs = facings["terminal"].min(), days["terminal"].min()
        raise NoMatch("terminal", f"it has {ours!r}, and they have {theirs!r}")
    sold = in_shops.join(scans.select("product").unique(), "product", "semi")
    if sold.is_empty():
        ours, theirs = in_shops["item"].min(), scans["item"].drop_nulls()[0]
        advice = "give --products, a price list that ties names to barcodes"
        raise NoMatch("product", f"it has {ours!r}, and they have {theirs!r}; {advice}")

    days = _with_layouts(days, in_shops)
    monthly = _monthly(sold, scans, days)
    left_out = {
        "a position photographed again on the same day": facings.height - latest.height,
        "a pack in a shop with no sales": latest.height - in_shops.height,
        "a product that no scan names": in_shops.height - sold.height,
    }
    is_stale = (pl.col("day") - pl.col("since")).dt.total_days().abs() > STALE_DAYS
    stale_share = days.select((is_stale & (pl.col("since") != UNDATED)).mean()).item()
    return Stands(sold.select(*STAND, "row", "column"), monthly, left_out, stale_share)


def _with_layouts(days: pl.DataFrame, facings: pl.DataFrame) -> pl.DataFrame:
    is_first = pl.col("since") == pl.col("since").min().over("terminal")
    start = pl.when(is_first).then(pl.lit(UNDATED)).otherwise("since")
    layouts = facings.select(LAYOUT).unique().with_columns(day=start).sort("day")
    return (
        days.sort("day")
        .join_asof(layouts, on="day", by="terminal", check_sortedness=False)
        .drop_nulls("since")
        .with_columns(month=pl.col("day").dt.to_string("%Y-%m"))
    )


def _monthly(facings: pl.DataFrame, scans: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """A product that was shown and not sold has a row of 0. A day counts if it has a scan."""
    stands = (
        facings.with_columns(pl.col("name").min().over("product"))
        .sort("row", "column")
        .group_by(STAND)
        .agg(pl.col("name", "row", "column").get((pl.len() - 1) // 2), facings=pl.len())
    )
    # The median price, since a mean would fall with each discounted carton as the packs rose.
    totals = (
        scans.join(days.cast({"terminal": pl.Categorical}), ["terminal", "day"])
        .group_by(*STAND, "month")
        .agg(pl.col("price").filter(pl.col("price") > 0).median(), sales=pl.col("packs").sum())
        .cast({"terminal": pl.String})
    )
    price = pl.col("price")
    prices = scans.filter(price > 0).group_by("product").agg(usual=price.median())
    return (
        stands.join(days.group_by(*LAYOUT, "month").agg(days=pl.len()), LAYOUT)
        .join(totals, [*STAND, "month"], "left")
        .join(prices, "product", "left")
        .with_columns(
            price=pl.coalesce(price, price.median().over("terminal", "product"), "usual").round(3),
            sales=pl.col("sales").fill_null(0).clip(0).round(3),
        )
        .drop("usual")
        .sort("terminal", "month", "since", "row", "column")
    )
