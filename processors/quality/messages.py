"""Reads a batch of the topic's JSON values as fields."""

import re
from codecs import BOM_UTF8
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf, isnan

import msgspec
import numpy as np

from processors.quality.calendar import Calendar
from processors.quality.cleaning import NO_TIME, Fields
from processors.quality.json_spans import NAMES, find_fields, read_numbers, read_times
from processors.quality.rows import Flags, Floats, Integers
from processors.quality.units import SECOND_MS
from processors.values import Values

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_NUMBER = re.compile(r"(\d{9,10})(\.\d+)?|(\d{12,13})")
_LOOSE_TIME = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)[T ](\d\d?)(:.*)")

_Message = msgspec.defstruct(
    "_Message", [(name, str | int | float | bool | None, None) for name in NAMES]
)
_DECODER = msgspec.json.Decoder(_Message)


@dataclass
class Messages:
    terminals: Values
    fields: Fields
    readable: Flags


def read_messages(values: Values, calendar: Calendar) -> Messages:
    starts, ends, readable = find_fields(values.buffer, values.starts, values.ends)
    data = values.data
    if len(unusual := np.flatnonzero(~readable)):
        decoded = [_texts_of(values[row]) for row in unusual.tolist()]
        readable[unusual] = [texts is not None for texts in decoded]
        added = Values.of([text for texts in decoded for text in texts or [b""] * len(NAMES)])
        starts[:, unusual] = added.starts.reshape(-1, len(NAMES)).T + len(data)
        ends[:, unusual] = added.ends.reshape(-1, len(NAMES)).T + len(data)
        data = b"".join([data, added.data])
    texts = {name: Values(data, starts[field], ends[field]) for field, name in enumerate(NAMES)}
    terminals = texts["terminal"]
    fields = Fields(
        time_ms=_times_ms(texts.pop("time"), calendar),
        quantity=_numbers(texts.pop("quantity")),
        price=_numbers(texts.pop("price")),
        **texts,
    )
    return Messages(terminals, fields, readable)


def _texts_of(value: bytes) -> list[bytes] | None:
    try:
        message = _DECODER.decode(value.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    fields = msgspec.structs.asdict(message)
    if isinstance(code := fields["barcode"], float) and code >= 1e11 and not code % 1e5:
        # Only a spreadsheet makes a number this round of a code. Cleaning knows it by its form.
        fields["barcode"] = f"{code:.5E}"
    return list(map(_text_of, fields.values()))


def _text_of(field: str | float | None) -> bytes:
    if isinstance(field, str):
        return field.strip().encode()
    return b"" if field is None else msgspec.json.encode(field).removesuffix(b".0")


def _numbers(texts: Values) -> Floats:
    numbers = read_numbers(texts.buffer, texts.starts, texts.ends)
    for row in np.flatnonzero(numbers == inf).tolist():
        with suppress(ValueError):
            number = float(texts[row])
            numbers[row] = inf if isnan(number) else number
    return numbers


def _times_ms(texts: Values, calendar: Calendar) -> Integers:
    times_ms, is_local = read_times(texts.buffer, texts.starts, texts.ends)
    for row in np.flatnonzero(times_ms == NO_TIME).tolist():
        with suppress(ValueError, OverflowError):
            times_ms[row], is_local[row] = _unusual_time_ms(texts[row].decode())
    times_ms[is_local] = calendar.from_local(times_ms[is_local])
    return times_ms


def _unusual_time_ms(text: str) -> tuple[int, bool]:
    """Also says whether the time had no offset."""
    if number := _EPOCH_NUMBER.fullmatch(text):
        return int(text) if number[3] else round(float(text) * SECOND_MS), False
    if loose := _LOOSE_TIME.fullmatch(text):
        text = "{}-{:0>2}-{:0>2}T{:0>2}{}".format(*loose.groups())
    if len(text) <= len("2026-03-02"):
        raise ValueError("a date alone")
    time = datetime.fromisoformat(text)
    elapsed = time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH
    return elapsed // timedelta(milliseconds=1), time.tzinfo is None
