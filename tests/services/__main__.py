"""Runs an empty Kafka and Redis on their usual ports until Ctrl-C: `make services`."""

import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.services.install import Unavailable
from tests.services.kafka import Kafka
from tests.services.processes import LOOPBACK
from tests.services.redis import Redis

KAFKA_PORT, REDIS_PORT = 9092, 6379


def require_free(port):
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        raise Unavailable(f"Port {port} is taken: stop what runs there, or use it.") from error


def serve():
    require_free(KAFKA_PORT)
    require_free(REDIS_PORT)
    print("Starting Kafka and Redis. The first time, what is missing is fetched.", flush=True)
    with (
        TemporaryDirectory(prefix="stayscan-services-") as folder,
        Redis(Path(folder, "redis"), port=REDIS_PORT) as redis,
        Kafka(Path(folder, "kafka"), port=KAFKA_PORT) as kafka,
    ):
        print(f"export STAYSCAN_KAFKA={kafka.address} STAYSCAN_STORE={redis.url}")
        print("Both are running. Ctrl-C stops them and deletes their data.", flush=True)
        signal.pause()


if __name__ == "__main__":
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            serve()
    except Unavailable as error:
        sys.exit(str(error))
