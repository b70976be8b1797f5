"""Consent given and withdrawn, and the marker that makes a withdrawal last."""

import struct
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

import msgspec

from processors.vehicles.records import FOREVER, NEVER, TICK_ZERO

# Big-endian, so that of two markers the one with the later withdrawal sorts last.
_MARKER = struct.Struct(">qqq")


class Consent(msgspec.Struct, omit_defaults=True):
    """A message of the consent topic. Its key is the VIN."""

    consent: bool
    time: datetime | None = None
    """When the owner decided. By default, when the message was sent."""


class _Answer(msgspec.Struct):
    consent: bool


class Marker(NamedTuple):
    """0 is never."""

    withdrawal_sent_ms: int = 0
    withdrawn_ms: int = 0
    consented_ms: int = 0

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return cls(*_MARKER.unpack(stored))

    def pack(self) -> bytes:
        return _MARKER.pack(*self)

    def after(self, value: bytes, sent_ms: int, zone: ZoneInfo) -> "Marker":
        """The marker after a message, which may be a repeat. Raises msgspec.DecodeError.

        Doubt goes against processing: a withdrawal holds whatever its `time` says, and only a
        consent both sent and dated after it lifts it.
        """
        if msgspec.json.decode(value, type=_Answer, strict=False).consent:
            decided_ms = _decided_ms(value, sent_ms, zone)
            is_new = sent_ms >= self.withdrawal_sent_ms and decided_ms > self.withdrawn_ms
            is_needed = is_new and not self.consented_ms
            return self._replace(consented_ms=decided_ms) if is_needed else self
        if sent_ms <= self.withdrawal_sent_ms:
            return self
        with suppress(msgspec.ValidationError):
            return Marker(sent_ms, _decided_ms(value, sent_ms, zone))
        return Marker(sent_ms, sent_ms)

    def counts_from(self, opt_in: bool) -> int:
        """The first tick whose frames may be used."""
        if not self.consented_ms:
            return FOREVER if opt_in or self.withdrawal_sent_ms else NEVER
        return -(-self.consented_ms // 1000) - TICK_ZERO if self.withdrawal_sent_ms else NEVER


def _decided_ms(value: bytes, sent_ms: int, zone: ZoneInfo) -> int:
    time = msgspec.json.decode(value, type=Consent, strict=False).time
    if time is None:
        return sent_ms
    stated_ms = int(time.replace(tzinfo=time.tzinfo or zone).timestamp() * 1000)
    return min(max(stated_ms, 0), sent_ms)


WITHDRAWAL = msgspec.json.encode(Consent(consent=False))
