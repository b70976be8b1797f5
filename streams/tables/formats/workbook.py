"""XLSX, XLS and ODS workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from processors.errors import UserError
from streams.tables.formats.sheet import CHUNK_ROWS, Sheet, as_preview, numbered
from streams.tables.skipped import Skipped
from streams.tables.source import BLOCK_BYTES, ZIP_START, Source, refuse_bomb

# A sheet is held in memory as a rectangle, at 32 bytes a cell, however few of them are filled.
CELLS_MAX = 100_000_000
UNPACKED_BYTES_MAX = 4 << 30
_DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
)
_ROW = re.compile(rb'row r="(\d{1,9})"')
_FILLED_FAR_CELL = re.compile(rb' r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')


def workbook_sheets(source: Source) -> list[Sheet]:
    """The sheets in their order. Hidden ones count only where no other holds anything."""
    try:
        if source.head.startswith(ZIP_START):
            _refuse_oversized(source.unpacked_path, source.path)
        workbook = fastexcel.read_excel(source.unpacked_path.read_bytes())
        shown: list[Sheet] = []
        hidden: list[Sheet] = []
        for name in workbook.sheet_names:
            sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            place = f"{source.path}" + (f", sheet {name}" if len(workbook.sheet_names) > 1 else "")
            if sheet.height:
                (shown if sheet.visible == "visible" else hidden).append(
                    Worksheet(place, sheet.to_polars())
                )
    except _DAMAGE:
        raise UserError(
            f"{source.path} cannot be opened as a workbook: it is damaged, has a password, or is "
            "another kind of document."
        ) from None
    return shown or hidden


class Worksheet(Sheet):
    def __init__(self, place: str, cells: pl.DataFrame) -> None:
        super().__init__(place, as_preview(cells), has_floats=True)
        self._cells = cells

    def frames(
        self, header_row: int, positions: Sequence[int], skipped: Skipped
    ) -> Iterator[pl.DataFrame]:
        wanted = self._cells.select(pl.nth(at).alias(str(at)) for at in positions)
        yield from numbered(wanted, 1).slice(header_row + 1).iter_slices(CHUNK_ROWS)


def _refuse_oversized(stored: Path, path: Path) -> None:
    with zipfile.ZipFile(stored) as archive:
        unpacked_bytes = sum(member.file_size for member in archive.infolist())
        refuse_bomb(path, stored.stat().st_size, unpacked_bytes)
        sheets = [name for name in archive.namelist() if re.search(r"sheets/[^/]+\.xml$", name)]
        if unpacked_bytes > UNPACKED_BYTES_MAX or any(
            _cell_count(archive, name) > CELLS_MAX for name in sheets
        ):
            raise UserError(
                f"{path} is too large for a workbook (at most {CELLS_MAX:,} cells up to a sheet's "
                f"last filled one, and {UNPACKED_BYTES_MAX >> 30} GB unpacked); save it as CSV."
            )


def _cell_count(archive: zipfile.ZipFile, name: str) -> int:
    """Found from the cells themselves, since the size that a sheet declares is often wrong."""
    height, width = 0, 26
    with archive.open(name) as sheet:
        while block := sheet.read(BLOCK_BYTES):
            height = max([height, *map(int, _ROW.findall(block))])
            for letters in set(_FILLED_FAR_CELL.findall(block)):
                digits = enumerate(reversed(letters))
                width = max(width, sum((letter - 64) * 26**power for power, letter in digits))
    return height * width
