"""Results as aligned columns, for a person to read."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from sinks.tables.records import Cell, Result, as_cell, as_record, batches, flat_rows
from sinks.tables.text import printable

Getter = str | Callable[[dict[str, Any]], object]
TableColumns = Sequence[str] | Mapping[str, Getter]

# Widths go by the first batches. A later, wider value pushes its row out and is never cut.
MEASURED_BATCHES = 5
PADDED_WIDTH_MAX = 60
GAP = "  "


def table_lines(results: Iterable[Result], columns: TableColumns | None) -> Iterator[str]:
    """Blocks of whole lines, and none if there are no results."""
    if columns is None:
        with flat_rows(results, None) as (names, rows):
            yield from _aligned(names, rows)
        return
    getters = columns.values() if isinstance(columns, Mapping) else columns
    pickers = [_dotted(getter) if isinstance(getter, str) else getter for getter in getters]
    picked = (
        [[as_cell(pick(record)) for pick in pickers] for record in map(as_record, batch)]
        for batch in batches(results)
    )
    yield from _aligned(list(columns), picked)


def _dotted(name: str) -> Callable[[dict[str, Any]], object]:
    parts = name.split(".")

    def pick(record: dict[str, Any]) -> object:
        if name in record:
            return record[name]
        value: object = record
        for part in parts:
            value = value.get(part) if isinstance(value, dict) else None
        return value

    return pick


def _aligned(names: list[str], rows: Iterator[list[list[Cell]]]) -> Iterator[str]:
    first = [row for batch in islice(rows, MEASURED_BATCHES) for row in batch]
    if not first:
        return
    headings = [printable(name) for name in names]
    widths, are_numbers = [], []
    for heading, cells in zip(headings, zip(*first, strict=True), strict=True):
        widest = min(PADDED_WIDTH_MAX, max(_width(_shown(cell)) for cell in cells))
        widths.append(max(widest, _width(heading)))
        are_numbers.append(all(type(cell) in (int, float) or cell is None for cell in cells))
    top: list[list[Cell]] = [list(headings), ["-" * width for width in widths]]
    for batch in chain([top, first], rows):
        columns = map(_padded, zip(*batch, strict=True), widths, are_numbers)
        yield "".join([GAP.join(row).rstrip() + "\n" for row in zip(*columns, strict=True)])


def _padded(cells: Sequence[Cell], width: int, is_number: bool) -> list[str]:
    pad = str.rjust if is_number else str.ljust
    return [
        pad(text, width if text.isascii() else width + len(text) - _width(text))
        for text in map(_shown, cells)
    ]


def _shown(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell if cell.isprintable() else printable(cell)
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return f"{cell:.12g}"
    return "" if cell is None else str(cell)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
