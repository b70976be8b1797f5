"""What the partitions of one worker share."""

import asyncio
from dataclasses import dataclass, field

from sinks.kafka.cluster import Cluster
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import Admin
from sinks.store.interface import Store
from streams.worker.settings import WorkerSettings


@dataclass
class Services:
    settings: WorkerSettings
    cluster: Cluster
    admin: Admin
    publisher: Publisher
    store: Store
    store_answers: bool = True
    """While it does not, partitions leave it alone: each try could block them all."""
    partitions_assigned: int = 0
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Partitions open one by one: the admin client refuses more than a few requests at once."""
