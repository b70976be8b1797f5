import pytest

from processors.errors import UserError
from streams.tables import source
from streams.tables.columns import Column
from tests.streams.tables.reading import rows, saved

AMOUNT = [Column("id"), Column("amount", "number", words={"熄火": 2, "Off": 0})]


def amounts(folder, cells, separator=";"):
    lines = [f"id{separator}amount", *(f'a{separator}"{cell}"' for cell in cells)]
    return [amount for _, amount in rows(saved(folder, "\n".join(lines)), AMOUNT)]


def test_spellings_are_read(tmp_path):
    spellings = {
        1234567.5: ["1,234,567.5", "1.234.567,5", "1\u00a0234\u00a0567,5", "1'234'567.5"],
        23.5: [" 23.5 ", "23,5", "¥23.50", "23.5元", "23.5 km/h", "2.35E1", "２３．５", "23.5°N"],
        -23.5: ["−23.5", "(23.50)", "23.5-", "-￥23.5", "23.5°S"],
        2: ["熄火"],
        0: ["OFF"],
        None: ["2万", "2条", "5 miles", "about 3", "inf", "NaN", "#DIV/0!", "1,2,3", "3 4"],
    }
    cells = [cell for cells in spellings.values() for cell in cells]
    expected = [number for number, cells in spellings.items() for _ in cells]
    assert list(zip(cells, amounts(tmp_path, cells), strict=True)) == list(
        zip(cells, expected, strict=True)
    )


def test_trailing_minus_is_read_where_it_is_the_only_oddity(tmp_path):
    assert amounts(tmp_path, ["23.5-", "2"]) == [-23.5, 2]


@pytest.mark.parametrize(
    ("cell", "later", "separator", "number"),
    [
        ("1,234", "2,5", ";", 1.234),
        ("1,234", "2.5", ";", 1234),
        ("1.234", "2,5", ";", 1234),
        ("1.234", "2.5", ";", 1.234),
        ("1.234", "2", ";", 1.234),
        ("1,234", "2", ",", 1234),
        ("1,234", "2,5", ",", 1.234),
    ],
)
def test_later_rows_settle_the_mark(tmp_path, monkeypatch, cell, later, separator, number):
    monkeypatch.setattr(source, "BLOCK_BYTES", 30)
    assert amounts(tmp_path, [cell] * 9 + [later], separator)[0] == number


def test_unsettled_comma_stops_with_line_and_value(tmp_path):
    with pytest.raises(UserError, match="line 3, '1,234' may have a decimal comma"):
        amounts(tmp_path, ["7", "1,234"])


def test_a_point_among_whole_numbers_between_semicolons_is_not_guessed(tmp_path):
    with pytest.raises(UserError, match=r"line 3.*thousands point"):
        amounts(tmp_path, ["869", "1.453", "816"])
    assert amounts(tmp_path, ["869", "1.453", "0.5"]) == [869, 1.453, 0.5]
    assert amounts(tmp_path, ["2.869", "1.453"]) == [2.869, 1.453]
