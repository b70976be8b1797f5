"""Finds the fields of flat JSON objects where they lie, and reads their times and numbers.

This is the fast path for what tills really send. Whatever it does not know, such as an escape or
a nested value, it leaves to the JSON library.
"""

import numpy as np
from numpy.typing import NDArray

from processors.compiled import compiled, inlined
from processors.quality.cleaning import NO_TIME
from processors.quality.rows import Flags, Floats, Integers
from processors.quality.units import DAY_MS, MINUTE_MS, SECOND_MS

Bytes = NDArray[np.uint8]

NAMES = (
    *("terminal", "time", "id", "type", "movement", "receipt", "barcode", "unit", "payment"),
    *("quantity", "price"),
)
# No name is longer than eight bytes, so each is one number.
_NAME_WORDS = np.array([int.from_bytes(name.encode()) for name in NAMES])
_NULL, _TRUE, _FALSE = (int.from_bytes(word) for word in (b"null", b"true", b"false"))
_SPACE, _QUOTE, _BACKSLASH, _OPEN, _CLOSE, _COLON, _COMMA, _DOT, _MINUS, _PLUS, _ZERO = (
    b' "\\{}:,.-+0'
)
_SLASH, _LETTER_T, _LETTER_Z = b"/TZ"
_DAYS_BEFORE_MONTH = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
_EXACT_DIGITS = 15


@inlined
def _byte(buffer: Bytes, at: int) -> int:
    # An unsigned index spares the check for a negative one.
    return int(buffer[np.uint64(at)])


@inlined
def _is_digit(byte: int) -> bool:
    return 0 <= byte - _ZERO <= 9


@compiled
def find_fields(
    buffer: Bytes, starts: Integers, ends: Integers
) -> tuple[Integers, Integers, Flags]:
    """The start and end of each of NAMES in each message, and which messages were understood."""
    field_starts = np.zeros((len(NAMES), len(starts)), np.int64)
    field_ends = np.zeros((len(NAMES), len(starts)), np.int64)
    understood = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        at, last = starts[row], ends[row] - 1
        while last > at and _byte(buffer, last) <= _SPACE:
            last -= 1
        if last <= at or _byte(buffer, at) != _OPEN or _byte(buffer, last) != _CLOSE:
            continue
        # The closing brace stops each loop below that does not test for the end itself.
        while True:
            at += 1
            while _byte(buffer, at) == _SPACE:
                at += 1
            if _byte(buffer, at) != _QUOTE:
                break
            at += 1
            name, name_start = 0, at
            while at < last and _QUOTE < _byte(buffer, at) != _BACKSLASH:
                name = name << 8 | _byte(buffer, at)
                at += 1
            if _byte(buffer, at) != _QUOTE or _byte(buffer, at + 1) != _COLON:
                break
            if at - name_start > 8:
                name = 0
            at += 2
            while _byte(buffer, at) == _SPACE:
                at += 1

            start = at
            if _byte(buffer, at) == _QUOTE:
                start = at = at + 1
                while at < last:
                    byte = _byte(buffer, at)
                    if (byte < _SPACE) | (byte == _QUOTE) | (byte == _BACKSLASH):
                        break
                    at += 1
                if _byte(buffer, at) != _QUOTE:
                    break
                end = at
                at += 1
                if _byte(buffer, start) == _SPACE or _byte(buffer, end - 1) == _SPACE:
                    break
            elif _is_digit(_byte(buffer, at + (_byte(buffer, at) == _MINUS))):
                at += 1
                while _is_digit(_byte(buffer, at)) or _byte(buffer, at) == _DOT:
                    at += 1
                end = at
                if _byte(buffer, end - 1) == _ZERO and _byte(buffer, end - 2) == _DOT:
                    end -= 2
            else:
                word = 0
                while 97 <= _byte(buffer, at) <= 122 and at - start < 6:
                    word = word << 8 | _byte(buffer, at)
                    at += 1
                if word != _NULL and word != _TRUE and word != _FALSE:
                    break
                end = start if word == _NULL else at

            for field in range(len(NAMES)):
                if name == _NAME_WORDS[field]:
                    field_starts[field, row], field_ends[field, row] = start, end
                    break
            if _byte(buffer, at) != _COMMA:
                understood[row] = at == last
                break
    return field_starts, field_ends, understood


