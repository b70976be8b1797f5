"""The reverse geocoder of the user's own Nominatim server."""

from typing import Any

import httpx
import msgspec

from sinks.geocoders.address import Address
from sinks.geocoders.service import Unavailable
from sinks.geocoders.settings import GeocoderSettings

CREDIT = "© OpenStreetMap contributors, ODbL"


class _Answer(msgspec.Struct):
    error: str | dict[str, Any] | None = None
    display_name: str | None = None
    name: str | None = None
    category: str | None = None
    type: str | None = None
    address: dict[str, str] = {}


class Nominatim:
    name = "Nominatim"

    def __init__(self, settings: GeocoderSettings) -> None:
        self._settings = settings

    def url(self, latitude: float, longitude: float) -> httpx.URL:
        server = httpx.URL(str(self._settings.nominatim_url))
        query = {"lat": f"{latitude:.6f}", "lon": f"{longitude:.6f}", "format": "jsonv2"}
        query |= {"addressdetails": "1", "layer": "address"}
        if self._settings.language:
            query["accept-language"] = self._settings.language
        path = server.path.rstrip("/").removesuffix("/reverse") + "/reverse"
        return server.copy_with(path=path).copy_merge_params(query)

    def read(self, body: bytes) -> Address | None:
        answer = msgspec.json.decode(body, type=_Answer)
        if answer.error == "Unable to geocode":
            return None
        if not answer.display_name:
            raise Unavailable("sent something other than an address")

        def part(*keys: str) -> str | None:
            return next(filter(None, map(answer.address.get, keys)), None)

        is_compound = (answer.category, answer.type) == ("landuse", "residential")
        compound = (is_compound and answer.name) or part("residential", "neighbourhood")
        return Address(
            "nominatim",
            compound=compound,
            # The answer is the nearest object, which need not hold the position.
            match="near" if compound else None,
            formatted=answer.display_name,
            province=part("state", "province"),
            city=part("city", "town", "municipality"),
            district=part("city_district", "district", "county"),
            township=part("suburb", "village"),
            street=part("road"),
            credit=CREDIT,
        )
