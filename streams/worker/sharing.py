"""Shares each topic's partitions evenly, and moves few: each one that moves loads its state."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar

import msgspec
from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)

Share = dict[str, list[int]]
"""One worker's partitions, by topic."""


def share_out(
    partitions: Mapping[str, Sequence[int]], held: Mapping[str, Share]
) -> dict[str, Share]:
    """`held` is what each worker last had. Two may name one partition, if one missed a round."""
    shares: dict[str, Share] = {worker: {} for worker in held}
    totals: Counter[str] = Counter()
    for topic, numbers in sorted(partitions.items()):
        own = {worker: share.get(topic, []) for worker, share in held.items()}
        each, spare = divmod(len(numbers), len(held))
        workers = sorted(held, key=lambda worker: (totals[worker], -len(own[worker]), worker))
        quotas = {worker: each + (place < spare) for place, worker in enumerate(workers)}
        free = set(numbers)
        for worker, quota in quotas.items():
            shares[worker][topic] = kept = sorted(free.intersection(own[worker]))[:quota]
            free.difference_update(kept)
        rest = iter(sorted(free))
        for worker, quota in quotas.items():
            shares[worker][topic] += islice(rest, quota - len(shares[worker][topic]))
        totals.update(quotas)
    return shares


class Assignor:
    """For aiokafka, whose own sticky one would count a partition of any topic as the same load."""

    # A group's members must agree on the name, and the first release used aiokafka's of this name.
    name = "roundrobin"
    _held: ClassVar[Share] = {}

    @classmethod
    def metadata(cls, topics: Iterable[str]) -> Any:
        return ConsumerProtocolMemberMetadata(0, list(topics), msgspec.json.encode(cls._held))

    @classmethod
    def assign(cls, cluster: Any, members: Mapping[str, Any]) -> dict[str, Any]:
        topics = {topic for member in members.values() for topic in member.subscription}
        partitions = {topic: sorted(cluster.partitions_for_topic(topic) or ()) for topic in topics}
        held = {
            worker: msgspec.json.decode(member.user_data or b"{}", type=Share)
            for worker, member in members.items()
        }
        return {
            worker: ConsumerProtocolMemberAssignment(0, list(share.items()), b"")
            for worker, share in share_out(partitions, held).items()
        }

    @classmethod
    def on_assignment(cls, assignment: Any) -> None:
        cls._held = dict(assignment.assignment)
