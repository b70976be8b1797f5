"""Names homes from the user's own compounds. Nothing leaves the machine."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal

import msgspec
import numpy as np

from processors.geo.compounds import Compounds, Match
from sinks.geocoders.address import Address
from sinks.geocoders.interface import IDLE_S, Homes, OpenJobs
from sinks.geocoders.settings import GeocoderSettings
from sinks.monitoring.metrics import GEOCODER_CALLS

# A few milliseconds of work, after which the stream gets as many.
_HOMES_AT_ONCE, _PAUSE_S = 500, 0.01


class OfflineGeocoder:
    def __init__(self, compounds: Compounds, settings: GeocoderSettings) -> None:
        self._compounds = compounds
        self._reach_m = settings.edge_reach_m, settings.point_reach_m

    def name_all(self, jobs: Sequence[Homes], advance: Callable[[float], None]) -> None:
        for job in jobs:
            while count := self._name_some(job):
                advance(count)

    async def keep_naming(self, jobs: OpenJobs) -> None:
        while True:
            busy = any(map(self._name_some, jobs()))
            await asyncio.sleep(_PAUSE_S if busy else IDLE_S)

    def _name_some(self, job: Homes) -> int:
        homes = job.unnamed_homes(_HOMES_AT_ONCE)
        if homes:
            latitude, longitude = np.array([home[1:] for home in homes]).T
            matches = self._compounds.match(latitude, longitude, *self._reach_m)
            for home, match in zip(homes, matches, strict=True):
                job.name_home(*home, msgspec.to_builtins(match and _address(match)))
            GEOCODER_CALLS.labels("found").inc(len(homes) - matches.count(None))
            GEOCODER_CALLS.labels("nothing").inc(matches.count(None))
        return len(homes)


def _address(match: Match) -> Address:
    how: Literal["inside", "near"] = "inside" if match.inside else "near"
    return Address("compounds", match.name, how, round(match.distance_m))
