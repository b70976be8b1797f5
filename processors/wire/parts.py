"""The vocabulary in which layouts are written. Integers are unsigned and big-endian."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Number:
    """A measurement: raw / 10**decimals + offset. The two top raw values mean there is none."""

    name: str
    width: int
    decimals: int = 0
    offset: int = 0


@dataclass(frozen=True)
class Code:
    """A status, flags or a serial, kept as sent."""

    name: str
    width: int = 1


@dataclass(frozen=True)
class Text:
    """ASCII, padded with zero bytes."""

    name: str
    width: int


@dataclass(frozen=True)
class Time:
    """Year, month, day, hour, minute and second in Beijing time, a byte each."""

    name: str
    width: int = 6


@dataclass(frozen=True)
class Opaque:
    """A length, then that many bytes, shown as hex."""

    name: str
    width: int = 2


@dataclass(frozen=True)
class Repeat:
    """A count of `width` bytes, then that many items. A sentinel for a count means no items."""

    name: str
    width: int
    item: "Number | Code | Layout"


Scalar = Number | Code | Text | Time
Part = Scalar | Opaque | Repeat
Layout = tuple[Part, ...]


def first_sentinel(width: int) -> int:
    """This raw value means abnormal, and the one after it invalid."""
    return (1 << 8 * width) - 2


def fixed_size(item: Part | Layout) -> int | None:
    """None if the size depends on the content."""
    parts = item if isinstance(item, tuple) else (item,)
    if all(isinstance(part, Scalar) for part in parts):
        return sum(part.width for part in parts)
    return None


def offset_of(name: str, layout: Layout) -> int | None:
    """Where a field of a fixed-size layout starts, or None if it has no such field."""
    names = [part.name for part in layout]
    return fixed_size(layout[: names.index(name)]) if name in names else None
