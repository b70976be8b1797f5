"""Tells what kind of vehicle input a file is, and reads it in bounded chunks."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl

from processors.errors import UserError
from processors.wire.batch import decode_spans
from processors.wire.envelope import FRAME_BYTES_MAX, ID_BYTES, Command
from processors.wire.fixes import FIRST_UNREADABLE, Fault, Fixes
from processors.wire.reports import as_values, encode_reports
from streams.tables.columns import LINE, Layout, ReadOptions
from streams.tables.reader import Table
from streams.tables.rows import count_rows
from streams.tables.skipped import Skipped
from streams.tables.source import Source, open_source
from streams.vehicle_files import frames, rows
from streams.vehicle_files.columns import FIXES, FRAMES, STAYS, TRIPS
from streams.vehicle_files.frames import RawFrames

ID_BYTES_MAX = 64
_SAMPLE_ROWS = 1000

Messages = list[tuple[bytes, bytes]]


def read_vehicles(path: Path, options: ReadOptions, skipped: Skipped) -> Iterator[pl.DataFrame]:
    """Fixes (`vin` and FIX_COLUMNS) or stays (`vin, start, end, latitude, longitude`).

    Times are epoch seconds. No chunk is empty or has a null, and positions are not yet cleaned.
    """
    with open_vehicle_file(path, options, skipped) as file:
        yield from file.rows()


@contextmanager
def open_vehicle_file(
    path: Path, options: ReadOptions, skipped: Skipped
) -> Iterator["VehicleFile"]:
    with open_source(path) as source:
        yield VehicleFile(source, options, skipped)


class VehicleFile:
    def __init__(self, source: Source, options: ReadOptions, skipped: Skipped) -> None:
        self._source, self._options, self._skipped = source, options, skipped
        self._is_capture = frames.is_capture(source)
        self._table: Table | None = None
        if not self._is_capture:
            table = Table(source, options)
            if table.fits(FRAMES) or not frames.is_hex_lines(source):
                self._table = table

    @property
    def is_recognised(self) -> bool:
        """Whether this is vehicle input at all. Reading one that is not raises UserError."""
        return self.has_frames() or any(map(self._fits, (FIXES, STAYS, TRIPS)))

    def raw_frames(self) -> Iterator[RawFrames]:
        if self._table is not None:
            return map(frames.column_frames, self._table.read(FRAMES, self._skipped))
        if self._is_capture:
            return frames.capture_frames(self._source)
        return frames.hex_line_frames(self._source)

    def rows(self) -> Iterator[pl.DataFrame]:
        if not self.has_frames():
            yield from self._table_rows(ID_BYTES_MAX)
            return
        own, is_readable = Skipped(), False
        for raw, fixes in self._decoded():
            is_readable |= bool((fixes["fault"] < FIRST_UNREADABLE).any())
            if fixes["fault"].any():
                self._count_faults(raw, fixes, own)
                fixes = fixes[fixes["fault"] == 0]
            if len(fixes):
                yield rows.rows_of_fixes(fixes)
        if own.counts and not is_readable:
            raise UserError(f"No frame of {self._source.path} can be read: {own.main_reason()}.")
        self._skipped.update(own)

    def messages(self) -> Iterator[Messages]:
        """Keys and values for the frames topic. Tables' rows become reports of the 2025 edition
        if they name a coordinate system, and otherwise of 2016.

        Damaged frames are included, for the workers to reject. Their key may be empty.
        """
        if self.has_frames():
            yield from (self._frame_messages(raw, fixes) for raw, fixes in self._decoded())
            return
        for chunk in self._table_rows(ID_BYTES):
            fixes = rows.fixes_of_rows(rows.stay_ends(chunk) if "start" in chunk else chunk)
            values = as_values(encode_reports(fixes, 2016, minimal=True))
            if (stated := np.flatnonzero(fixes["coordinate_system"])).size:
                newer = as_values(encode_reports(fixes[stated], 2025, minimal=True))
                for at, value in zip(stated.tolist(), newer, strict=True):
                    values[at] = value
            yield list(zip(fixes["id"].tolist(), values, strict=True))

    def _fits(self, layout: Layout) -> bool:
        return self._table is not None and self._table.fits(layout)

    def has_frames(self) -> bool:
        if self._table is None or "frame" in self._options.headers:
            return True
        # A column named `message` or `frame` may hold anything.
        if not self._fits(FRAMES):
            return False
        sample = self._first_rows(FRAMES)
        return sample.height > 0 and sample["frame"].str.contains(frames.HEX_FRAME).any()

    def _first_rows(self, layout: Layout) -> pl.DataFrame:
        """Errors are left for the real reading to raise."""
        assert self._table is not None
        sample = pl.DataFrame()
        with suppress(UserError):
            for chunk in self._table.read(layout, Skipped()):
                sample = pl.concat([sample, chunk], how="diagonal")
                if sample.height >= _SAMPLE_ROWS:
                    break
        return sample

    def _decoded(self) -> Iterator[tuple[RawFrames, Fixes]]:
        for raw in self.raw_frames():
            yield raw, decode_spans(raw.values.buffer, raw.values.starts, raw.values.ends)

    def _count_faults(self, raw: RawFrames, fixes: Fixes, skipped: Skipped) -> None:
        faulty = np.flatnonzero(fixes["fault"])
        found = np.unique(fixes["fault"][faulty], return_index=True, return_counts=True)
        for fault, first, count in zip(*found, strict=True):
            place = f"{self._source.path}, {raw.place_name} {raw.places[faulty[first]]}"
            skipped.add(Fault(fault).reason.replace("_", " "), count, place)

    def _frame_messages(self, raw: RawFrames, fixes: Fixes) -> Messages:
        messages = list(zip(fixes["id"].tolist(), raw.values, strict=True))
        is_secret = fixes["command"] == Command.PLATFORM_LOGIN
        is_huge = raw.values.ends - raw.values.starts > 2 * FRAME_BYTES_MAX
        self._skipped.add("a platform login, which holds a password", int(is_secret.sum()))
        self._skipped.add("too long to be a frame", int(is_huge.sum()))
        for at in np.flatnonzero(is_secret | is_huge)[::-1]:
            del messages[at]
        return messages

    def _table_rows(self, id_bytes_max: int) -> Iterator[pl.DataFrame]:
        assert self._table is not None
        layout = self._table.choose(FIXES, STAYS, TRIPS)
        found = self._table.found(layout)
        id_column = "vin" if "vin" in found else None
        if not id_column and "id" in found:
            if self._numbers_rows(layout):
                note = "id numbers the rows, so all are one vehicle; if not, give --column vin=id"
                self._skipped.note(note, 1, self._source.path)
            else:
                id_column = "id"
        for chunk in self._table.read(layout, self._skipped):
            chunk = self._with_vins(chunk, id_column, id_bytes_max)
            chunk = chunk.with_columns(pl.col(pl.Datetime).dt.epoch("ms") // 1000)
            if layout is not FIXES:
                chunk = self._without(
                    chunk, pl.col("end") < pl.col("start"), "ends before it starts"
                )
            if chunk.height:
                tidy = {FIXES: rows.table_fixes, STAYS: rows.table_stays, TRIPS: rows.trip_ends}
                yield tidy[layout](chunk)

    def _numbers_rows(self, layout: Layout) -> bool:
        """Whether the `id` column hardly repeats, in rows whose times could be one vehicle's."""
        sample = self._first_rows(layout)
        return (
            sample.height > 1
            and sample["id"].n_unique() > 0.9 * sample.height
            and sample["time" if layout is FIXES else "start"].n_unique() > 0.5 * sample.height
        )

    def _with_vins(self, chunk: pl.DataFrame, column: str | None, bytes_max: int) -> pl.DataFrame:
        if column is None:
            name = "stdin" if str(self._source.path) == "-" else self._source.stem
            if pl.select(vin=pl.lit(name)).select(_is_bad_id(bytes_max)).item():
                raise UserError(
                    f"{self._source.path} has no vin column, and its name cannot stand in, since "
                    f"{_id_rule(bytes_max)}; rename the file."
                )
            return chunk.with_columns(vin=pl.lit(name))
        chunk = self._without(chunk.with_columns(vin=column), pl.col("vin").is_null(), "no vin")
        return self._without(chunk, _is_bad_id(bytes_max), f"bad vin: {_id_rule(bytes_max)}")

    def _without(self, chunk: pl.DataFrame, is_bad: pl.Expr, reason: str) -> pl.DataFrame:
        bad = chunk.select(is_bad).to_series()
        if not bad.any():
            return chunk
        count_rows(self._skipped, reason, chunk.select(LINE).filter(bad), str(self._source.path))
        return chunk.filter(~bad)


def _id_rule(bytes_max: int) -> str:
    if bytes_max == ID_BYTES:
        return f"an id in a frame is at most {ID_BYTES} ASCII characters"
    return f"an id is at most {bytes_max} bytes, with no control character"


def _is_bad_id(bytes_max: int) -> pl.Expr:
    forbidden = r"[^ -~]" if bytes_max == ID_BYTES else r"[\x00-\x1f\x7f]"
    return (pl.col("vin").str.len_bytes() > bytes_max) | pl.col("vin").str.contains(forbidden)
