import pytest

from processors.errors import UserError
from streams.tables.columns import Column, ReadOptions
from streams.tables.reader import Table
from streams.tables.skipped import Skipped
from streams.tables.source import open_source
from tests.streams.tables.reading import CLEAN, CLEAN_ROWS, SALES, SHANGHAI, read, rows, saved

STAYS = tuple(Column(name, "time", required=True) for name in ("start", "end"))


def test_missing_column_names_what_was_sought_what_was_found_and_the_option(tmp_path):
    with pytest.raises(UserError) as error:
        read(saved(tmp_path, CLEAN.replace("time", "when")))
    assert str(error.value).endswith(
        "sales.csv has no column time (or 成交时间); its headers are shop, when, price; "
        "name the right one with --column time=HEADER."
    )


def test_named_header_wins_over_the_usual_one(tmp_path):
    path = saved(tmp_path, "time,Paid At,shop\n2020-01-01,2024-01-31 09:15,007\n")
    assert rows(path, flags=["time=paid at"]) == [CLEAN_ROWS[0][:2]]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("price=cots", r"no column price \(or cots\)"),
        ("prize=cost", "one of shop"),
        ("price", "NAME="),
    ],
)
def test_mistyped_column_option_is_an_error(tmp_path, flag, message):
    with pytest.raises(UserError, match=message):
        read(saved(tmp_path, CLEAN.replace("price", "cost")), flags=[flag])


def test_group_prefix_is_ignored_but_other_prefixes_are_not(tmp_path):
    layout = [Column(name, "number") for name in ("speed", "soc", "latitude")]
    frame, _ = read(saved(tmp_path, "vehicledata_speed,data.soc,start_latitude\n1,2,3\n"), layout)
    assert frame.to_dicts() == [{"speed": 1, "soc": 2, "line": 2}]


def test_layout_is_chosen_by_the_header(tmp_path):
    with open_source(saved(tmp_path, CLEAN.replace("shop", "门店"))) as source:
        table = Table(source, ReadOptions(SHANGHAI))
        assert table.choose(STAYS, SALES) is SALES
        assert table.found(SALES) == {"shop": "门店", "time": "time", "price": "price"}
        with pytest.raises(UserError, match="no column till;"):
            table.choose(STAYS, (*SALES, Column("till", required=True)))


def test_strict_and_nullable_columns(tmp_path):
    layout = [Column("a", "number", strict=True), Column("b", required=True, nullable=True)]
    assert rows(saved(tmp_path, "a,b\nx,1\n,2\n3,\n"), layout) == [(None, "2"), (3, None)]


def test_file_with_no_readable_row_is_an_error(tmp_path):
    with pytest.raises(UserError, match=r"No row of .* can be read: unreadable time .*line 2"):
        read(saved(tmp_path, "shop,time\na,soon\n"))


def test_header_alone_gives_no_rows_and_a_note(tmp_path):
    frame, skipped = read(saved(tmp_path, "shop,time\n"))
    assert (frame.shape, list(skipped.notes)) == ((0, 3), ["a header with no rows below it"])


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_all_columns_are_read_as_they_are(tmp_path, separator):
    text = (
        "Bills, 2024\n\n|size|size|kind|\n1|01|1.0|-|\n2| a ||b|\n|size|size|kind|\nend of list\n"
    )
    skipped = Skipped()
    with open_source(saved(tmp_path, text.replace("|", separator))) as source:
        (frame,) = Table(source, ReadOptions(SHANGHAI)).read_all(skipped)
    assert frame.columns == ["column 1", "size", "size (3)", "kind"]
    assert frame.rows() == [("1", "01", "1.0", "-"), ("2", "a", None, "b")]
    assert skipped.counts == {"a note in place of a row": 1}


def test_real_gbk_export_equals_its_cleaned_copy(data):
    layout = [
        Column("terminal", "text", ["门店编号"]),
        Column("time", "time", ["成交时间"]),
        Column("barcode", "text", ["商品ID"]),
        Column("quantity", "number", ["销量"]),
    ]
    folder = data / "pos/supermarket-cn"
    raw = rows(folder / "raw/order-14.3.csv", layout)
    assert len(raw) == 3478
    assert sorted(raw) == sorted(rows(folder / "scans.csv", layout))


@pytest.mark.parametrize(("name", "count"), [("guangdong", 450), ("national", 1005)])
def test_real_price_lists_are_found_below_their_titles(data, name, count):
    layout = [Column("barcode", "text", ["条包条码", "条包条形码"], required=True)]
    frame, _ = read(data / f"pos/cigarettes/raw/{name}.xls", layout)
    assert (frame.height, frame["barcode"].str.contains(r"^\d+$").mean() > 0.99) == (count, True)


def test_zone_and_scale_in_a_header_are_obeyed(tmp_path):
    for titles, cells in [
        ("time (UTC),price（万元）", "2024-01-31 01:15:00,0.00125"),
        ("time_utc,单价(分)", "2024-01-31 01:15:00,1250"),
        ("time [GMT-05:00],price", "2024-01-30 20:15:00,12.5"),
    ]:
        assert rows(saved(tmp_path, f"shop,{titles}\n007,{cells}\n")) == CLEAN_ROWS[:1]


def test_header_merged_over_two_rows_is_read(tmp_path):
    text = CLEAN.replace("shop,time,price", "shop,sale,\n,time,price")
    assert rows(saved(tmp_path, text)) == CLEAN_ROWS


def test_value_that_is_a_columns_name_makes_no_header(tmp_path):
    with pytest.raises(UserError, match="its headers are a, b"):
        read(saved(tmp_path, "a,b\n1,yes\n2,no\n"), [Column("yes", required=True)])
