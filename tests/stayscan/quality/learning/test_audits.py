from zoneinfo import ZoneInfo

import polars as pl
import pytest

from processors.errors import UserError
from processors.learning.months import relabelled
from stayscan.quality.learning.audits import read_audits
from streams.tables.columns import ReadOptions
from streams.tables.skipped import Skipped


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "audits.csv").write_text(text, encoding="utf-8")
        return read_audits(tmp_path / "audits.csv", ReadOptions(ZoneInfo("UTC")), Skipped())

    return read


@pytest.mark.parametrize(
    "month",
    ["2026-01", "2026/1", "2026年1月", "202601", "20260115", "2026-01-15", "2026/1/15 8:00"],
)
def test_months_and_classes_as_people_write_them(read, month):
    audits = read(f"终端编号,月份,核查结果\n007,{month},异常\n008,{month},High\n")
    assert audits.select("terminal", "month", "class").rows() == [
        ("007", "2026-01", "abnormal"),
        ("008", "2026-01", "high"),
    ]


def test_a_label_with_no_month_covers_the_months_without_their_own(read):
    audits = read("terminal,month,class\nA,,high\nA,2026-11,abnormal\nA,,high\n")
    months = pl.DataFrame(
        {"terminal": ["A", "A", "B"], "month": ["2026-10", "2026-11", "2026-10"], "class": "normal"}
    )
    assert relabelled(months, audits)["class"].to_list() == ["high", "abnormal"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("B,,fine", "line 3: the class must be high, normal or abnormal, not 'fine'"),
        ("B,2026-13,high", "line 3: the month must be like 2026-03"),
        ("A,,normal", "line 3: A already has another class"),
    ],
)
def test_a_label_that_cannot_be_used_stops_the_run(read, row, message):
    with pytest.raises(UserError, match=message):
        read(f"terminal,month,class\nA,,high\n{row}\n")
