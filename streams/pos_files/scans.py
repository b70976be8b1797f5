"""The sales among POS events, for the analyses. They are cleaned as `quality` cleans them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from processors.errors import UserError
from processors.quality.rows import NO_PRICE, SCAN
from processors.quality.units import THOUSANDTHS
from sinks import clock
from streams.pos_files.price_list import BARCODES
from streams.pos_files.reading import EventReader
from streams.tables.columns import Column, ReadOptions
from streams.tables.reader import read_whole
from streams.tables.skipped import Skipped
from streams.tables.source import Source

PRODUCT_NAMES = (
    Column(
        "name",
        "text",
        ("product", "商品名称", "品名", "卷烟规格名称", "卷烟名称", "名称", "品牌规格"),
        required=True,
    ),
    *BARCODES,
)


def read_scans(source: Source, options: ReadOptions, skipped: Skipped) -> pl.DataFrame:
    """terminal, time_ms, receipt, item, quantity and price, with each `id` once."""
    chunks = [
        events.with_columns(item=lines.get_column("barcode", default=None))
        .filter(kind=SCAN)
        .select(
            pl.col("terminal", "item").cast(pl.Categorical),
            "time_ms",
            pl.col("identity", "receipt").replace(0, None),
            quantity=pl.col("quantity") / THOUSANDTHS,
            price=pl.col("price").replace(NO_PRICE, None) / THOUSANDTHS,
        )
        for lines, events in EventReader(options, skipped, clock.now_ms()).lines([source])
    ]
    if not sum(chunk.height for chunk in chunks):
        cause = f": {skipped.main_reason()}" if skipped.counts else ""
        raise UserError(f"{source.path} has no scans that can be used{cause}.")
    scans = pl.concat(chunks)
    if scans["identity"].count():
        is_new = pl.struct(pl.col("terminal").to_physical(), "identity").is_first_distinct()
        kept = scans.filter(is_new | pl.col("identity").is_null())
        skipped.add("repeated id", scans.height - kept.height, source.path)
        scans = kept
    return scans.drop("identity")


def read_product_names(
    paths: Sequence[Path], options: ReadOptions, skipped: Skipped
) -> dict[str, str]:
    """By barcode. A pack and its carton have the same name."""
    names: dict[str, str] = {}
    for path in paths:
        products = read_whole(path, PRODUCT_NAMES, ReadOptions(options.timezone), skipped)
        codes = [column.name for column in BARCODES if column.name in products]
        if not codes:
            raise UserError(f"{path} has no column barcode, pack_barcode or carton_barcode.")
        for name, *barcodes in products.select("name", *codes).iter_rows():
            for barcode in filter(None, barcodes):
                names.setdefault(barcode, name)
    return names
