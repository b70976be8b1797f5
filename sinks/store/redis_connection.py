"""Reaching a Redis server or cluster, and saying what is wrong with it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.exceptions import (
    AuthenticationError,
    NoPermissionError,
    OutOfMemoryError,
    RedisClusterException,
    RedisError,
)
from redis.retry import Retry

from processors.errors import UserError
from sinks.store.interface import StoreUnavailable

# Far below Kafka's rebalance timeout, and far above the largest checkpoint's time.
TIMEOUT_S = 10


class RedisConnection:
    # redis-py types each reply as "a value or an awaitable", and its two clients share no type.
    client: Any

    def __init__(self, url: str) -> None:
        # No retries: a write that timed out may have run, and only its caller can find out.
        options: dict[str, Any] = {
            "socket_timeout": TIMEOUT_S,
            "socket_connect_timeout": TIMEOUT_S / 2,
            "socket_keepalive": True,
            # After each read, a thread that loads a partition waits its turn at the interpreter.
            "socket_read_size": 2 << 20,
            "protocol": 2,
        }
        try:
            parts = urlsplit(url)
            self.label = f"{parts.scheme}://{parts.hostname}:{parts.port or 6379}{parts.path}"
            self.client = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 0), **options)
            with self.errors():
                self._is_cluster = bool(self.client.info("cluster").get("cluster_enabled"))
                if self._is_cluster:
                    self.client.close()
                    self.client = redis.RedisCluster.from_url(url, **options)
                self._check_servers()
        except (ValueError, TypeError):
            # The error's own text may quote a piece of the password.
            raise UserError(
                "The store's URL is not of the form redis://USER:PASSWORD@HOST:PORT/DB "
                "(write / ? # in a password as %2F %3F %23)."
            ) from None

    def servers(self) -> list[Any]:
        """A client for each primary."""
        if self._is_cluster:
            return list(map(self.client.get_redis_connection, self.client.get_primaries()))
        return [self.client]

    def _check_servers(self) -> None:
        for server in self.servers():
            # INFO, because hosted services often forbid CONFIG.
            facts = server.info()
            if int(str(facts.get("redis_version", 7)).partition(".")[0]) < 7:
                raise UserError(f"Redis at {self.label} is older than version 7.")
            if (policy := facts.get("maxmemory_policy", "noeviction")) != "noeviction":
                raise UserError(
                    f"Redis at {self.label} may evict state ({policy}): "
                    "set its maxmemory-policy to noeviction."
                )

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except (AuthenticationError, NoPermissionError):
            raise UserError(
                f"Redis at {self.label} refused the user or password in the store's URL."
            ) from None
        except OutOfMemoryError:
            raise StoreUnavailable(f"Redis at {self.label} is full: raise its maxmemory.") from None
        except (RedisError, RedisClusterException) as error:
            # A pipeline's error quotes the failed command, with the names of records.
            cause = str(error).rpartition("of pipeline caused error: ")[2].rstrip(".")
            raise StoreUnavailable(f"Redis at {self.label} cannot be used: {cause}.") from None
