"""A gateway's life: check, warm up, listen, drain."""

import asyncio
import gc
import logging
import resource
import signal
import ssl
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NoReturn

import uvloop

from processors.errors import UserError
from processors.partitions import key_hash
from sinks.kafka.cluster import Cluster
from sinks.kafka.publisher import Publisher
from sinks.kafka.topics import require_topics
from sinks.monitoring import metrics
from sinks.monitoring.logs import log_as_json
from sinks.monitoring.probes import serve_probes
from streams.address import Address, parse_address
from streams.gateway.connections import Connection, Connections
from streams.gateway.guards import read_vins, require_guard, tls_context
from streams.gateway.rounds import Rounds
from streams.gateway.sessions import Session, Sessions
from streams.gateway.settings import GatewaySettings

log = logging.getLogger(__name__)

# A whole fleet reconnects at once after a restart.
BACKLOG = 8192
HANDSHAKE_S = 20
FILES_FOR_OTHER_USES = 128
# Not every terminal resends what was not acknowledged, so what is on its way is still taken.
LAST_READS_S = 0.25
LAST_WRITES_S = 2


def run_gateway(settings: GatewaySettings, cluster: Cluster, probes: Address | None) -> int:
    """Runs until SIGTERM or SIGINT, and returns the exit status.

    What is wrong from the start is raised as a UserError instead.
    """
    gateway = Gateway(settings)
    with serve_probes(probes, metrics.GATEWAY, gateway.live, gateway.ready):
        require_topics(cluster, ["frames"])
        return uvloop.run(gateway.serve(cluster))


class Gateway:
    def __init__(self, settings: GatewaySettings) -> None:
        self._settings = settings
        self._address = parse_address(settings.listen, "--listen")
        require_guard(settings, self._address)
        self._tls: ssl.SSLContext | None = tls_context(settings)
        vins = read_vins(settings.vin_file) if settings.vin_file else None
        self._sessions = Sessions(settings, vins)
        self._connections = Connections(self._sessions, _room_for(settings.connections_max))
        self._rounds: Rounds | None = None
        self._stop = asyncio.Event()

    def live(self) -> bool:
        return self._rounds is None or self._rounds.is_live

    def ready(self) -> bool:
        return not (self._rounds is None or self._rounds.is_stalled or self._stop.is_set())

    async def serve(self, cluster: Cluster) -> int:
        self.warm_up()
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._stop.set)
        if self._settings.vin_file:
            loop.add_signal_handler(signal.SIGHUP, loop.run_in_executor, None, self._reload_vins)
        async with Publisher(cluster, deadline_s=None) as publisher:
            server = await self._listen()
            rounds = Rounds(self._connections, publisher)
            self._announce(server, rounds)
            tasks = [asyncio.create_task(each) for each in (rounds.run(), rounds.keep_time())]
            stopped = asyncio.create_task(self._stop.wait())
            await asyncio.wait([*tasks, stopped], return_when=asyncio.FIRST_COMPLETED)
            self._stop.set()
            server.close()
            return await self._drain(rounds, tasks)

    def warm_up(self) -> None:
        """Compiles before the first sender has to wait for it."""
        self._sessions.take([Session()], datetime.now(UTC))
        key_hash(b"key")
        gc.freeze()
        gc.set_threshold(50_000)

    async def _listen(self) -> asyncio.Server:
        try:
            return await asyncio.get_running_loop().create_server(
                lambda: Connection(self._connections),
                *self._address,
                backlog=BACKLOG,
                ssl=self._tls,
                ssl_handshake_timeout=HANDSHAKE_S if self._tls else None,
            )
        except OSError as error:
            cause = (error.strerror or "").rpartition(": ")[2]
            raise UserError(f"The gateway cannot listen on {self._address}: {cause}.") from None

    def _announce(self, server: asyncio.Server, rounds: Rounds) -> None:
        settings, count_max = self._settings, self._connections.count_max
        metrics.GATEWAY_CONNECTIONS.set_function(lambda: len(self._connections.open))
        metrics.GATEWAY_CONNECTIONS_MAX.set(count_max)
        metrics.GATEWAY_KAFKA_WAIT.set_function(lambda: rounds.kafka_wait_s)
        self._rounds = rounds
        log_as_json()
        address = self._address._replace(port=server.sockets[0].getsockname()[1])
        log.info("Listening.", extra={"address": str(address), "connections_max": count_max})
        knows_senders = settings.needs_login or settings.vin_file or settings.client_ca_file
        if not (knows_senders or address.is_loopback or settings.trusted_network):
            log.warning("TLS without gateway.client_ca_file hides frames but lets anyone send.")

    def _reload_vins(self) -> None:
        assert self._settings.vin_file
        try:
            self._sessions.vins = read_vins(self._settings.vin_file)
            log.info("Read the VIN list again.", extra={"count": len(self._sessions.vins)})
        except (UserError, OSError) as error:
            log.error("The VIN list stays as it was. %s", error)

    async def _drain(self, rounds: Rounds, tasks: list[asyncio.Task[NoReturn]]) -> int:
        log.info("Draining.")
        await asyncio.sleep(LAST_READS_S)
        self._connections.stop_reading()
        await _until(
            lambda: not rounds.has_work or any(task.done() for task in tasks),
            self._settings.drain_s,
        )
        failures = [task.exception() for task in tasks if task.done()]
        is_drained = not (rounds.has_work or failures)
        for task in tasks:
            task.cancel()
        for connection in list(self._connections.open.values()):
            connection.transport.close()
        await _until(lambda: not self._connections.open, LAST_WRITES_S)
        if is_drained:
            log.info("Stopped.")
        elif not failures:
            log.error("Stopped before Kafka had every report. Those were not acknowledged.")
        elif isinstance(failures[0], UserError):
            log.critical("%s", failures[0])
        else:
            log.critical("Stopped by a bug. Nothing acknowledged is lost.", exc_info=failures[0])
        return 0 if is_drained else 1


async def _until(condition: Callable[[], bool], timeout_s: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout_s):
            while not condition():
                await asyncio.sleep(0.01)


def _room_for(connection_count: int) -> int:
    """Raises the limit on open files as far as allowed, and gives the connections that fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = connection_count + FILES_FOR_OTHER_USES
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed - FILES_FOR_OTHER_USES
