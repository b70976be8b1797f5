"""Lines of hex text to the frames they spell."""

import numpy as np

from processors.compiled import kernel
from processors.values import Values
from processors.wire.envelope import FRAME_BYTES_MIN, declared_end, is_marker
from processors.wire.words import Bytes, Offsets, u8

_NEWLINE, _COMMENT, _ZERO, _A = b"\n#0a"
_SEPARATOR, _PREFIX, _OTHER = 16, 17, 18
_DIGITS = np.full(256, _OTHER, np.int64)
_DIGITS[list(b"0123456789abcdef")] = _DIGITS[list(b"0123456789ABCDEF")] = np.arange(16)
_DIGITS[list(b" \t\r\"',;:-\x1a")] = _SEPARATOR
_DIGITS[list(b"xX")] = _PREFIX


def read_hex_lines(text: bytes) -> tuple[Values, Offsets, int]:
    """The frames, the index of the line that each is on, and the number of line ends.

    Either case will do, with or without spaces and `0x`. Frames that follow each other on a line
    are parted. Empty lines and `#` comments give nothing, and any other line gives its own text.
    """
    characters = np.frombuffer(text, np.uint8)
    line_ends = np.append(np.flatnonzero(characters == _NEWLINE), len(text))
    buffer = np.empty(len(text), np.uint8)
    found = np.empty((3, len(line_ends) + len(text) // (2 * FRAME_BYTES_MIN)), np.int64)
    count, size = _read(characters, line_ends, buffer, found)
    frames = Values(buffer[:size].tobytes(), found[0, :count], found[1, :count])
    return frames, found[2, :count], len(line_ends) - 1


@kernel
def _read(text: Bytes, line_ends: Offsets, buffer: Bytes, found: Offsets) -> tuple[int, int]:
    count = size = start = 0
    for line in range(len(line_ends)):
        characters, target = text[start : line_ends[line]], buffer[size:]
        start = line_ends[line] + 1
        while len(characters) and _DIGITS[characters[-1]] == _SEPARATOR:
            characters = characters[:-1]
        if len(characters) == 0 or characters[0] == _COMMENT:
            continue
        written = _unhex_bare(characters, target)
        if written < 0:
            written = _unhex_spaced(characters, target)
        is_hex = written >= 0
        if not is_hex:
            written = len(characters)
            for index in range(written):
                target[index] = characters[index]
        end = size + written
        while size < end:
            following = end
            if is_hex and size + FRAME_BYTES_MIN < end and is_marker(buffer, size):
                frame_end = declared_end(buffer, size)
                if frame_end + FRAME_BYTES_MIN <= end and is_marker(buffer, frame_end):
                    following = frame_end
            found[0, count], found[1, count], found[2, count] = size, following, line
            count, size = count + 1, following
    return count, size


@kernel
def _is_not_digit(character: int) -> np.bool:
    return (np.uint8(character - _ZERO) > 9) & (np.uint8((character | 0x20) - _A) > 5)


@kernel
def _unhex_bare(characters: Bytes, target: Bytes) -> int:
    """Branch-free, so that it is compiled to vectors. Gives -1 unless all are pairs of digits."""
    wrong = np.bool_(len(characters) % 2)
    for index in range(len(characters) // 2):
        high, low = u8(characters, 2 * index), u8(characters, 2 * index + 1)
        wrong |= _is_not_digit(high) | _is_not_digit(low)
        target[index] = ((high & 15) + 9 * (high >> 6) << 4 | (low & 15) + 9 * (low >> 6)) & 0xFF
    return -1 if wrong else len(characters) // 2


@kernel
def _unhex_spaced(characters: Bytes, target: Bytes) -> int:
    written, high = 0, -1
    for index in range(len(characters)):
        digit = _DIGITS[characters[index]]
        if digit < _SEPARATOR and high < 0:
            high = digit
        elif digit < _SEPARATOR:
            target[written] = high << 4 | digit
            written, high = written + 1, -1
        elif digit == _PREFIX and high == 0:
            high = -1
        elif digit != _SEPARATOR or high >= 0:
            return -1
    # Half a byte at the end is a line that was cut short. The frame's length will show that.
    return written
