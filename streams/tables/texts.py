"""Cells as text, without what exports put around an id to keep spreadsheets from changing it."""

import string

import polars as pl

EMPTY_WORDS = [
    "NULL",
    "null",
    "Null",
    "(null)",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "\\N",
    "-",
    "--",
]
UNDECODABLE = "\ufffd"
_INVISIBLE = r"[\x00\x1a\u200b\ufeff]"
_WRAPPED = r"""^="(.*)"$|^"([^"]*)"$|^'([^']*)'$|^['`]([0-9A-Za-z_.:/ -]+)$"""
_ALPHANUMERIC = list(string.ascii_letters + string.digits)
_FULL_WIDTH = [chr(ord(character) + 0xFEE0) for character in _ALPHANUMERIC]
# What Excel makes of a long id when it saves a CSV file: the last digits are gone.
_ROUNDED = r"^\d(?:[.,]\d+)?E\+\d\d$"
# One pass that tells whether any step of `tidy` or `read_text` has work to do.
_UNTIDY = (
    r"""^(?:[\s="'`]|$)|\s$|[\x00\x1a\u200b\ufeff\ufffd\u0300-\u036f\u1100-\u11ff\u3099\u309a０-ｚ]"""
    r"|\.0$|E\+\d\d$"
)


def as_text(cells: pl.Series) -> pl.Series:
    """Typed cells as a person would write them: a whole number has no `.0`."""
    if cells.dtype.is_float():
        whole = cells.cast(pl.Int64, strict=False)
        is_whole = (whole == cells).fill_null(False)
        return whole.cast(pl.String).zip_with(is_whole, cells.fill_nan(None).cast(pl.String))
    return cells.cast(pl.String)


def tidy(cells: pl.Series) -> pl.Series:
    """Trimmed, unwrapped and in one Unicode form. An empty cell is null."""
    cells = as_text(cells)
    return _tidied(cells) if cells.str.contains(_UNTIDY).any() else cells


def without_empty_words(cells: pl.Series) -> pl.Series:
    is_empty = cells.is_in(EMPTY_WORDS)
    return emptied(cells, is_empty) if is_empty.any() else cells


def emptied(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.zip_with(~where.fill_null(False), cells.clear(len(cells)))


def read_text(cells: pl.Series) -> pl.Series:
    """For ids and names. One that is rounded or garbled is null, lest two become the same."""
    cells = as_text(cells)
    if cells.str.contains(_UNTIDY).any():
        cells = _tidied(cells).str.replace(r"^(\d+)\.0$", "${1}")
        cells = emptied(cells, is_rounded(cells) | cells.str.contains(UNDECODABLE, literal=True))
    return without_empty_words(cells)


def is_rounded(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_ROUNDED)


def _tidied(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    if cells.str.contains(r"[^ -~]").any():
        cells = cells.str.replace_all(_INVISIBLE, "").str.strip_chars().str.normalize("NFC")
        cells = cells.str.replace_many(_FULL_WIDTH, _ALPHANUMERIC)
    if cells.str.contains(r"""^[="'`]""").any():
        cells = cells.str.replace(_WRAPPED, "${1}${2}${3}${4}").str.strip_chars()
    return emptied(cells, cells == "")
