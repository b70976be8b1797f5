"""Receives a connection's responses in place.

aiokafka's stream copies each fetched byte five times on its way to the caller. This takes over one
of its connections after the handshake, and has the socket write each response to its final buffer.
"""

import asyncio
import time
from typing import Any

import numpy as np

_SIZE_BYTES = 4
# Longer than any name in a response, so only records are left where they lie.
_COPIED_BYTES_MAX = 1 << 15


def receive_in_place(connection: Any) -> None:
    """Does nothing the second time. No request may be under way, and SASL must be over."""
    transport = connection._writer.transport
    if not isinstance(stock := transport.get_protocol(), _Receiver):
        # uvloop chooses how it reads when reading starts.
        transport.pause_reading()
        transport.set_protocol(_Receiver(connection, stock))
        transport.resume_reading()


class _Receiver(asyncio.BufferedProtocol):
    def __init__(self, connection: Any, stock: asyncio.BaseProtocol) -> None:
        self._connection, self._stock = connection, stock
        self._size = memoryview(bytearray(_SIZE_BYTES))
        self._room, self._filled = self._size, 0

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._room[self._filled :]

    def buffer_updated(self, nbytes: int) -> None:
        self._filled += nbytes
        if self._filled < len(self._room):
            return
        full, self._filled = self._room, 0
        if full is self._size:
            self._room = np.empty(int.from_bytes(full), np.uint8).data
        else:
            self._room = self._size
            self._answer(_Fields(full.toreadonly()))

    def _answer(self, fields: "_Fields") -> None:
        """An error here closes the connection, which fails the request."""
        number, request, future = self._connection._requests[0]
        if request.parse_response_header(fields).correlation_id != number:
            raise ConnectionError("Kafka answered another request.")
        if not future.done():
            future.set_result(request.RESPONSE_TYPE.decode(fields))
        self._connection._requests.popleft()
        self._connection._last_action = time.monotonic()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stock.connection_lost(exc)


class _Fields:
    """What aiokafka's decoders need of a BytesIO."""

    def __init__(self, data: memoryview) -> None:
        self._data, self._position = data, 0

    def read(self, size: int) -> bytes | memoryview:
        field = self._data[self._position : self._position + size]
        self._position += size
        return field if size > _COPIED_BYTES_MAX else field.tobytes()
