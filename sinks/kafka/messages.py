"""Messages on their way to Kafka, and their form in the outbox."""

from collections.abc import Sequence

import msgspec

Headers = Sequence[tuple[str, bytes | None]]


class Message(msgspec.Struct, array_like=True, gc=False):
    topic: str
    """Without the prefix."""
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


_decoder = msgspec.msgpack.Decoder(list[Message])


def encode_entry(messages: Sequence[Message]) -> bytes:
    return msgspec.msgpack.encode(messages)


def decode_entry(entry: bytes) -> list[Message]:
    return _decoder.decode(entry)
