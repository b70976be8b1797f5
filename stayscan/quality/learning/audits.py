"""An operator's own verdicts on terminals: `terminal,class`, with `month` if they differ by it."""

from pathlib import Path

import polars as pl

from processors.errors import UserError
from sinks.tables.text import printable
from streams.tables.columns import LINE, Column, ReadOptions
from streams.tables.reader import read_whole
from streams.tables.skipped import Skipped

_TERMINAL_HEADERS = ("terminal_id", "终端", "终端编号", "终端号", "设备ID", "客户编码", "许可证号")
_LAYOUT = (
    Column("terminal", "text", _TERMINAL_HEADERS, required=True),
    Column(
        "class", "text", ("label", "verdict", "类别", "分类", "标签", "核查结果"), required=True
    ),
    Column("month", "text", ("月份", "年月", "date", "日期")),
)
# The words after the Chinese ones are those of the simulator's truth file.
_WORDS = {
    "high": ("high", "high quality", "高质量", "优质", "honest"),
    "normal": ("normal", "正常", "一般", "普通"),
    "abnormal": ("abnormal", "异常", "cheating", "closed"),
}
_CLASS_OF_WORD = {word: name for name, words in _WORDS.items() for word in words}
# 2026-03, 2026/3/1, 2026年3月, 202603 and 20260301.
_MONTH = r"^(?<year>(?:19|20)\d\d)\s*[-/.年]?\s*(?<number>1[0-2]|0?[1-9])(?:$|\D|[0-3]\d$)"


def share_column_flags(flags: list[str]) -> tuple[list[str], list[str]]:
    """The `--column` flags for the events, and those for the audits. `terminal` is for both."""
    named = [(flag.partition("=")[0].strip().lower(), flag) for flag in flags]
    return (
        [flag for name, flag in named if name not in ("class", "month")],
        [flag for name, flag in named if name in ("terminal", "class", "month")],
    )


def read_audits(path: Path, options: ReadOptions, skipped: Skipped) -> pl.DataFrame:
    """One row for each terminal and month. The month is null where none is given."""
    rows = read_whole(path, _LAYOUT, options, skipped)
    if "month" not in rows.columns:
        rows = rows.with_columns(month=pl.lit(None, pl.String))
    parts = pl.col("month").str.extract_groups(_MONTH).struct
    audits = rows.with_columns(
        pl.col("class").str.to_lowercase().replace_strict(_CLASS_OF_WORD, default=None),
        month=parts.field("year") + "-" + parts.field("number").str.zfill(2),
    )
    for name, wanted in (("class", "high, normal or abnormal"), ("month", "like 2026-03")):
        unread = rows.filter(audits[name].is_null() & rows[name].is_not_null())
        if len(unread):
            line, cell = unread.select(LINE, name).row(0)
            raise UserError(f"{path}, line {line}: the {name} must be {wanted}, not {cell!r}.")
    audits = audits.unique(["terminal", "month", "class"], keep="first", maintain_order=True)
    conflicts = audits.filter(~pl.struct("terminal", "month").is_first_distinct())
    if len(conflicts):
        line, terminal = conflicts.select(LINE, "terminal").row(0)
        raise UserError(f"{path}, line {line}: {printable(terminal)} already has another class.")
    return audits.drop(LINE)
