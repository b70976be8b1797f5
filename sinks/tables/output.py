"""Writes a command's results, for `--format` and `-o`."""

import codecs
import gzip
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO, RawIOBase
from pathlib import Path
from typing import Any, BinaryIO, Literal, cast

from processors.errors import UserError
from sinks.tables.files import replacing
from sinks.tables.records import Result, as_json, batches, flat_rows
from sinks.tables.spreadsheets import csv_lines, write_xlsx
from sinks.tables.targets import check_outputs
from sinks.tables.terminal import TableColumns, table_lines

Format = Literal["table", "jsonl", "csv", "xlsx"]
FORMATS_BY_ENDING: dict[str, Format] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xlsx": "xlsx",
}
UNWRITTEN_ENDINGS = (".xls", ".ods", ".parquet", ".tsv", ".zip")


def write_results(
    rows: Iterable[Result],
    format: Format | None = None,
    output: Path | None = None,
    table_columns: TableColumns | None = None,
    columns: Sequence[str] | None = None,
    empty: str = "No results.",
) -> None:
    """Writes to standard output, or to a file that is replaced only once it is complete.

    `rows` are dicts or encoded JSON objects. `table_columns` is what the table view shows: dotted
    names, or headings with a dotted name or a function of the row. `columns` fixes those of CSV and
    XLSX, which otherwise hold every field. `empty` goes to standard error if there are no rows.
    """
    if output is not None and str(output) == "-":
        output = None
    chosen = output_format(format, output)
    with _standard_output() if output is None else _file(output) as file:
        # Without the mark, Excel reads a file in the system's code page. Pipes do not expect it.
        is_marked = output is not None and output.name != "stdout"
        _write(_or_say(rows, empty), chosen, file, is_marked, table_columns, columns)


def results_as_bytes(
    rows: Iterable[Result], format: Format, columns: Sequence[str] | None = None
) -> bytes:
    """What `write_results` would put in a file."""
    file = BytesIO()
    _write(rows, format, file, True, columns, columns)
    return file.getvalue()


def output_format(format: Format | None, output: Path | None) -> Format:
    """Raises UserError for a file that cannot be written, so a command may ask before its work."""
    if output is None:
        return format or "table"
    ending = Path(output.name.lower().removesuffix(".gz")).suffix
    if ending in UNWRITTEN_ENDINGS and format is None:
        raise UserError(f"{output} must end with .csv, .jsonl, .xlsx or .txt.")
    check_outputs([], [output])
    # Excel refuses anything else under that ending.
    return "xlsx" if ending == ".xlsx" else format or FORMATS_BY_ENDING.get(ending, "table")


def _write(
    results: Iterable[Result],
    format: Format,
    file: BinaryIO,
    is_marked: bool,
    table_columns: TableColumns | None,
    columns: Sequence[str] | None,
) -> None:
    if format == "jsonl":
        for batch in batches(results):
            file.write(b"\n".join(map(as_json, batch)) + b"\n")
    elif format == "table":
        for lines in table_lines(results, columns if table_columns is None else table_columns):
            file.write(lines.encode())
    else:
        with flat_rows(results, columns) as (names, rows):
            if format == "xlsx":
                write_xlsx(names, rows, file)
            else:
                file.write(codecs.BOM_UTF8 if is_marked else b"")
                file.writelines(lines.encode() for lines in csv_lines(names, rows))


def _or_say(rows: Iterable[Result], empty: str) -> Iterator[Result]:
    rows = iter(rows)
    first = next(rows, None)
    if first is not None:
        yield first
        yield from rows
    elif empty:
        print(empty, file=sys.stderr)


@contextmanager
def _file(path: Path) -> Iterator[BinaryIO]:
    with replacing(path) as file:
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


class _Screen(RawIOBase):
    """Writes as text, which a console can encode and a progress bar makes way for."""

    def write(self, content: Any) -> int:
        encoding = sys.stdout.encoding or "utf-8"
        sys.stdout.write(content.decode().encode(encoding, "backslashreplace").decode(encoding))
        return len(content)


@contextmanager
def _standard_output() -> Iterator[BinaryIO]:
    try:
        sys.stdout.flush()
        yield cast(BinaryIO, _Screen()) if sys.stdout.isatty() else sys.stdout.buffer
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
