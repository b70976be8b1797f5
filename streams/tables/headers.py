"""Finds the header row, and the declared columns in it."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import median_high

from sinks.tables.text import printable
from streams.tables.columns import Column, Layout
from streams.tables.formats.sheet import Sheet

_BRACKETED = re.compile(r"\(.*?\)|\[.*?\]|【.*?】|/(?:元|度|km/h|km|公里)$|[_ ](?:utc|gmt)$")
# Any group may come before a dot. Before an underscore, `start_` or `max_` changes the meaning.
_GROUP = re.compile(r"^.*\.(?=\D)|^(?:vehicledata|vehicleposition|evdata)_")
HEADER_CHARACTERS_MAX = 200
HEADERS_LISTED = 30


@dataclass(frozen=True)
class Header:
    sheet: Sheet
    row: int
    cells: list[str]
    positions: dict[str, int]
    """Of the declared columns that it has, by name."""

    def samples(self, position: int) -> list[str]:
        """Some of the filled cells below."""
        rows = self.sheet.preview[self.row + 1 :]
        return [cell for row in rows if position < len(row) and (cell := trimmed(row[position]))]

    def missing(self, layout: Layout) -> list[Column]:
        return [each for each in layout if each.required and each.name not in self.positions]

    def lacks(self, columns: Layout, given: Mapping[str, str]) -> str:
        """The message for columns that are not here."""
        wanted = []
        for column in columns:
            names = [given[column.name]] if column.name in given else column.aliases[:6]
            wanted.append(column.name + (f" (or {', '.join(names)})" if names else ""))
        found = [printable(cell[:40]) for cell in self.cells if cell]
        listed = ", ".join(found[:HEADERS_LISTED]) + (", …" if found[HEADERS_LISTED:] else "")
        return (
            f"{self.sheet.place} has no column {' and no column '.join(wanted)}; its headers are "
            f"{listed}; name the right one with --column {columns[0].name}=HEADER."
        )


def trimmed(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b\0").removeprefix('="').strip('"').strip()


@lru_cache(maxsize=4096)
def spellings(header: str) -> tuple[str, ...]:
    """As written; without case, width and punctuation; without its unit; without its group."""
    folded = unicodedata.normalize("NFKC", header[:HEADER_CHARACTERS_MAX]).casefold()
    bare = _BRACKETED.sub("", folded)
    loose = (re.sub(r"[\W_]+", "", text) for text in (folded, bare, _GROUP.sub("", bare)))
    return header, *(text or header for text in loose)


def find_headers(sheets: Sequence[Sheet], layout: Layout, given: Mapping[str, str]) -> list[Header]:
    """The row that names most of the layout, then a workbook's other sheets that fit too."""
    headers = [_best_row(sheet, layout, given) for sheet in sheets]
    best = max(headers, key=lambda header: (*_score(header, layout), _regularity(header)))

    def goes_on(other: Header) -> bool:
        if any(column.required for column in layout):
            return not other.missing(layout)
        return other.cells == best.cells

    others = [header for header in headers if header.sheet.place != best.sheet.place]
    return [best, *filter(goes_on, others)]


def _score(header: Header, layout: Layout) -> tuple[int, int]:
    return -len(header.missing(layout)), len(header.positions)


def _regularity(header: Header) -> tuple[bool, int]:
    """Between equals: the separator that cuts rows as it cuts the header, or the first sheet.

    Where no column is known, the longest sheet is likelier than a cover to be the table.
    """
    if header.positions and not header.sheet.separator:
        return True, 0
    width = len(header.cells)
    rows = header.sheet.preview[header.row :]
    return width > 1, sum(len(row) == width for row in rows)


def _best_row(sheet: Sheet, layout: Layout, given: Mapping[str, str]) -> Header:
    def header_of(row: int, cells: Sequence[str]) -> Header:
        titles = [trimmed(cell) for cell in cells]
        return Header(sheet, row, titles, _match(titles, layout, given))

    by_shape = 0 if sheet.has_fixed_header else _first_full_row(sheet.preview)
    best = header_of(by_shape, sheet.preview[by_shape])
    if sheet.has_fixed_header or not layout:
        return best
    filled_by_shape = _filled_count(best.cells)
    above: list[str] = []
    for row, cells in enumerate(sheet.preview):
        # Rows well inside the table are tried only for want of a header above them.
        if row > by_shape + 3 and not best.missing(layout):
            break
        candidates = [header_of(row, cells)]
        if candidates[0].positions and len(above) == len(cells):
            # A title merged down over two rows stands in the upper one.
            merged = [cell.strip() or upper for cell, upper in zip(cells, above, strict=True)]
            candidates.append(header_of(row, merged))
        # One value that happens to be a column's name does not make a header of a row of data.
        is_like_data = row > by_shape and 1 < _filled_count(cells) <= filled_by_shape
        for header in candidates:
            if len(header.positions) > is_like_data and _score(header, layout) > _score(
                best, layout
            ):
                best = header
        above = cells
    return best


def _filled_count(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _first_full_row(rows: list[list[str]]) -> int:
    """Titles and notes above a table fill fewer cells than its rows do."""
    counts = [_filled_count(row) for row in rows]
    usual = median_high(count for count in counts if count)
    for row, count in enumerate(counts):
        # Pandas and R leave the header of their row numbers empty.
        is_indexed = count > 1 and count == usual - 1 and not rows[row][0].strip()
        if count >= usual or is_indexed:
            return row
    raise AssertionError("The median is one of the counts.")


def _match(cells: list[str], layout: Layout, given: Mapping[str, str]) -> dict[str, int]:
    """Each header serves one column: one that the user named, else the one it fits best."""
    spelled: dict[tuple[int, str], int] = {}
    for position, cell in enumerate(cells):
        for looseness, spelling in enumerate(spellings(cell)):
            spelled.setdefault((looseness, spelling), position)
    matches = []
    for column in layout:
        ranked = list(enumerate([column.name, *column.aliases]))
        if column.name in given:
            ranked.append((-1, given[column.name]))
        for rank, name in ranked:
            exact, folded, *_ = spellings(name)
            for looseness, spelling in enumerate((exact, folded, folded, folded)):
                if (at := spelled.get((looseness, spelling))) is not None:
                    matches.append(((rank >= 0, looseness == 3, rank, looseness), column.name, at))
    positions: dict[str, int] = {}
    for _, name, position in sorted(matches, key=lambda match: match[0]):
        if name not in positions and position not in positions.values():
            positions[name] = position
    return {column.name: positions[column.name] for column in layout if column.name in positions}
