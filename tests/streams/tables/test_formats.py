import gzip
import io
import json
import os
import threading
import zipfile
from datetime import UTC, date, datetime, time

import openpyxl
import polars as pl
import pytest

from processors.errors import UserError
from streams.tables import source
from tests.streams.tables.reading import CLEAN, CLEAN_ROWS, read, rows, saved

RECORDS = [
    {"shop": "007", "time": datetime(2024, 1, 31, 9, 15), "price": 12.5},
    {"shop": "芙蓉王店", "time": datetime(2024, 2, 1, 21, 5, 30), "price": 1234},
]
GRID = [list(RECORDS[0]), *(list(record.values()) for record in RECORDS)]
JSON_LINES = "".join(json.dumps(each, default=str, ensure_ascii=False) + "\n" for each in RECORDS)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, grid in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in grid:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parquet(frame):
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


FORMATS = {
    "csv": CLEAN.encode(),
    "json lines": JSON_LINES.encode(),
    "json lines in utf-16": JSON_LINES.encode("utf-16"),
    "json array": json.dumps(RECORDS, default=str, indent=2).encode(),
    "nested json": "".join(f'{{"sale": {line}}}\n' for line in JSON_LINES.splitlines()).encode(),
    "xlsx": workbook(notes=[["shop", "a name"]], hidden=GRID[:2], sales=[["Sales"], [], *GRID]),
    "xlsx that goes on in a second sheet": workbook(one=GRID[:2], two=GRID[::2]),
    "parquet": parquet(pl.DataFrame(RECORDS)),
    "nested parquet": parquet(
        pl.DataFrame(CLEAN_ROWS, ["shop", "time", "price"], orient="row").select(
            pl.col("shop").cast(pl.Binary),
            sale=pl.struct("price", pl.col("time").dt.epoch("ms")),
            cells=pl.lit([1, 2]),
        )
    ),
}


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_format_is_told_by_content(tmp_path, name, pack):
    assert rows(saved(tmp_path, pack(FORMATS[name]), "export [1].dat")) == CLEAN_ROWS


def test_archive_of_one_file_is_read(tmp_path):
    assert rows(saved(tmp_path, zipped(sales=CLEAN))) == CLEAN_ROWS


def test_pipe_is_read(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_bytes, args=[FORMATS["xlsx"]], daemon=True).start()
    assert rows(path) == CLEAN_ROWS


def test_workbook_cells_keep_ids_and_row_numbers(tmp_path):
    grid = [[], [], ["shop", "date", "time"], [6901028001465, date(2024, 1, 31), time(9, 15)]]
    frame, _ = read(saved(tmp_path, workbook(sales=grid)))
    assert frame.rows() == [("6901028001465", CLEAN_ROWS[0][1], 4)]


def test_sheet_with_fewer_columns_is_left_out_with_a_note(tmp_path):
    frame, skipped = read(saved(tmp_path, workbook(extract=[row[:2] for row in GRID], all=GRID)))
    assert frame.drop("line").rows() == CLEAN_ROWS
    assert skipped.notes == {"a sheet with other columns, not read": 1}


def test_long_ids_in_number_cells_are_not_trusted(tmp_path):
    ids = [201701030002100527591 + 10**8 * step for step in range(9)]
    as_text, as_numbers = (
        [GRID[0], *([kind(each), GRID[1][1]] for each in ids)] for kind in (str, float)
    )
    assert [row[0] for row in rows(saved(tmp_path, workbook(sales=as_text)))] == list(map(str, ids))
    with pytest.raises(UserError, match="shop rounded by a spreadsheet"):
        read(saved(tmp_path, workbook(sales=as_numbers)))


def test_object_with_none_of_the_keys_is_counted(tmp_path):
    _, skipped = read(saved(tmp_path, JSON_LINES + '{"other": 1}\n'))
    assert skipped.counts == {"no shop": 1}


def test_parquet_times_keep_their_zone_and_ids_their_digits(tmp_path):
    instant = datetime(2024, 1, 31, 1, 15, tzinfo=UTC)
    frame = pl.DataFrame({"shop": [6901028001465.0], "time": [instant]})
    frame = frame.with_columns(pl.col("time").dt.convert_time_zone("America/Chicago"))
    assert rows(saved(tmp_path, parquet(frame))) == [("6901028001465", instant)]


def test_bad_json_lines_cost_only_themselves(tmp_path):
    first, second = JSON_LINES.splitlines()
    deep = '{"a":' + "[" * 200_000 + "]" * 200_000 + "}"
    lines = [first.replace("12.5", "NaN"), "", first[:20], "[1]", deep, second]
    frame, skipped = read(saved(tmp_path, "\n".join(lines)))
    assert frame.drop("time").rows() == [("007", None, 1), ("芙蓉王店", 1234, 6)]
    assert skipped.counts == {"not a JSON object": 3}


@pytest.mark.parametrize("key", ["price", "单价"])
def test_json_key_may_first_appear_late(tmp_path, monkeypatch, key):
    monkeypatch.setattr(source, "BLOCK_BYTES", 500)
    line = '{"shop": 7, "time": 1706663700}\n'
    frame, _ = read(saved(tmp_path, line * 100 + "\n" + line.replace("}", f', "{key}": 3}}')))
    assert frame.row(-1) == ("7", CLEAN_ROWS[0][1], 3, 102)


def far_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "shop"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


REFUSED = {
    "is empty": lambda: b"\n \n",
    "damaged or cut short": lambda: gzip.compress(CLEAN.encode())[:-12],
    "damaged or unfinished Parquet": lambda: FORMATS["parquet"][:-20],
    "cannot be opened as a workbook": lambda: b"\xd0\xcf\x11\xe0" + bytes(600),
    "archive of 2 files": lambda: zipped(a=CLEAN, b=CLEAN),
    "a web page": lambda: b"<html><table></table></html>",
    "not text": lambda: b"\x80\xff\x00" * 99,
    "a line of more than 4 MB": lambda: b"shop,time\n" + b"x" * (5 << 20),
    "more than 16,384 columns": lambda: b"a," * 20_000,
    "500 times its size": lambda: gzip.compress(b"shop,time\n" + (b" " * 99_999 + b"\n") * 90),
    "too large for a workbook": far_cell,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_no_table_is_refused_by_name(tmp_path, monkeypatch, message):
    monkeypatch.setattr(source, "PACKING_CHECKED_FROM_BYTES", 1 << 20)
    with pytest.raises(UserError, match=message):
        read(saved(tmp_path, REFUSED[message]()))
