"""Reads files of POS events as frames of a terminal, EVENT_COLUMNS and the file's number."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import polars as pl

from processors.quality.calendar import Calendar
from processors.quality.cleaning import NO_TIME, REASONS, Cleaner, Fault, Fields, is_terminal_id
from processors.quality.keys import Vocabulary
from processors.quality.messages import read_messages
from processors.quality.rows import EVENT, Floats, Integers, Rows, matrix_of
from processors.quality.settings import QualitySettings
from processors.values import Values
from streams.pos_files.events import POS_EVENTS, read_lines
from streams.tables.cells.texts import EMPTY_WORDS
from streams.tables.columns import LINE, ReadOptions
from streams.tables.reader import Table
from streams.tables.rows import rounding_error
from streams.tables.skipped import Skipped
from streams.tables.source import HEAD_BYTES, Source, open_source

# Narrow, as these rows may have to be sorted on disk.
EVENT_COLUMNS = {
    "kind": np.int8,
    **dict.fromkeys(("time_ms", "identity", "receipt", "barcode"), np.int64),
    **{"quantity": np.int32, "price": np.int32, "marks": np.int8, "offset_ms": np.int32},
}
_TEXTS = ("terminal", "id", "type", "movement", "receipt", "barcode", "unit", "payment")
_DEFAULTS = QualitySettings()


class EventReader:
    def __init__(
        self,
        options: ReadOptions,
        skipped: Skipped,
        now_ms: int,
        settings: QualitySettings = _DEFAULTS,
    ) -> None:
        self._options, self._skipped, self._now_ms = options, skipped, now_ms
        self._calendar = Calendar(options.timezone)
        self._cleaner = Cleaner(self._calendar, settings)
        self._path, self._number = Path(), -1

    def frames(self, paths: Sequence[Path]) -> Iterator[pl.DataFrame]:
        for path in paths:
            with self._opened(path) as source:
                if self._holds_messages(source):
                    yield from self._from_messages(source)
                else:
                    yield from (frame for _, frame in self._from_table(source))

    def lines(self, paths: Sequence[Path | Source]) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Each frame comes after its rows as the table has them."""
        for path in paths:
            with self._opened(path) as source:
                yield from self._from_table(source)

    @contextmanager
    def _opened(self, file: Path | Source) -> Iterator[Source]:
        with open_source(file) if isinstance(file, Path) else nullcontext(file) as source:
            self._path = source.path
            self._number += 1
            yield source

    def _from_table(self, source: Source) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        for lines in read_lines(Table(source, self._options), source.stem, self._skipped):
            events, faults = self._cleaner.clean(_fields(lines), self._now_ms)
            faults[~_has_terminal(lines["terminal"]).to_numpy()] = Fault.TERMINAL
            frame = self._usable(events, lines["terminal"], faults, lines[LINE].to_numpy())
            if frame.height:
                yield lines.filter(faults == 0) if faults.any() else lines, frame

    def _holds_messages(self, source: Source) -> bool:
        """Whether a long file starts as a copy of the topic, which is read many times as fast."""
        head = source.head
        if len(head) < HEAD_BYTES or not head.startswith(b"{") or self._options.headers:
            return False
        if any(f'"{word}"'.encode() in head for word in EMPTY_WORDS):
            return False
        messages = read_messages(_lines_of(head)[0], self._calendar)
        fields, terminals = messages.fields, messages.terminals
        is_plain = (terminals.ends > terminals.starts) & (fields.time_ms != NO_TIME)
        is_plain &= (fields.quantity != np.inf) & (fields.price != np.inf)
        if not (len(is_plain) and is_plain.all()):
            return False
        found = Table(source, self._options).found(POS_EVENTS)
        return all(name == header != "amount" for name, header in found.items())

    def _from_messages(self, source: Source) -> Iterator[pl.DataFrame]:
        names: list[str | None] = [None]

        def number_of(key: bytes) -> int:
            names.append(key.decode() if is_terminal_id(key) else None)
            return 0 if names[-1] is None else len(names) - 1

        terminals, known, lines_before = Vocabulary(number_of), pl.Series(dtype=pl.String), 0
        for block in source.text_blocks():
            values, lines = _lines_of(block)
            messages = read_messages(values, self._calendar)
            events, faults = self._cleaner.clean(messages.fields, self._now_ms)
            numbers = terminals.look_up(messages.terminals)
            faults[numbers == 0] = Fault.TERMINAL
            faults[~messages.readable] = Fault.NOT_JSON
            if len(names) > len(known):
                known = known.extend(pl.Series(names[len(known) :], dtype=pl.String))
            frame = self._usable(events, known.gather(numbers), faults, lines + lines_before)
            lines_before += block.count(b"\n")
            if frame.height:
                yield frame

    def _usable(
        self, events: Rows, terminals: pl.Series, faults: Integers, lines: Integers
    ) -> pl.DataFrame:
        frame = pl.DataFrame(
            {name: events[name].astype(kind) for name, kind in EVENT_COLUMNS.items()}
        )
        frame = frame.with_columns(terminal=terminals, file=pl.lit(self._number, pl.UInt32))
        for fault in np.unique(faults[faults > 0]).tolist():
            rows = np.flatnonzero(faults == fault)
            if fault == Fault.ROUNDED_BARCODE:
                raise rounding_error(str(self._path), int(lines[rows[0]]), "barcode")
            self._skipped.add(REASONS[fault], len(rows), self._path, int(lines[rows[0]]))
        return frame.filter(faults == 0) if faults.any() else frame


def event_rows(frame: pl.DataFrame) -> tuple[list[bytes], Rows, Integers]:
    """A frame's terminals, its events, which give their places, and each event's file."""
    names = frame["terminal"].unique(maintain_order=True)
    places = frame["terminal"].cast(pl.Enum(names)).to_physical()
    events = np.empty(frame.height, EVENT)
    matrix_of(events)[:] = frame.select(*EVENT_COLUMNS, places).cast(pl.Int64).to_numpy()
    return [name.encode() for name in names], events, frame["file"].cast(pl.Int64).to_numpy()


def _lines_of(block: bytes) -> tuple[Values, Integers]:
    """The whole lines that are not empty, and their numbers."""
    ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
    starts = np.append(0, ends + 1)[:-1]
    rows = np.flatnonzero(ends > starts)
    return Values(block, starts[rows], ends[rows]), rows + 1


def _has_terminal(terminals: pl.Series) -> pl.Series:
    # Only an id with a character outside printable ASCII, or a long one, can be unusable.
    doubtful = terminals.filter(
        terminals.str.contains(r"[^ -~]") | (terminals.str.len_bytes() > 64)
    )
    unusable = [name for name in doubtful.unique() if not is_terminal_id(name.encode())]
    return terminals.is_not_null() & ~terminals.is_in(unusable).fill_null(False)


def _fields(lines: pl.DataFrame) -> Fields:
    def numbers(name: str) -> Floats:
        return np.array(lines[name], float) if name in lines else np.full(lines.height, np.nan)

    return Fields(
        time_ms=np.array(lines["time"].to_physical()),
        quantity=numbers("quantity"),
        price=numbers("price"),
        **{name: _texts(lines, name) for name in _TEXTS},
    )


def _texts(lines: pl.DataFrame, name: str) -> Values:
    if name not in lines:
        return Values(b"", np.zeros(lines.height, np.int64), np.zeros(lines.height, np.int64))
    sizes = lines[name].str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    ends = sizes.cumsum()
    return Values(lines[name].str.join("").cast(pl.Binary).item(), ends - sizes, ends)
