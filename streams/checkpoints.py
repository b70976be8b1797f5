"""The one path by which a job's state reaches the store, for workers and direct writers alike."""

import os
import socket
from collections.abc import Sequence
from typing import NamedTuple

from processors.job import Changes, JobSpec
from sinks.kafka.messages import Message, encode_entry
from sinks.store.interface import LEASE_MS, Owner, Progress, StoredPartition

# Two renewals in a row may be late before a lease runs out.
RENEWAL_INTERVAL_S = LEASE_MS / 3 / 1000


class Position(NamedTuple):
    """How far a partition's input has been taken."""

    offset_next: int | None
    topic_id: str | None


def this_process(role: str) -> str:
    return f"{role} (process {os.getpid()} on {socket.gethostname()})"


class OwnedPartition:
    """A claimed partition with its job open. After any error, drop it and claim again."""

    def __init__(self, stored: StoredPartition, spec: JobSpec, owner: Owner) -> None:
        self.stored = stored
        self.lease = stored.claim(owner)
        self.outbox: list[bytes] = []
        """Entries that this owner has stored and nobody has published."""
        try:
            self.job = spec.open(stored.partition, stored)
        except BaseException:
            self.lease.release()
            raise

    @property
    def position(self) -> Position:
        return Position(self.lease.progress.offset_next, self.lease.progress.topic_id)

    def checkpoint(
        self, now_ms: int, caught_up: bool, position: Position, entries: Sequence[bytes] = ()
    ) -> Changes:
        """Stores what changed, the position and the messages to publish, in one atomic write.

        A crash before the write leaves the last checkpoint, whose input is read again. A crash
        after it leaves the messages in the outbox for the next owner.
        """
        changes = self.job.checkpoint(now_ms, caught_up)
        entries = list(entries)
        # Where no worker has been, nothing would ever empty the outbox.
        if changes.results and position.offset_next is not None:
            entries.append(encode_entry([Message(*result) for result in changes.results]))
        if entries or position != self.position or any(changes.records.values()):
            census = {name: int(count) for name, count in self.job.census().items()}
            progress = Progress(0, now_ms, census, position.offset_next, position.topic_id)
            self.lease.checkpoint(changes.records, entries, progress)
            self.outbox += entries
        return changes
