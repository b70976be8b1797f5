"""Where each partition reads on from after a restore, also under another partition count.

A topic that gains partitions keeps its messages and offsets. Workers send on whatever they find on
a partition that no longer owns its key, so nothing unread is lost. Fewer partitions take a new
topic, and then the old one must have been read to its end.
"""

import time
from collections.abc import Iterator, Mapping, Sequence

from processors.errors import UserError
from processors.job import JobSpec
from sinks.kafka.topics import TIMEOUT_MS, Admin, kafka_errors
from streams.backups.contents import Backup
from streams.checkpoints import Position
from streams.worker.positions import find_loss

NOT_STREAMED = Position(None, None)


def saved_positions(backup: Backup, spec: JobSpec, count: int) -> list[Position]:
    saved = {start.number: Position.of(start.progress) for start in backup.starts[spec.name]}
    return [saved.get(number, NOT_STREAMED) for number in range(count)]


def repartitioned_positions(
    backup: Backup, spec: JobSpec, count: int, admin: Admin, accept_loss: bool
) -> list[Position]:
    """Changes nothing. Raises UserError if the topic cannot serve, or input may be missing."""
    name = admin.cluster.topic(spec.input_topic)
    topic = admin.require([spec.input_topic])[spec.input_topic]
    if topic.partition_count > count:
        raise UserError(
            f"The topic {name} has {topic.partition_count} partitions, and Kafka cannot take any "
            f"away: once it is read to its end and backed up, create it again with {count}."
        )
    starts, saved = backup.starts[spec.name], saved_positions(backup, spec, count)
    if not backup.was_streamed(spec.name):
        return saved
    from_start = [Position(0, topic.id)] * count
    is_same_topic = topic.partition_count >= len(starts) and all(
        start.progress.topic_id in (None, topic.id) for start in starts
    )
    if is_same_topic:
        return saved[: len(starts)] + from_start[len(starts) :]
    if not accept_loss and any(start.unread != 0 for start in starts):
        cause = (
            f"{sum(start.unread or 0 for start in starts):,} messages of the old one were unread"
        )
        if any(start.unread is None for start in starts):
            cause = "without --kafka it did not record whether the old one was read to its end"
        raise UserError(
            f"The topic {name} is new since the backup, and {cause}: "
            "make another backup, or give --accept-loss."
        )
    return from_start


def check_partition_count(spec: JobSpec, count: int, admin: Admin) -> None:
    present = admin.require([spec.input_topic])[spec.input_topic].partition_count
    if present != count:
        raise UserError(
            f"The backup has {count} partitions and the topic "
            f"{admin.cluster.topic(spec.input_topic)} has {present}: give --partitions {present}."
        )


def add_partitions(topics: Sequence[str], count: int, admin: Admin) -> list[str]:
    """Returns the full names of the topics that have gained some."""

    def too_few() -> list[str]:
        found = admin.require(topics).items()
        return [admin.cluster.topic(name) for name, info in found if info.partition_count < count]

    if growing := too_few():
        with kafka_errors(admin.cluster):
            admin.client.create_partitions(dict.fromkeys(growing, count))
        # Brokers learn of it a moment after the controller has answered.
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while too_few():
            if time.monotonic() > deadline:
                raise admin.cluster.explain(TimeoutError())
            time.sleep(0.1)
    return growing


def losses(
    specs: Sequence[JobSpec], positions: Mapping[str, Sequence[Position]], admin: Admin
) -> Iterator[str]:
    """A sentence for each topic on which workers will stop."""
    for spec in specs:
        topic = admin.require([spec.input_topic])[spec.input_topic]
        committed, own = admin.committed(spec.input_topic), positions[spec.name]
        for number, bounds in admin.bounds(spec.input_topic, range(len(own))).items():
            if cause := find_loss(own[number], topic.id, bounds, committed.get(number)):
                yield (
                    f"Input is missing from partition {number} of "
                    f"{admin.cluster.topic(spec.input_topic)}, as {cause}: "
                    "start one worker with --accept-loss."
                )
                break
