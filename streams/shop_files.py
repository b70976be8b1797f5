"""Reads shop logs and baskets, or the same from POS events."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from processors.baskets.baskets import Baskets, ShopBasket, shop_baskets
from processors.errors import UserError
from processors.shops.features import AMOUNT_MAX
from streams.tables.columns import LINE, Column, Layout, ReadOptions
from streams.tables.reader import Table
from streams.tables.rows import count_rows
from streams.tables.skipped import Skipped
from streams.tables.source import open_source

_TIME = Column(
    "time",
    "time",
    (
        "时间",
        "timestamp",
        "datetime",
        "交易时间",
        "消费时间",
        "支付时间",
        "成交时间",
        "date",
        "日期",
    ),
    required=True,
)
_SHOP = Column(
    "shop",
    "text",
    (
        *("店铺", "商户", "store", "merchant", "shop_id", "store_id", "merchant_id", "shop_name"),
        *("店铺编号", "店铺名称", "商铺", "商店", "商家", "商户编号", "商户号", "商户名称"),
        *("门店", "门店编号", "门店名称", "terminal", "设备ID"),
    ),
    required=True,
)
_AMOUNT = Column(
    "amount",
    "number",
    (
        "金额",
        "交易金额",
        "消费金额",
        "实际金额",
        "实付金额",
        "支付金额",
        "销售额",
        "total",
        "sales",
    ),
    required=True,
)
_CUSTOMER = Column(
    "customer",
    "text",
    (
        "顾客",
        "客户",
        "customer_id",
        "member",
        "会员",
        "会员号",
        "会员卡号",
        "顾客编号",
        "客户编号",
        "卡号",
    ),
    required=True,
)
_BASKET = Column(
    "basket",
    "text",
    (
        *("购物篮", "basket_id", "transaction", "transaction_id", "order", "order_id", "receipt"),
        *("invoice", "invoice_no", "购物篮编号", "订单号", "订单编号", "订单ID", "小票号", "单号"),
    ),
    required=True,
)
_ITEM = Column(
    "item",
    "text",
    (
        "商品",
        "product",
        "item_name",
        "商品名称",
        "品名",
        "item_id",
        "product_id",
        "商品ID",
        "barcode",
    ),
    required=True,
)

SHOP_LOG = (_TIME, _SHOP, _AMOUNT)
BASKET_ROWS = (_BASKET, _ITEM)
_DATE = replace(_TIME, kind="date", aliases=("date", "日期", *_TIME.aliases))
SHOP_BASKETS: dict[ShopBasket, Layout] = {
    "visit": (_DATE, _SHOP, _CUSTOMER),
    "day": (_DATE, _SHOP),
    "customer": (_SHOP, _CUSTOMER),
}
TRANSACTION_LAYOUTS = (SHOP_LOG,)
BASKET_LAYOUTS = (BASKET_ROWS, SHOP_BASKETS["visit"])


def read_transactions(path: Path, options: ReadOptions, skipped: Skipped) -> Iterator[pl.DataFrame]:
    """Chunks of `shop`, `amount` and a local `time`."""
    with open_source(path) as source:
        table = Table(source, options)
        chunks = table.read(SHOP_LOG, skipped)
        for chunk in chunks:
            is_sane = pl.col("amount").abs() < AMOUNT_MAX
            count_rows(skipped, "an impossible amount", chunk.filter(~is_sane), str(path))
            yield chunk.filter(is_sane).with_columns(
                pl.col("time").dt.convert_time_zone(options.timezone.key)
            )


def read_baskets(
    path: Path,
    kind: ShopBasket | None,
    products: Sequence[Path],
    options: ReadOptions,
    skipped: Skipped,
) -> Baskets:
    with open_source(path) as source:
        table = Table(source, options)
        if kind is None:
            layout: Layout = table.choose(BASKET_ROWS, *SHOP_BASKETS.values())
            if layout is BASKET_ROWS:
                return Baskets.from_rows(_whole(table.read(layout, skipped), path))
            kind = next(name for name, each in SHOP_BASKETS.items() if each is layout)
        log = _whole(table.read(SHOP_BASKETS[kind], skipped), path)
    return shop_baskets(log.rename({"time": "date"}, strict=False), kind)


def _whole(chunks: Iterable[pl.DataFrame], path: Path) -> pl.DataFrame:
    if kept := [chunk.drop(LINE) for chunk in chunks]:
        return pl.concat(kept)
    raise UserError(f"{path} has no baskets.")
