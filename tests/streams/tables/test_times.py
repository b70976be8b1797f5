from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from processors.errors import UserError
from streams.tables import source
from streams.tables.columns import Column
from tests.streams.tables.reading import SHANGHAI, read, rows, saved

TIME = [Column("time", "time", ["数据采集时间"], required=True)]
EVENING = datetime(2024, 1, 31, 21, 5, tzinfo=SHANGHAI)
SPELLINGS = [
    *("2024-01-31 21:05:00", "2024-01-31T21:05:00", "2024/01/31 21:05:00", "2024/1/31 21:05"),
    *("2024.01.31 21:05", "2024-01-31T21:05:00+08:00", "2024-01-31 21:05:00.000000+0800"),
    *("2024-01-31T13:05:00Z", "2024-01-31 13:05:00 UTC", "2024-01-31 07:35:00-05:30"),
    *("2024-01-31 21:05:00+08", "2024-01-31T21:05+08:00[Asia/Shanghai]", "2024-01-31 21:05:00,000"),
    *("2024年1月31日 21:05", "2024年01月31日21时05分00秒", "2024年1月31日 星期三 下午9点05分"),
    *("2024/1/31 下午 9:05:00", "2024-01-31 09:05:00 PM", "1/31/2024 9:05 pm", "31/01/2024 21:05"),
    *("31.01.2024 21:05", "1/31/24 21:05", "31 Jan 2024 21:05", "31-JAN-24 21:05"),
    *("January 31st, 2024 at 9:05 PM", "Wed Jan 31 13:05:00 +0000 2024", "31/Jan/2024:21:05:00"),
    *("Wed Jan 31 21:05:00 CST 2024", "Wed Jan 31 2024 21:05:00 GMT+0800 (中国标准时间)"),
    *("20240131210500", "202401312105", "240131210500", "20240131210500000", "20240131T130500Z"),
    *("20240131 2105", "2024-01-31_21-05-00", "1706706300", "1706706300.0", "1706706300000"),
    *("1706706300000000", "1706706300000000000", "45322.878472", "２０２４-０１-３１　２１：０５"),
    *(" 2024-01-31 21:05:00 ", '="2024-01-31 21:05:00"'),
]


def times(folder, cells, **options):
    path = saved(folder, "time\tnote\n" + "".join(f"{cell}\tx\n" for cell in cells))
    return [row[0] for row in rows(path, TIME, **options)]


@pytest.mark.parametrize("cell", SPELLINGS)
def test_spelling_is_read(tmp_path, cell):
    assert times(tmp_path, [cell]) == [EVENING]


@pytest.mark.parametrize("first", [0, 1, 5, SPELLINGS.index("1706706300")])
def test_spellings_may_be_mixed(tmp_path, first):
    cells = SPELLINGS[first:] + SPELLINGS[:first]
    assert times(tmp_path, cells) == [EVENING] * len(cells)


@settings(max_examples=30)
@given(
    instants=st.lists(st.datetimes(datetime(2013, 1, 1), datetime(2060, 1, 1)), min_size=1),
    pattern=st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S.%f%z", "%Y年%m月%d日 %I:%M:%S.%f %p", "%d.%m.%Y %H:%M:%S,%f"]
    ),
)
def test_written_time_is_read_back_to_the_millisecond(tmp_path, instants, pattern):
    instants = [each.replace(tzinfo=SHANGHAI) for each in instants]
    expected = [each - timedelta(microseconds=each.microsecond % 1000) for each in instants]
    assert times(tmp_path, [each.strftime(pattern) for each in instants]) == expected


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-02-30 10:00:00", "2024-01-31 25:00:00", "0000-00-00 00:00:00", "0", "12", "10:00"),
        *("2024-01-31 21:05:00 PST", "2024-01-31 21:05:00+99:00", "2.02401E+13", "1.70671E+12"),
        *("inf", "nan", "9999-12-31 23:59:59", "2024-01-31 21:05:001", "2024-01-31 2"),
    ],
)
def test_what_is_no_time_is_skipped(tmp_path, cell):
    assert times(tmp_path, [SPELLINGS[0], cell]) == [EVENING]


@pytest.mark.parametrize(
    ("cells", "day"),
    [
        (["01/02/2024", "13/02/2024"], date(2024, 2, 1)),
        (["01/02/2024", "02/13/2024"], date(2024, 1, 2)),
        (["17-01-03", "17-01-14", "17-01-25"], date(2017, 1, 3)),
        (["17/01/24", "18/01/24", "19/01/24"], date(2024, 1, 17)),
    ],
)
def test_later_rows_settle_the_order_of_day_and_month(tmp_path, monkeypatch, cells, day):
    monkeypatch.setattr(source, "BLOCK_BYTES", 40)
    assert times(tmp_path, cells[:1] * 5 + cells)[0].astimezone(SHANGHAI).date() == day


@pytest.mark.parametrize("others", [["03/02/2024"], ["13/02/2024", "14/02/2024", "02/15/2024"]])
def test_unsettled_date_stops_with_line_value_and_fix(tmp_path, others):
    message = "line 3, '01/02/2024 9:00' may be 2024-01-02 or 2024-02-01, .* year first"
    with pytest.raises(UserError, match=message):
        times(tmp_path, [SPELLINGS[0], "01/02/2024 9:00", *others])


@pytest.mark.parametrize(
    ("order", "other", "day"),
    [
        ("dmy", "03/02/2024", date(2024, 2, 1)),
        ("mdy", "03/02/2024", date(2024, 1, 2)),
        ("mdy", "13/02/2024", date(2024, 2, 1)),
    ],
)
def test_stated_order_settles_what_the_file_leaves_open(tmp_path, order, other, day):
    path = saved(tmp_path, f"date\n01/02/2024\n{other}\n")
    assert rows(path, [Column("date", "date")], date_order=order)[0] == (day,)


def test_changes_of_the_clock_lose_no_row(tmp_path):
    cells = ["2024-03-10 02:30:00", "2024-11-03 01:30:00"]
    assert times(tmp_path, cells, timezone=ZoneInfo("America/New_York")) == [
        datetime(2024, 3, 10, 7, 30, tzinfo=UTC),
        datetime(2024, 11, 3, 5, 30, tzinfo=UTC),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "数据采集时间,time\n2024-01-31,21:05:00",
        "数据采集时间,时刻\n2024/1/31,21:05",
        "card,opened,date,time\n20230101,2020-01-01,20240131,210500",
        "time,date\n9:05 PM,31/01/2024",
        "date,time\n45322,0.878472",
    ],
)
def test_date_and_time_in_two_columns_are_joined(tmp_path, text):
    assert rows(saved(tmp_path, text), TIME) == [(EVENING,)]


def test_each_time_of_day_takes_its_own_date(tmp_path):
    layout = [Column(name, "time", [f"{name}_time"]) for name in ("start", "end")]
    text = "start_time,end_time,end_date,start_date\n21:05,07:05,2024-02-01,2024-01-31\n"
    assert rows(saved(tmp_path, text), layout) == [(EVENING, EVENING + timedelta(hours=10))]


def test_time_of_day_with_no_date_is_an_error(tmp_path):
    with pytest.raises(UserError, match="holds times of day, and no column holds their dates"):
        read(saved(tmp_path, "date,time\n0131,21:05:00\n"), TIME)


def test_date_is_the_local_one(tmp_path):
    path = saved(tmp_path, "date\n2024-01-30T20:00:00Z\n2024/1/31\n20240131\n45322\n")
    assert rows(path, [Column("date", "date")]) == [(date(2024, 1, 31),)] * 4
