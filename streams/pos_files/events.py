"""POS events from tables and JSON Lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from processors.errors import UserError
from processors.quality.calendar import Calendar
from processors.quality.cleaning import REASONS, Cleaner, Fault, Fields, is_terminal_id
from processors.quality.rows import EVENT, Floats, Rows
from processors.values import Values
from streams.tables.columns import LINE, Column, ReadOptions
from streams.tables.reader import Table
from streams.tables.skipped import Skipped
from streams.tables.source import open_source

TERMINAL = Column(
    "terminal",
    "text",
    (
        *("terminal_id", "terminal_no", "till", "终端", "终端编号", "终端号", "终端ID", "终端编码"),
        *("设备ID", "设备编号", "设备号", "device_id", "store_id", "shop_id", "门店编号"),
        *("门店编码", "门店ID", "店铺编号", "客户编码", "客户编号", "零售户编码", "许可证号"),
        *("device", "store", "shop", "门店"),
    ),
    strict=True,
)
TIME = Column(
    "time",
    "time",
    (
        *("timestamp", "datetime", "event_time", "scan_time", "sale_time", "时间", "扫码时间"),
        *("销售时间", "交易时间", "成交时间", "支付时间", "事件时间", "下单时间", "订单时间"),
        *("日期时间", "date", "销售日期", "交易日期", "日期"),
    ),
    required=True,
)
RECEIPT = Column(
    "receipt",
    "text",
    (
        *("receipt_id", "receipt_no", "order_id", "order_no", "小票号", "小票", "小票编号"),
        *("单据号", "销售单号", "订单号", "订单ID", "订单编号", "流水号", "单号"),
    ),
)
BARCODE = Column(
    "barcode",
    "text",
    (
        *("ean", "条码", "条形码", "商品条码", "商品条形码", "卷烟条码", "商品编码", "商品ID"),
        *("商品编号", "product_id", "sku", "product", "商品", "商品名称"),
    ),
    strict=True,
)
POS_EVENTS = (
    TERMINAL,
    TIME,
    Column("id", "text", ("event_id", "事件ID", "事件编号")),
    Column("type", "text", ("event_type", "事件类型", "类型")),
    RECEIPT,
    BARCODE,
    Column("quantity", "number", ("qty", "数量", "销量", "销售数量"), strict=True),
    Column("unit", "text", ("单位", "计量单位", "销售单位")),
    Column("price", "number", ("unit_price", "单价", "售价", "销售单价", "价格"), strict=True),
    Column("amount", "number", ("实际金额", "实收金额", "销售金额", "金额")),
    Column("payment", "text", ("payment_method", "支付方式", "付款方式", "支付类型")),
    Column("movement", "text", ("库存变动", "变动类型", "库存类型")),
)
_TEXTS = ("id", "type", "movement", "receipt", "barcode", "unit", "payment")

EVENT_COLUMNS = [name for name in EVENT.names or () if name != "terminal"]


def is_pos_table(table: Table) -> bool:
    """A time with something that only a till has beside it."""
    found = table.found(POS_EVENTS)
    return "time" in found and bool(found.keys() & {"terminal", "receipt", "barcode", "price"})


def read_lines(table: Table, stem: str, skipped: Skipped) -> Iterator[pl.DataFrame]:
    """Chunks with a terminal and whichever other columns of POS_EVENTS the table has."""
    found = table.found(POS_EVENTS)
    for frame in table.read(POS_EVENTS, skipped):
        if "terminal" not in found:
            named = pl.col("terminal").fill_null(stem) if "terminal" in frame else pl.lit(stem)
            frame = frame.with_columns(terminal=named)
        if "amount" in found and "price" not in found:
            quantity = pl.col("quantity").fill_null(1) if "quantity" in frame else pl.lit(1)
            price = pl.when(quantity != 0).then((pl.col("amount") / quantity).round(3))
            frame = frame.with_columns(price=price)
        yield frame.drop("amount", strict=False)


def read_events(
    paths: Sequence[Path], options: ReadOptions, skipped: Skipped, now_ms: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The lines that can be used, and beside them their terminal, EVENT_COLUMNS and `file`."""
    cleaner = Cleaner(Calendar(options.timezone))
    for number, path in enumerate(paths):
        own = Skipped()
        with open_source(path) as source:
            for lines in read_lines(Table(source, options), source.stem, own):
                _refuse_rounded_barcodes(own)
                events, faults = cleaner.clean(_fields(lines), now_ms)
                faults[~_has_terminal(lines["terminal"]).to_numpy()] = Fault.TERMINAL
                for fault in np.unique(faults[faults > 0]).tolist():
                    rows = np.flatnonzero(faults == fault)
                    own.add(REASONS[fault], len(rows), path, lines[LINE][int(rows[0])])
                frame = pl.DataFrame({name: events[name] for name in EVENT_COLUMNS})
                frame = frame.with_columns(lines["terminal"], file=pl.lit(number, pl.UInt32))
                if faults.any():
                    lines, frame = lines.filter(faults == 0), frame.filter(faults == 0)
                if frame.height:
                    yield lines, frame
        _refuse_rounded_barcodes(own)
        skipped.update(own)


def event_rows(frame: pl.DataFrame) -> tuple[list[bytes], Rows]:
    """The terminals of a frame from `read_events`, and its events, which give their places."""
    names = frame["terminal"].unique(maintain_order=True)
    events = np.empty(frame.height, EVENT)
    for name in EVENT_COLUMNS:
        events[name] = frame[name].to_numpy()
    events["terminal"] = frame["terminal"].cast(pl.Enum(names)).to_physical().to_numpy()
    return [name.encode() for name in names], events


def _refuse_rounded_barcodes(skipped: Skipped) -> None:
    """Leaving those rows out would leave out the cigarettes, and mark every shop down."""
    for line in skipped.summary():
        if "barcode rounded" in line:
            place = line.partition("(first: ")[2].removesuffix(")")
            raise UserError(
                f"In {place} a spreadsheet has rounded the barcode, as in 6.90103E+12; export the "
                "file again, or save it with that column formatted as text."
            )


def _has_terminal(terminals: pl.Series) -> pl.Series:
    unusable = [
        name for name in terminals.drop_nulls().unique() if not is_terminal_id(name.encode())
    ]
    return terminals.is_not_null() & ~terminals.is_in(unusable).fill_null(False)


def _fields(lines: pl.DataFrame) -> Fields:
    def numbers(name: str) -> Floats:
        return np.array(lines[name], float) if name in lines else np.full(lines.height, np.nan)

    return Fields(
        time_ms=np.array(lines["time"].to_physical()),
        quantity=numbers("quantity"),
        price=numbers("price"),
        **{name: _texts(lines, name) for name in _TEXTS},
    )


def _texts(lines: pl.DataFrame, name: str) -> Values:
    if name not in lines:
        return Values(b"", np.zeros(lines.height, np.int64), np.zeros(lines.height, np.int64))
    sizes = lines[name].str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    ends = sizes.cumsum()
    return Values(lines[name].str.join("").cast(pl.Binary).item(), ends - sizes, ends)
