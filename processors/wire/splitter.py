"""Finds the frames in a stream of bytes, and the next good one after damage.

A marker proves nothing, since markers also occur inside data. A frame is a marker, a plausible
header and a right checksum at the declared length. Anything else is stepped over a byte at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from processors.compiled import kernel
from processors.wire.envelope import (
    COMMAND_AT,
    DATA_AT,
    ENCRYPTION_AT,
    FLAG_AT,
    FRAME_BYTES_MAX,
    FRAME_BYTES_MIN,
    PLAIN,
    Flag,
    declared_end,
    is_marker,
    xor_of,
)
from processors.wire.parts import first_sentinel
from processors.wire.words import Bytes, Offsets, read_only, u8

_LAST_CIPHER = 5
_U8_SENTINEL = first_sentinel(1)
_MARKER_HALVES = (ord("#"), ord("$"))


class Spans(NamedTuple):
    """The good frames, in order. Whatever else lies before a stream's `consumed` is damage."""

    starts: Offsets
    ends: Offsets
    streams: Offsets
    """Which stream each frame is in."""
    consumed: Offsets
    """For each stream, where the bytes begin that must be given again with those that follow."""


def split(buffer: Bytes, final: bool) -> Spans:
    """Part of a capture; `final` says that nothing follows."""
    return _split(buffer, np.array([len(buffer)]), FRAME_BYTES_MAX, final, live=False)


def split_live(buffer: Bytes, stream_ends: Offsets, frame_bytes_max: int) -> Spans:
    """What several connections have sent so far, laid end to end.

    A sender may be waiting for a reply. So a header that claims more bytes than have come is given
    up if a good frame follows it and ends on the last byte.
    """
    if not (np.diff(stream_ends, prepend=0, append=len(buffer)) >= 0).all():
        raise IndexError("a stream lies outside the buffer")
    return _split(buffer, stream_ends, frame_bytes_max, final=False, live=True)


def with_damage(buffer: Bytes, spans: Spans) -> tuple[Offsets, Offsets]:
    """The starts and ends of a capture's frames, and of the damaged stretches between them.

    A stretch is cut where frames with wrong checksums follow each other, so each counts once.
    """
    consumed = int(spans.consumed[0])
    if (spans.ends - spans.starts).sum() == consumed:
        return spans.starts, spans.ends
    cuts = np.empty(2 * (consumed // FRAME_BYTES_MIN) + 3, np.int64)
    count = _cut(read_only(buffer), spans.starts, spans.ends, consumed, cuts)
    return cuts[: count - 1], cuts[1:count]


def _split(buffer: Bytes, stream_ends: Offsets, limit: int, final: bool, live: bool) -> Spans:
    found: NDArray[np.int64] = np.empty((3, len(buffer) // FRAME_BYTES_MIN), np.int64)
    consumed = np.empty_like(stream_ends)
    count = _scan(read_only(buffer), stream_ends, limit, final, live, found, consumed)
    return Spans(found[0, :count], found[1, :count], found[2, :count], consumed)


@kernel
def _has_header(buffer: Bytes, at: int, limit: int) -> bool:
    if not is_marker(buffer, at):
        return False
    flag, encryption = u8(buffer, at + FLAG_AT), u8(buffer, at + ENCRYPTION_AT)
    return (
        (flag == Flag.REQUEST.value or Flag.ACCEPTED.value <= flag <= Flag.NOT_DECRYPTED.value)
        and (PLAIN <= encryption <= _LAST_CIPHER or encryption >= _U8_SENTINEL)
        and declared_end(buffer, at) - at <= limit
    )


@kernel
def _holds_frame(buffer: Bytes, start: int, stop: int, end_min: int, end: int, limit: int) -> bool:
    """Whether a good frame starts in `start:stop` and ends from `end_min` to `end`."""
    for at in range(start, min(stop, end - FRAME_BYTES_MIN + 1)):
        if _has_header(buffer, at, limit):
            frame_end = declared_end(buffer, at)
            if end_min <= frame_end <= end and not xor_of(buffer, at + COMMAND_AT, frame_end):
                return True
    return False


@kernel
def _scan(
    buffer: Bytes,
    stream_ends: Offsets,
    limit: int,
    final: bool,
    live: bool,
    found: Offsets,
    consumed: Offsets,
) -> int:
    count = start = 0
    for stream in range(len(stream_ends)):
        at, end = start, stream_ends[stream]
        # Deciding on a frame can take sight of two. A capture waits for that, so that its result
        # does not depend on the size of its blocks.
        horizon = end - (DATA_AT if final or live else 2 * limit)
        while at <= horizon:
            if not _has_header(buffer, at, limit):
                at += 1
                continue
            frame_end = declared_end(buffer, at)
            if frame_end > end:
                if not (final or _holds_frame(buffer, at + 1, end, end, end, limit)):
                    break
                at += 1
            elif xor_of(buffer, at + COMMAND_AT, frame_end) or (
                # A frame that was cut short runs into the next, and passes its checksum one time
                # in 256. It is then not followed by a marker.
                frame_end + 2 <= end
                and not is_marker(buffer, frame_end)
                and _holds_frame(buffer, at + 1, frame_end, at, end, limit)
            ):
                at += 1
            else:
                found[0, count], found[1, count], found[2, count] = at, frame_end, stream
                count += 1
                at = frame_end
        while at < end and (final or u8(buffer, at) not in _MARKER_HALVES):
            at += 1
        consumed[stream], start = at, end
    return count


@kernel
def _cut(buffer: Bytes, starts: Offsets, ends: Offsets, consumed: int, cuts: Offsets) -> int:
    cuts[0] = at = 0
    count = 1
    for index in range(len(starts) + 1):
        stop = starts[index] if index < len(starts) else consumed
        while at < stop:
            following = stop
            if at + DATA_AT <= stop and is_marker(buffer, at):
                frame_end = declared_end(buffer, at)
                if frame_end + 2 <= stop and is_marker(buffer, frame_end):
                    following = frame_end
            cuts[count] = at = following
            count += 1
        if index < len(starts):
            cuts[count] = at = ends[index]
            count += 1
    return count
