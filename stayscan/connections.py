"""The store and the Kafka cluster that the settings name."""

from sinks.kafka.cluster import Cluster
from sinks.store.interface import Store
from sinks.store.opening import open_store
from stayscan.settings import DEFAULT_KAFKA, DEFAULT_STORE, Settings


def store_of(settings: Settings, create: bool = True) -> Store:
    return open_store(settings.store or DEFAULT_STORE, settings.prefix, create)


def cluster_of(settings: Settings) -> Cluster:
    return Cluster(settings.kafka or DEFAULT_KAFKA, settings.prefix, settings.kafka_security)
