import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from processors.errors import UserError
from streams.tables import source
from streams.tables.columns import Column
from tests.streams.tables.reading import CLEAN, CLEAN_ROWS, read, rows, saved

HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
QUOTED = "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines())
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "gbk": CLEAN.encode("gbk"),
    "gb18030 with mark": ("\ufeff" + CLEAN).encode("gb18030"),
    "gbk padded with zeros": CLEAN.replace("店", "店\0\0\0\0").encode("gbk"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "utf-8 with mark": CLEAN.encode("utf-8-sig"),
    "utf-16 text from Excel": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal comma": CLEAN.replace(",", ";").replace(".", ","),
    "bars": CLEAN.replace(",", "|"),
    "full-width commas": CLEAN.replace(",", "，"),
    "sep line": "sep=^\n" + CLEAN.replace(",", "^"),
    "quotes": QUOTED,
    "spaces before quotes": QUOTED.replace(",", ", "),
    "title": "销售明细, 一月\n导出时间:,2024-02-02\n\n" + CLEAN,
    "title that names a column": "shop,all\n" + CLEAN,
    "empty rows": HEADER + "\n,,\n" + FIRST + "  \n" + SECOND + ",,\n\x1a",
    "repeated header": HEADER + FIRST + "\ufeff" + HEADER + SECOND,
    "trailing separators": HEADER + FIRST.replace("\n", ",\n") + SECOND.replace("\n", ",, \n"),
    "chinese headers with units": "门店 ,成交时间,单价（元）\n" + FIRST + SECOND,
    "header case": "SHOP,Time [UTC+8],Ｐrice\n" + FIRST + SECOND,
    "tab around id": CLEAN.replace("007", '"\t007\t"'),
    "formula around id": CLEAN.replace("007", '="007"'),
    "quoted formula around id": CLEAN.replace("007", '"=""007"""'),
    "apostrophe before id": CLEAN.replace("007", "'007"),
    "backtick before cells": HEADER + "`" + FIRST.replace(",", ",`") + SECOND,
    "full-width digits": CLEAN.replace("007", "００７").replace("12.5", "１２．５"),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    frame, skipped = read(saved(tmp_path, SAME_AS_CLEAN[name]))
    assert frame.drop("line").rows() == CLEAN_ROWS
    assert skipped.summary() == []


def test_gbk_is_found_after_blocks_of_ascii(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
    path = saved(tmp_path, (HEADER + FIRST * 300 + SECOND * 300).encode("gbk"))
    assert rows(path) == [CLEAN_ROWS[0]] * 300 + [CLEAN_ROWS[1]] * 300


def test_bad_rows_are_counted_by_reason_with_their_first_line(tmp_path):
    lines = [
        '"two\nlines",2024-01-31 09:15:00,1',
        ",2024-01-31 09:15:00,1",
        "a,soon,1",
        "a,later,cheap",
        "a,2024-01-31 09:15:00,1,5",
        "b,2024-01-31 09:15:00,cheap",
        "c,2024-01-31 09:15:00,N/A",
        "6.90103E+12,2024-01-31 09:15:00,1",
        "合计,,5",
    ]
    path = saved(tmp_path, HEADER + "\n".join(lines))
    frame, skipped = read(path)
    assert frame.drop("time").rows() == [("two\nlines", 1, 2), ("b", None, 8), ("c", None, 9)]
    assert sorted(line.strip().replace(f"{path}, ", "") for line in skipped.summary()) == [
        "1  a row of totals (first: line 11)",
        "1  more cells than the header has (first: line 7)",
        "1  no shop (first: line 4)",
        "1  shop rounded by a spreadsheet, like 6.90103E+12 (first: line 10)",
        "1  unreadable price, read as empty (first: line 8)",
        "2  unreadable time (first: line 5)",
        "Also noted:",
        "Skipped 6 rows:",
    ]


@pytest.mark.parametrize("shop", ['12" shop', '"open', '"a"b'])
@pytest.mark.parametrize("count", [1, 2])
def test_stray_quote_swallows_no_other_row(tmp_path, shop, count):
    frame, _ = read(saved(tmp_path, HEADER + (FIRST.replace("007", shop) + SECOND) * count))
    assert frame["price"].to_list() == [12.5, 1234] * count


def test_shop_called_total_is_kept(tmp_path):
    frame, _ = read(saved(tmp_path, CLEAN.replace("007", "Total")))
    assert frame["shop"][0] == "Total"


def test_joined_files_with_another_column_order_are_refused(tmp_path):
    layout = [Column(name, "number", required=True) for name in ("latitude", "longitude")]
    path = saved(tmp_path, "latitude,longitude\n31,121\nlongitude,latitude\n121,31\n")
    with pytest.raises(UserError, match="line 3 starts a table whose columns are in another"):
        read(path, layout)


@settings(max_examples=40)
@given(
    cells=st.lists(st.text('ab,;"\n 王', max_size=6).map("<{}>".format), min_size=1, max_size=12),
    block_bytes=st.integers(12, 60),
)
def test_cells_and_lines_survive_any_cut_into_blocks(tmp_path, monkeypatch, cells, block_bytes):
    monkeypatch.setattr(source, "BLOCK_BYTES", block_bytes)
    text, expected = io.StringIO(), []
    text.write("name,count\n")
    for count, cell in enumerate(cells):
        expected.append((cell, count, text.getvalue().count("\n") + 1))
        csv.writer(text).writerow([cell, count])
    path = saved(tmp_path, text.getvalue().replace("王", "w"))
    frame, _ = read(path, [Column("name"), Column("count", "number")])
    assert frame.rows() == [(cell.replace("王", "w"), *rest) for cell, *rest in expected]


def test_id_in_another_encoding_than_the_rest_is_not_garbled(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
    content = (HEADER + SECOND * 100).encode() + SECOND.encode("gbk")
    frame, skipped = read(saved(tmp_path, content))
    assert frame["shop"].to_list() == ["芙蓉王店"] * 100
    assert skipped.counts == {"shop not in the encoding of the rest of the file": 1}


def test_id_with_an_exponent_is_restored_only_if_it_has_all_its_digits(tmp_path):
    path = saved(tmp_path, "id\n6.901028001465E+12\n1e+05\n1.23E+08\n1E5\n30171264.0\n")
    frame, _ = read(path, [Column("id")])
    assert frame["id"].to_list() == ["6901028001465", "100000", None, "1E5", "30171264"]


def test_row_of_units_is_no_data(tmp_path):
    frame, skipped = read(saved(tmp_path, HEADER + ",(yyyy-mm-dd),元\n" + FIRST + SECOND))
    assert (frame.drop("line").rows(), skipped.counts) == (CLEAN_ROWS, {"a row of units": 1})


def test_file_that_breaks_off_loses_only_its_last_row(tmp_path):
    frame, skipped = read(saved(tmp_path, HEADER + FIRST * 30 + "007,2024-01-3"))
    assert (frame.height, skipped.counts) == (30, {"a last line that is cut short": 1})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gb18030", "utf-16"])
@pytest.mark.parametrize(
    "name", ["条", "联通", "微信", "钻石(喜庆)", "蒙特(二号木盒10支装)", "béaäé"]
)
@pytest.mark.parametrize("count", [1, 300])
def test_names_survive_each_encoding(tmp_path, monkeypatch, encoding, name, count):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1001)
    path = saved(tmp_path, ("id,name" + f"\n1,{name}" * count).encode(encoding))
    assert rows(path, [Column("name")]) == [(name,)] * count


def test_accented_utf8_is_not_taken_for_gbk(tmp_path):
    name = "Zoë Müller-Façadî"
    frame, _ = read(saved(tmp_path, HEADER + FIRST.replace("007", name) * 200))
    assert frame["shop"].unique().to_list() == [name]


@pytest.mark.parametrize("wrapping", ["{}", "{}\t", "'{}", "{}\0"])
def test_long_cells_are_unwrapped_too(tmp_path, wrapping):
    path = saved(tmp_path, f"id,frame\n1,{wrapping.format('23' * 200)}\n")
    assert rows(path, [Column("frame")]) == [("23" * 200,)]
