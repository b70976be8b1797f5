"""Files onto the input topics."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from processors.quality.settings import QualitySettings
from sinks.kafka.cluster import Cluster
from sinks.kafka.messages import Message
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import require_topics
from streams.file_kinds import files_by_kind
from streams.pos_files.messages import pos_messages
from streams.tables.columns import ReadOptions
from streams.tables.skipped import Skipped
from streams.vehicle_files.messages import Messages, frame_messages, position_messages


class Sent(NamedTuple):
    counts: Counter[str]
    """How many messages Kafka acknowledged, by topic."""
    renamed: dict[str, str]
    """Each vehicle id that a frame cannot hold, with the one that was sent for it."""


def send_files(
    paths: Sequence[Path],
    cluster: Cluster,
    options: ReadOptions,
    quality: QualitySettings,
    skipped: Skipped,
) -> Sent:
    renamed: dict[str, str] = {}
    feeds: dict[str, Iterable[Messages]] = {}
    with files_by_kind(paths, options) as files:
        if files.frames or files.positions:
            feeds["frames"] = chain(
                frame_messages(files.frames, options, skipped),
                position_messages(files.positions, options, skipped, renamed),
            )
        if files.pos:
            feeds["pos"] = pos_messages(files.pos, options, skipped, quality)
        require_topics(cluster, set(feeds))
        return Sent(asyncio.run(_publish(cluster, feeds)), renamed)


async def _publish(cluster: Cluster, feeds: dict[str, Iterable[Messages]]) -> Counter[str]:
    sent: Counter[str] = Counter()
    async with Publisher(cluster) as publisher:
        for topic, chunks in feeds.items():
            for chunk in filter(None, chunks):
                await publisher.publish(Message(topic, key or None, value) for key, value in chunk)
                sent[topic] += len(chunk)
    return sent
