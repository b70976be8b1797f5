"""Files onto the input topics."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from processors.errors import UserError
from processors.values import Values
from processors.wire.batch import decode_spans
from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import require_topics
from streams.pos_files.events import is_pos_table
from streams.pos_files.messages import pos_messages
from streams.sorting import sort_frames
from streams.tables.columns import ReadOptions
from streams.tables.reader import Table
from streams.tables.skipped import Skipped
from streams.tables.source import open_source
from streams.vehicle_files.reader import Messages, VehicleFile, open_vehicle_file


def send_files(
    paths: Sequence[Path], cluster: Cluster, options: ReadOptions, skipped: Skipped
) -> Counter[str]:
    """Returns how many messages Kafka acknowledged, by topic.

    Frames go in the order they were captured. Rows of tables go in order of time, since workers
    reject what comes days late.
    """
    kinds: dict[str, list[Path]] = {"frames": [], "fixes": [], "pos": []}
    for path in paths:
        kinds[_kind_of(path, options)].append(path)
    require_topics(cluster, {"pos" if kind == "pos" else "frames" for kind in kinds if kinds[kind]})
    feeds = [
        ("frames", _vehicle_messages(kinds["frames"], options, skipped)),
        ("frames", _in_order_of_time(_vehicle_messages(kinds["fixes"], options, skipped))),
        ("pos", pos_messages(kinds["pos"], options, skipped) if kinds["pos"] else iter(())),
    ]
    return asyncio.run(_publish(cluster, feeds))


def _kind_of(path: Path, options: ReadOptions) -> str:
    with open_source(path) as source:
        file = VehicleFile(source, options, Skipped())
        if file.is_recognised:
            return "frames" if file.has_frames() else "fixes"
        if is_pos_table(Table(source, options)):
            return "pos"
    raise UserError(
        f"{path} holds neither frames, nor fixes (time, latitude, longitude), nor POS events "
        "(terminal, time): name its columns with --column NAME=HEADER."
    )


def _vehicle_messages(
    paths: Sequence[Path], options: ReadOptions, skipped: Skipped
) -> Iterator[Messages]:
    for path in paths:
        with open_vehicle_file(path, options, skipped) as file:
            yield from filter(None, file.messages())


def _in_order_of_time(chunks: Iterable[Messages]) -> Iterator[Messages]:
    def timed(messages: Messages) -> pl.DataFrame:
        keys, frames = zip(*messages, strict=True)
        values = Values.of(frames)
        times = decode_spans(values.buffer, values.starts, values.ends)["time"]
        return pl.DataFrame({"key": keys, "frame": frames, "time": times})

    for rows in sort_frames(map(timed, chunks), ["time"]):
        yield rows.drop("time").rows()


async def _publish(
    cluster: Cluster, feeds: Iterable[tuple[str, Iterator[Messages]]]
) -> Counter[str]:
    sent: Counter[str] = Counter()
    async with Publisher(cluster) as publisher:
        for topic, chunks in feeds:
            for chunk in chunks:
                await publisher.publish(Message(topic, key or None, value) for key, value in chunk)
                sent[topic] += len(chunk)
    return sent
