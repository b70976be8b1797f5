"""What the partitions of one worker share."""

from dataclasses import dataclass

from sinks.cluster import Cluster
from sinks.publisher import Publisher
from sinks.store.interface import Store
from sinks.topics import Admin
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
