"""A gateway as asyncio's streams and aiokafka suggest it: `python FILE KAFKA TOPIC PORT`.

It checks the checksum and acknowledges after Kafka, and has no guards, limits or resynchronising.
"""

import asyncio
import gc
import sys
from contextlib import suppress
from functools import partial

import uvloop
from aiokafka import AIOKafkaProducer

from processors.wire.frames import checksum


def acknowledge(writer: asyncio.StreamWriter, frame: bytes, delivery: asyncio.Future) -> None:
    delivery.result()
    body = frame[2:3] + b"\x01" + frame[4:22] + b"\0\6" + frame[24:30]
    writer.write(frame[:2] + body + bytes((checksum(body),)))


async def main(brokers: str, topic: str, port: str) -> None:
    producer = AIOKafkaProducer(
        bootstrap_servers=brokers, enable_idempotence=True, linger_ms=20, max_batch_size=512 << 10
    )

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                frame = await reader.readexactly(24)
                frame += await reader.readexactly(int.from_bytes(frame[22:]) + 1)
                if not checksum(frame[2:]):
                    delivery = await producer.send(topic, frame, frame[4:21])
                    delivery.add_done_callback(partial(acknowledge, writer, frame))

    async with producer:
        server = await asyncio.start_server(serve, "127.0.0.1", int(port), backlog=8192)
        gc.freeze()
        gc.set_threshold(50_000)
        print("Listening.", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
