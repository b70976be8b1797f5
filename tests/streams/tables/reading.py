"""A small layout, and ways to read a file with it."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from streams.tables.columns import Column, ReadOptions
from streams.tables.reader import read_whole
from streams.tables.skipped import Skipped

SHANGHAI = ZoneInfo("Asia/Shanghai")
SALES = (
    Column("shop", "text", ("门店",), required=True),
    Column("time", "time", ("成交时间",), required=True),
    Column("price", "number", ("单价",)),
)
CLEAN = "shop,time,price\n007,2024-01-31 09:15:00,12.5\n芙蓉王店,2024-02-01 21:05:30,1234\n"
CLEAN_ROWS = [
    ("007", datetime(2024, 1, 31, 1, 15, tzinfo=UTC), 12.5),
    ("芙蓉王店", datetime(2024, 2, 1, 13, 5, 30, tzinfo=UTC), 1234.0),
]


def saved(folder, content, name="sales.csv"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path, layout=SALES, timezone=SHANGHAI, flags=None, date_order=None):
    skipped = Skipped()
    options = ReadOptions.from_flags(timezone, flags, layout, date_order=date_order)
    return read_whole(path, layout, options, skipped), skipped


def rows(path, layout=SALES, **options):
    frame, _ = read(path, layout, **options)
    return frame.drop("line").rows()
