"""The outbox that a new owner finds."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence

from processors.errors import UserError
from sinks.kafka.cluster import Cluster, KafkaUnavailable
from sinks.kafka.messages import Message, decode_entry, encode_entry
from streams.kafka.topic_reader import read_topic, version_of

log = logging.getLogger(__name__)

# A version is a clock reading, and another worker's clock stamped the messages.
CLOCK_SKEW_MS_MAX = 60_000


def without_overtaken(
    outbox: Sequence[bytes], topics: Sequence[str], cluster: Cluster
) -> list[bytes]:
    """The same entries, less the results of which Kafka already has a higher version.

    An older copy of the store can hold an outbox that was published long ago. Sending it again
    would leave those results last on their topics. Blocks.
    """
    entries = list(map(decode_entry, outbox))
    versions: dict[str, dict[bytes | None, int]] = defaultdict(dict)
    for entry in entries:
        for message in entry:
            if message.topic in topics and (version := version_of(message.value)):
                versions[message.topic].setdefault(message.key, version)
    highest = {topic: _highest(cluster, topic, held) for topic, held in versions.items()}

    def is_overtaken(message: Message) -> bool:
        published = highest.get(message.topic, {}).get(message.key, 0)
        return published > 0 and 0 < version_of(message.value) < published

    return [encode_entry([each for each in entry if not is_overtaken(each)]) for entry in entries]


def _highest(
    cluster: Cluster, topic: str, held: Mapping[bytes | None, int]
) -> dict[bytes | None, int]:
    highest = dict.fromkeys(held, 0)
    since_ms = max(min(held.values()) - CLOCK_SKEW_MS_MAX, 0)
    try:
        for batch in read_topic(cluster, topic, since_ms=since_ms):
            for _, record in batch:
                if record.key in highest:
                    highest[record.key] = max(highest[record.key], version_of(record.value))
    except KafkaUnavailable:
        raise
    except UserError as error:
        log.warning("An older result may end up last on %s. %s", cluster.topic(topic), error)
    return highest
