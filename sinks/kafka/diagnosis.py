"""Why Kafka cannot be reached. Both clients report a timeout, whatever the cause was."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from aiokafka.conn import collect_hosts, create_conn
from aiokafka.errors import KafkaError

from sinks.kafka.cluster import Cluster

TIMEOUT_S = 5


def connection_error(cluster: Cluster) -> BaseException | None:
    """What goes wrong with a bare connection to one of the brokers. Blocks."""
    options = cluster.client_options()
    host, port, _ = collect_hosts(options.pop("bootstrap_servers"))[0]

    async def connect() -> None:
        async with asyncio.timeout(TIMEOUT_S):
            (await create_conn(host, port, **options)).close()

    try:
        # The caller's thread may already run an event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, connect()).result()
    except (KafkaError, OSError, EOFError) as error:
        return error
    return None
