"""How far a stored offset is behind its topic."""

from sinks.kafka.topics import Bounds


def count_unread(offset_next: int | None, bounds: Bounds) -> int:
    """A partition that no worker has streamed starts from the oldest message."""
    return max(bounds.offset_end - (bounds.offset_first if offset_next is None else offset_next), 0)
