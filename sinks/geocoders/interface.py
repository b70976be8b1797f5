"""What a geocoder asks of a job, and what a command asks of a geocoder."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

# How soon a new home is noticed.
IDLE_S = 0.5


class Homes(Protocol):
    def unnamed_homes(self, limit: int) -> list[tuple[bytes, float, float]]:
        """Key, latitude and longitude in WGS-84."""

    def name_home(
        self, key: bytes, latitude: float, longitude: float, address: dict[str, Any] | None
    ) -> None:
        """None says that there is nothing at the spot."""


OpenJobs = Callable[[], Sequence[Homes]]


class Geocoder(Protocol):
    def name_all(self, jobs: Sequence[Homes], advance: Callable[[float], None]) -> str | None:
        """Blocks, and calls `advance` with each number of homes done.

        If the service fails, the other homes stay unnamed and a sentence says why.
        """

    async def keep_naming(self, jobs: OpenJobs) -> None:
        """Runs until cancelled, on the loop that runs the jobs, and never holds it for long."""
