"""One call to a map service, and the ways in which it can fail.

A request's URL holds a home and perhaps a key, so no message or log line may quote it.
"""

import asyncio
import logging
import math
from importlib.metadata import version
from typing import Protocol

import httpx
import msgspec

from sinks.geocoders.address import Address

# Real answers are under 50 kB.
ANSWER_BYTES_MOST = 1 << 20
# A proxy in front of the service may refuse for a while and then recover.
_REFUSED_PAUSE_S = 900
_RETRY_AFTER_S_MOST = 3600

for _name in ("httpx", "httpcore"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class Failure(Exception):
    """The message is a clause that follows the service's name."""

    outcome: str
    """The label that it is counted under."""

    def __init__(self, cause: str, pause_s: float = 0) -> None:
        super().__init__(cause)
        self.pause_s = pause_s
        """The least time before the next call."""


class Throttled(Failure):
    """Back off and try again."""

    outcome = "throttled"


class Unavailable(Failure):
    """Try a few times, then leave the home for later."""

    outcome = "unavailable"


class Stopped(Failure):
    """No call will succeed for `pause_s`."""

    outcome = "stopped"

    def __init__(self, cause: str, pause_s: float = math.inf) -> None:
        super().__init__(cause, pause_s)


class Unanswerable(Failure):
    """The fault lies with this position, which is left without an address after `tries`."""

    outcome = "skipped"

    def __init__(self, cause: str, tries: int = 1) -> None:
        super().__init__(cause)
        self.tries = tries


class Service(Protocol):
    name: str

    def url(self, latitude: float, longitude: float) -> httpx.URL:
        """Takes WGS-84."""

    def read(self, body: bytes) -> Address | None:
        """Raises a Failure, or msgspec's error for what is not an answer of this service."""


def new_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(
        headers={"User-Agent": f"stayscan/{version('stayscan')}"}, timeout=None
    )


async def look_up(
    client: httpx.AsyncClient, service: Service, latitude: float, longitude: float, timeout_s: float
) -> Address | None:
    """Raises only a Failure. Redirects are not followed: they would take the home elsewhere."""
    body = b""
    try:
        async with (
            asyncio.timeout(timeout_s),
            client.stream("GET", service.url(latitude, longitude)) as response,
        ):
            _check_status(response)
            async for block in response.aiter_bytes():
                body += block
                if len(body) > ANSWER_BYTES_MOST:
                    raise Unavailable("sent an answer of over a megabyte")
        return service.read(body)
    except TimeoutError:
        raise Unavailable(f"did not answer within {timeout_s:g} s") from None
    except (httpx.HTTPError, OSError) as error:
        raise Unavailable(f"could not be reached ({type(error).__name__})") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise Unavailable("sent something other than an address") from None


def _check_status(response: httpx.Response) -> None:
    status = response.status_code
    cause = f"answered HTTP {status}"
    asked = response.headers.get("Retry-After", "")
    pause_s = min(float(asked), _RETRY_AFTER_S_MOST) if asked.isdecimal() else 0
    if status == httpx.codes.TOO_MANY_REQUESTS:
        raise Throttled(cause, pause_s)
    if response.is_server_error or status == httpx.codes.REQUEST_TIMEOUT:
        raise Unavailable(cause, pause_s)
    if not response.is_success:
        raise Stopped(f"{cause}; check its URL in the geocoder settings", _REFUSED_PAUSE_S)
