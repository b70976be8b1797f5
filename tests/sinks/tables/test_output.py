import csv
import gzip
import io
import json
import subprocess
import sys
from datetime import date

import numpy as np
import openpyxl
import pytest

from processors.errors import UserError
from sinks.tables import spreadsheets
from sinks.tables.output import results_as_bytes, write_results

RESULTS = [
    {"id": "007", "home": None, "rules": []},
    '{"id": "芙蓉王", "home": {"latitude": -24.5}, "rules": ["D3", "D8"]}'.encode(),
]


def sheets(content):
    return [list(sheet.iter_rows()) for sheet in openpyxl.load_workbook(io.BytesIO(content))]


def test_table_aligns_wide_characters(capsys):
    write_results(RESULTS)
    assert capsys.readouterr().out.splitlines() == [
        "id      home.latitude  rules",
        "------  -------------  ------",
        "007",
        "芙蓉王          -24.5  D3; D8",
    ]


def test_table_shows_chosen_columns_whole_and_harmless(capsys):
    name = "\x1b[2J\n" + "x" * 300
    columns = {"name": "shop.name", "double": lambda row: row["count"] * 2}
    write_results([{"shop": {"name": name}, "count": np.int64(2)}], table_columns=columns)
    assert capsys.readouterr().out.splitlines()[2].split() == ["\\x1b[2J\\n" + "x" * 300, "4"]


def test_csv_has_the_mark_in_a_file_but_not_in_a_pipe(tmp_path, capsys):
    expected = "id,home.latitude,rules\n007,,\n芙蓉王,-24.5,D3; D8\n"
    write_results(RESULTS, "csv")
    write_results(RESULTS, output=tmp_path / "out.CSV")
    write_results(RESULTS, output=tmp_path / "out.csv.gz")
    assert capsys.readouterr().out == expected
    assert (tmp_path / "out.CSV").read_bytes() == expected.encode("utf-8-sig")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == expected.encode("utf-8-sig")


def test_csv_keeps_a_field_that_only_the_last_row_has():
    content = results_as_bytes([{"a": 1}] * 5000 + [{"a": 2, "b": True}], "csv")
    lines = content.decode("utf-8-sig").splitlines()
    assert (lines[:2], lines[-1]) == (["a,b", "1,"], "2,true")


def test_jsonl_is_one_object_a_line():
    content = results_as_bytes([*RESULTS, {"day": date(2024, 1, 31), "x": np.nan}], "jsonl")
    assert list(map(json.loads, content.splitlines())) == [
        RESULTS[0],
        json.loads(RESULTS[1]),
        {"day": "2024-01-31", "x": None},
    ]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =1", "\t=1", "＝1"])
def test_text_never_becomes_a_formula(text):
    results = [{text: text, "signed": "-12.5"}]
    lines = list(csv.reader(io.StringIO(results_as_bytes(results, "csv").decode("utf-8-sig"))))
    assert lines == [[f"'{text}", "signed"], [f"'{text}", "-12.5"]]
    [[header, row]] = sheets(results_as_bytes(results, "xlsx"))
    assert [(cell.value, cell.data_type) for cell in (header[0], row[0])] == [(text, "s")] * 2


def test_xlsx_keeps_ids_as_text_and_goes_on_in_a_new_sheet(monkeypatch):
    monkeypatch.setattr(spreadsheets, "SHEET_ROWS_MAX", 3)
    results = [{"barcode": "06901028001465", "score": score} for score in (1, 2.5, None)]
    values = [
        [[cell.value for cell in row] for row in sheet]
        for sheet in sheets(results_as_bytes(results, "xlsx"))
    ]
    assert values == [
        [["barcode", "score"], ["06901028001465", 1], ["06901028001465", 2.5]],
        [["barcode", "score"], ["06901028001465", None]],
    ]


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.xlsx"])
def test_failed_run_leaves_the_old_file(tmp_path, name):
    def failing():
        yield from [{"a": 1}] * 2100
        raise UserError("stopped")

    (path := tmp_path / name).write_text("old")
    with pytest.raises(UserError, match="stopped"):
        write_results(failing(), output=path, columns=["a"])
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_replaced_file_stays_private(tmp_path):
    (path := tmp_path / "out.jsonl").touch(0o600)
    write_results([{"a": 1}], output=path)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ('{"a":1}\n', 0o600)


@pytest.mark.parametrize(("name", "message"), [("no/out.csv", "no folder"), ("a.xls", "must end")])
def test_file_that_cannot_be_written_is_named(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        write_results(RESULTS, output=tmp_path / name)


def test_no_results_is_said_on_standard_error(capsys):
    write_results([], "jsonl", empty="No rules.")
    assert capsys.readouterr() == ("", "No rules.\n")


def test_closed_pipe_is_quiet():
    code = "from sinks.tables.output import *; write_results([{'a': 1}] * 200_000, 'jsonl')"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
        assert process.stdout.readline() == b'{"a":1}\n'
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
