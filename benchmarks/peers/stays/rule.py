"""The peers' job: check and decode a frame, drop drift, and report a stay when it begins.

It is lighter than stayscan's: no late frames, coordinate shifts, clusters or homes.
"""

import math
import struct
import time
from datetime import date
from functools import cache

# The last good fix; where the car has been since when; whether that stay was reported.
STATE = struct.Struct("<qiiqii?")
_POSITION = struct.Struct(">ii")
_SPEED_M_S_MOST, _STAY_RADIUS_M, _STAY_S = 70, 100, 300
_EARLIEST_S, _LATEST_S = time.time() - 60 * 86_400, time.time() + 3600
_REPORT_EVERY = 2000

frames = stays = 0


def decode(frame: bytes) -> tuple[int, int, int, bool] | None:
    """Time, latitude and longitude in millionths, and whether the car is off."""
    global frames
    frames += 1
    if frames % _REPORT_EVERY == 0:
        print("progress", frames, stays, time.process_time(), flush=True)
    if len(frame) < 31 or frame[2] not in (2, 3) or _xor(frame[2:]):
        return None
    old, off, at, end = frame[0] == 0x23, False, 30, len(frame) - 11
    while at < end and frame[at] != 5:
        if frame[at] == 1:
            off = frame[at + 1] == 2
            at += 21 if old else 19
        elif frame[at] == 2:
            at += 2 + frame[at + 1] * (12 if old else 10)
        else:
            return None
    if at >= end or frame[at + 1] & 1:
        return None
    longitude, latitude = _POSITION.unpack_from(frame, at + (2 if old else 3))
    time_s = _midnight_s(frame[24:27]) + frame[27] * 3600 + frame[28] * 60 + frame[29]
    if 0 < latitude <= 90_000_000 and _EARLIEST_S < time_s < _LATEST_S:
        return time_s, latitude, longitude, off
    return None


def advance(state: bytes | None, fix: tuple[int, int, int, bool]) -> tuple[bytes, bytes | None]:
    """The vehicle's new state, and a stay as JSON if one began."""
    global stays
    time_s, latitude, longitude, off = fix
    here = time_s, latitude, longitude
    if state is None:
        return STATE.pack(*here, *here, False), None
    last_s, last_north, last_east, since_s, north, east, sent = STATE.unpack(state)
    squeeze = math.cos(math.radians(latitude / 1e6))
    step_m = math.hypot(latitude - last_north, (longitude - last_east) * squeeze) * 0.1112
    if time_s <= last_s or step_m > _SPEED_M_S_MOST * (time_s - last_s):
        return state, None
    stay = None
    if not sent and (off or time_s - since_s >= _STAY_S):
        sent = True
        stays += 1
        stay = b'{"start":%d,"latitude":%f,"longitude":%f}' % (since_s, north / 1e6, east / 1e6)
    if math.hypot(latitude - north, (longitude - east) * squeeze) * 0.1112 > _STAY_RADIUS_M:
        return STATE.pack(*here, *here, False), stay
    return STATE.pack(*here, since_s, north, east, sent), stay


def _xor(data: bytes) -> int:
    """Folding one big integer is several times faster than a loop over the bytes."""
    value = int.from_bytes(data, "little")
    for bits, mask in _folds(len(data)):
        value = value >> bits ^ value & mask
    return value


@cache
def _folds(length: int) -> list[tuple[int, int]]:
    halves = (8 << power for power in reversed(range((length - 1).bit_length())))
    return [(bits, (1 << bits) - 1) for bits in halves]


@cache
def _midnight_s(day: bytes) -> int:
    return (date(2000 + day[0], day[1], day[2]) - date(1970, 1, 1)).days * 86_400 - 8 * 3600
