"""A platform's replies, in the form that keeps only the time."""

from datetime import datetime

import numpy as np

from processors.compiled import kernel
from processors.wire.envelope import (
    COMMAND_AT,
    DATA_AT,
    ENCRYPTION_AT,
    FLAG_AT,
    FRAME_BYTES_MIN,
    LENGTH_AT,
    PLAIN,
    TIME_BYTES,
    Command,
    xor_of,
)
from processors.wire.values import time_bytes
from processors.wire.words import Bytes, Offsets, read_only, u8, u16

NO_REPLY = 0


def write_replies(
    buffer: Bytes, starts: Offsets, flags: bytes, now: datetime
) -> tuple[bytes, Offsets]:
    """Replies back to back, to the good frames at `starts`, and where each reply ends.

    A flag of NO_REPLY gives an empty one.
    """
    replies = np.empty(len(starts) * (FRAME_BYTES_MIN + TIME_BYTES), np.uint8)
    ends = np.empty_like(starts)
    clock = np.frombuffer(time_bytes(now), np.uint8)
    size = _write(read_only(buffer), starts, np.frombuffer(flags, np.uint8), clock, replies, ends)
    return replies[:size].tobytes(), ends


@kernel
def _write(
    buffer: Bytes, starts: Offsets, flags: Bytes, clock: Bytes, replies: Bytes, ends: Offsets
) -> int:
    at = 0
    for index in range(len(starts)):
        start = starts[index]
        if flags[index] != NO_REPLY:
            for offset in range(LENGTH_AT):
                replies[at + offset] = u8(buffer, start + offset)
            command = u8(buffer, start + COMMAND_AT)
            length = 0 if command == Command.HEARTBEAT.value else TIME_BYTES
            repeats_time = (
                command != Command.TIME_REQUEST.value
                and u8(buffer, start + ENCRYPTION_AT) == PLAIN
                and u16(buffer, start + LENGTH_AT) >= TIME_BYTES
            )
            for offset in range(length):
                time = u8(buffer, start + DATA_AT + offset) if repeats_time else clock[offset]
                replies[at + DATA_AT + offset] = time
                replies[at + ENCRYPTION_AT] = PLAIN
            replies[at + FLAG_AT] = flags[index]
            replies[at + LENGTH_AT], replies[at + LENGTH_AT + 1] = 0, length
            check_at = at + DATA_AT + length
            replies[check_at] = xor_of(replies, at + COMMAND_AT, check_at)
            at = check_at + 1
        ends[index] = at
    return at