@compiled
def read_numbers(buffer: Bytes, starts: Integers, ends: Integers) -> Floats:
    """NaN for an empty text, and infinity for any but a plain decimal."""
    numbers = np.full(len(starts), np.nan)
    for row in range(len(starts)):
        start, end = starts[row], ends[row]
        if start == end:
            continue
        is_negative = _byte(buffer, start) == _MINUS
        whole = digits = scale = 0
        for at in range(start + is_negative, end):
            if _is_digit(_byte(buffer, at)):
                whole = whole * 10 + _byte(buffer, at) - _ZERO
                digits += 1
                scale *= 10
            elif _byte(buffer, at) == _DOT and not scale:
                scale = 1
            else:
                digits = 0
                break
        is_exact = 0 < digits <= _EXACT_DIGITS
        numbers[row] = (-whole if is_negative else whole) / max(scale, 1) if is_exact else np.inf
    return numbers


@inlined
def _two_digits(buffer: Bytes, at: int) -> int:
    """Too large for any part of a time if they are not digits."""
    tens, ones = _byte(buffer, at), _byte(buffer, at + 1)
    return (tens - _ZERO) * 10 + ones - _ZERO if _is_digit(tens) & _is_digit(ones) else 10_000


@compiled
def read_times(buffer: Bytes, starts: Integers, ends: Integers) -> tuple[Integers, Flags]:
    """Times like 2026-03-02T09:14:05.250+08:00, or NO_TIME, and which of them had no offset."""
    times_ms = np.full(len(starts), NO_TIME)
    is_local = np.zeros(len(starts), np.bool_)
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        if end - at < 19:
            continue
        year = _two_digits(buffer, at) * 100 + _two_digits(buffer, at + 2)
        month, day = _two_digits(buffer, at + 5), _two_digits(buffer, at + 8)
        hour, minute = _two_digits(buffer, at + 11), _two_digits(buffer, at + 14)
        second = _two_digits(buffer, at + 17)
        if not (
            (1970 <= year < 2100) & (1 <= month <= 12) & (hour < 24) & (minute < 60) & (second < 60)
            and _byte(buffer, at + 4) == _byte(buffer, at + 7)
            and _byte(buffer, at + 4) in (_MINUS, _SLASH)
            and _byte(buffer, at + 10) in (_LETTER_T, _SPACE)
            and _byte(buffer, at + 13) == _byte(buffer, at + 16) == _COLON
        ):
            continue
        is_leap = year % 4 == 0
        length = _DAYS_BEFORE_MONTH[month] - _DAYS_BEFORE_MONTH[month - 1]
        if not 1 <= day <= length + (is_leap and month == 2):
            continue
        days = (year - 1970) * 365 + (year - 1969) // 4 + _DAYS_BEFORE_MONTH[month - 1]
        days += day - 1 + (is_leap and month > 2)
        time_ms = days * DAY_MS + (hour * 60 + minute) * MINUTE_MS + second * SECOND_MS
        at += 19
        if at < end and _byte(buffer, at) == _DOT:
            at += 1
            scale = 100
            while at < end and _is_digit(_byte(buffer, at)):
                time_ms += (_byte(buffer, at) - _ZERO) * scale
                scale //= 10
                at += 1
        if at == end or (at + 1 == end and _byte(buffer, at) == _LETTER_Z):
            times_ms[row], is_local[row] = time_ms, at == end
        elif at + 6 == end and _byte(buffer, at + 3) == _COLON:
            hour, minute = _two_digits(buffer, at + 1), _two_digits(buffer, at + 4)
            if hour < 24 and minute < 60 and _byte(buffer, at) in (_PLUS, _MINUS):
                sign = 1 if _byte(buffer, at) == _PLUS else -1
                times_ms[row] = time_ms - sign * (hour * 60 + minute) * MINUTE_MS
    return times_ms, is_local
