"""The stored form of what both back ends keep beside the records."""

from collections.abc import Mapping, Sequence

import msgspec

from processors.job import Table
from sinks.store.interface import CHANGE_LOG_LENGTH, Changed, Owner, Progress

# The cursor of a change log with no entries.
NO_CHANGES = "none"


def decode_progress(stored: bytes | None) -> Progress:
    return msgspec.json.decode(stored, type=Progress) if stored else Progress()


def decode_owner(stored: bytes | None) -> Owner | None:
    return msgspec.json.decode(stored, type=Owner) if stored else None


def change_entry(table: Table, records: Mapping[bytes, bytes | None]) -> tuple[bytes, int]:
    """The change log's entry for a write, and how many older entries may stay.

    With none left, no cursor is known any more, and every reader scans again.
    """
    if table.private_names and None in records.values():
        return msgspec.msgpack.encode([]), 0
    return msgspec.msgpack.encode(list(records)), CHANGE_LOG_LENGTH - 1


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
