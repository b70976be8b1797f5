"""The stored form of what both back ends keep beside the records."""

from collections.abc import Iterable, Sequence

import msgspec

from sinks.store.interface import Changed, Owner, Progress

# The cursor of a change log with no entries.
NO_CHANGES = "none"


def decode_progress(stored: bytes | None) -> Progress:
    return msgspec.json.decode(stored, type=Progress) if stored else Progress()


def decode_owner(stored: bytes | None) -> Owner | None:
    return msgspec.json.decode(stored, type=Owner) if stored else None


def encode_names(names: Iterable[bytes]) -> bytes:
    return msgspec.msgpack.encode(list(names))


def changes_after(cursor: str | None, newest: str, log: Sequence[tuple[str, bytes]]) -> Changed:
    """`log` runs from the cursor's own entry, if that still exists, to the newest."""
    if cursor == newest:
        return Changed(newest, set())
    if not log or log[0][0] != cursor:
        return Changed(newest, None)
    names: set[bytes] = set()
    for _, entry in log[1:]:
        names.update(msgspec.msgpack.decode(entry))
    return Changed(log[-1][0], names)
