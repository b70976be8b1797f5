"""What surrounds a frame's data, the same in both editions, and the compiled checks on it."""

from datetime import timedelta, timezone
from enum import IntEnum

from processors.compiled import kernel
from processors.wire.fixes import Fault
from processors.wire.words import Bytes, u8, u16, word

MARKER_2016, MARKER_2025 = 0x2323, 0x2424
MARKERS = {2016: MARKER_2016, 2025: MARKER_2025}
COMMAND_AT, FLAG_AT, ID_AT, ENCRYPTION_AT, LENGTH_AT, DATA_AT = 2, 3, 4, 21, 22, 24
ID_BYTES = ENCRYPTION_AT - ID_AT
TIME_BYTES = 6
FRAME_BYTES_MIN = DATA_AT + 1
FRAME_BYTES_MAX = FRAME_BYTES_MIN + 65_531
PLAIN = 1

BEIJING_OFFSET_S = 8 * 3600
BEIJING = timezone(timedelta(seconds=BEIJING_OFFSET_S))
YEAR_FIRST, YEARS = 2000, 100

# Some platforms put an ICCID, or a space in its place, and the receive time before each frame.
PREFIX_BYTES = (20 + 19, 1 + 19)
_COLON = ord(":")


class Command(IntEnum):
    LOGIN = 0x01
    REPORT = 0x02
    REISSUE = 0x03
    LOGOUT = 0x04
    PLATFORM_LOGIN = 0x05
    PLATFORM_LOGOUT = 0x06
    HEARTBEAT = 0x07
    TIME_REQUEST = 0x08
    ACTIVATION = 0x09
    ACTIVATION_RESULT = 0x0A
    KEY_EXCHANGE = 0x0B
    QUERY = 0x80
    SET = 0x81
    CONTROL = 0x82


class Flag(IntEnum):
    ACCEPTED = 0x01
    ERROR = 0x02
    UNKNOWN_VIN = 0x04
    """2025 only."""
    NOT_DECRYPTED = 0x07
    """2025 only, and the last of the replies."""
    REQUEST = 0xFE


@kernel
def is_marker(buffer: Bytes, at: int) -> bool:
    return u16(buffer, at) in (MARKER_2016, MARKER_2025)


@kernel
def declared_end(buffer: Bytes, start: int) -> int:
    return start + FRAME_BYTES_MIN + u16(buffer, start + LENGTH_AT)


@kernel
def xor_of(buffer: Bytes, start: int, end: int) -> int:
    """Of eight or more bytes. Whole words are folded, which the compiler turns into vectors."""
    words = (end - start - 1) >> 3
    # The last word overlaps those before it: shift out what they cover.
    covered_bits = 8 * (start + 8 * words + 8 - end)
    folded = word(buffer, end - 8) >> covered_bits << covered_bits
    for index in range(words):
        folded ^= word(buffer, start + 8 * index)
    folded ^= folded >> 32
    folded ^= folded >> 16
    return (folded ^ folded >> 8) & 0xFF


@kernel
def after_prefix(buffer: Bytes, start: int, end: int) -> int:
    """Where the frame starts in a message."""
    if end - start >= FRAME_BYTES_MIN and not is_marker(buffer, start):
        for size in PREFIX_BYTES:
            at = start + size
            if at + 2 <= end and is_marker(buffer, at) and u8(buffer, at - 3) == _COLON:
                return at
    return start


@kernel
def envelope_fault(buffer: Bytes, start: int, end: int) -> int:
    if end - start < 2 or not is_marker(buffer, start):
        return Fault.BAD_MARKER.value
    if end - start < FRAME_BYTES_MIN or declared_end(buffer, start) != end:
        return Fault.BAD_LENGTH.value
    if xor_of(buffer, start + COMMAND_AT, end):
        return Fault.BAD_CHECKSUM.value
    return Fault.NONE.value
