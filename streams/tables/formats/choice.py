"""Tells a table's format by its content."""

import re

from processors.errors import UserError
from streams.tables.formats.delimited import delimited_sheets
from streams.tables.formats.sheet import COLUMNS_MAX, Sheet
from streams.tables.source import PARQUET_START, WORKBOOK_STARTS, Source

OTHER_FORMATS = {
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"SQLite format 3": "a SQLite database",
    rb"Rar!|7z\xbc\xaf|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ]": "an archive",
    rb"(?i:(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table|meta|head))": "a web page or XML",
}
_JSON_START = re.compile(r'(?:\s*(?:#|//|```).*\n)*\s*(\[\s*)?\{\s*["}]')


def sheets_of(source: Source) -> list[Sheet]:
    """A workbook's sheets, or the ways in which a text can be cut into cells."""
    sheets = [sheet for sheet in _sheets(source) if any(map(_is_filled, sheet.preview))]
    if not sheets:
        raise UserError(f"{source.path} is empty.")
    if any(len(row) > COLUMNS_MAX for sheet in sheets for row in sheet.preview):
        raise UserError(f"{source.path} has more than {COLUMNS_MAX:,} columns.")
    return sheets


def _is_filled(row: list[str]) -> bool:
    return any(cell.strip() for cell in row)


def _sheets(source: Source) -> list[Sheet]:
    if source.head.startswith(WORKBOOK_STARTS):
        from streams.tables.formats.workbook import workbook_sheets

        return workbook_sheets(source)
    if source.head.startswith(PARQUET_START):
        from streams.tables.formats.parquet import Parquet

        return [Parquet(source)]
    for start, kind in OTHER_FORMATS.items():
        if re.match(start, source.head):
            raise UserError(f"{source.path} is {kind}; save or unpack its table as CSV or XLSX.")
    if json_start := _JSON_START.match(source.text_head):
        from streams.tables.formats.json_lines import JsonLines

        return [JsonLines(source, is_array=bool(json_start[1]))]
    return delimited_sheets(source)
