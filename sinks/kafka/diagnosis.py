"""Whether Kafka can be reached. Both clients would retry, and then report only a timeout."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError

from sinks.kafka.cluster import Cluster, KafkaUnavailable

TIMEOUT_S = 8


def check_connection(cluster: Cluster) -> None:
    """Raises UserError, with the cause, unless one of the brokers takes a connection. Blocks."""
    # The caller's thread may already run an event loop.
    with ThreadPoolExecutor(1) as thread:
        if error := thread.submit(asyncio.run, _try_all(cluster)).result():
            raise cluster.explain(error)


async def _try_all(cluster: Cluster) -> Exception | None:
    options = cluster.client_options()

    async def connect(host: str, port: int) -> Exception | None:
        try:
            async with asyncio.timeout(TIMEOUT_S):
                (await create_conn(host, port, **options)).close()
        except (KafkaError, OSError, EOFError) as error:
            return error
        return None

    hosts = collect_hosts(options.pop("bootstrap_servers"))
    errors = []
    for attempt in asyncio.as_completed([connect(host, port) for host, port, _ in hosts]):
        if not (error := await attempt):
            return None
        errors.append(error)
    # A refused password says more than a broker that is down.
    return min(errors, key=lambda error: isinstance(cluster.explain(error), KafkaUnavailable))
