"""How a home gets its address."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from processors.settings import Section


class GeocoderSettings(Section):
    """How a home gets its address. Set one of `compounds`, `amap_key` and `nominatim_url`."""

    compounds: Path | None = None
    """Your own compounds: GeoJSON, or a table of `name,latitude,longitude[,radius]`."""
    compounds_coordinates: Literal["wgs84", "gcj02", "bd09"] = "wgs84"
    """The system of that file: `gcj02` if it was traced on Amap, `bd09` if on Baidu."""
    amap_key: SecretStr | None = None
    """A key of the "Web service" kind. With it, each home's position is sent to Amap."""
    amap_secret: SecretStr | None = None
    """The key's private secret, if signing is switched on for it."""
    amap_url: Annotated[HttpUrl, Field(repr=False)] = HttpUrl("https://restapi.amap.com")
    """Where Amap is reached."""
    amap_shifts_taiwan: bool = False
    """Send positions in Taiwan as GCJ-02 too."""
    nominatim_url: Annotated[HttpUrl | None, Field(repr=False)] = None
    """Your own Nominatim server. The public one forbids this use, and is refused."""
    language: Annotated[str, Field(pattern=r"^[A-Za-z0-9,;=. -]*$")] = ""
    """The languages to ask Nominatim for, such as `zh,en`. Default: the local names."""
    calls_per_second: Annotated[float, Field(gt=0, le=1000)] = 3
    """The most that each process asks of a service. Divide your quota among the workers."""
    timeout_s: Annotated[float, Field(gt=0, le=600)] = 10
    """How long a call may take."""
    edge_reach_m: Annotated[float, Field(ge=0, le=3000)] = 100
    """A home this far outside a compound's outline still gets its name."""
    point_reach_m: Annotated[float, Field(ge=0, le=3000)] = 250
    """The same for a compound that is known only as a point."""

    @model_validator(mode="after")
    def _one_allowed_geocoder(self) -> Self:
        if sum(map(bool, (self.compounds, self.amap_key, self.nominatim_url))) > 1:
            raise ValueError("set only one of compounds, amap_key and nominatim_url")
        host = (self.nominatim_url and self.nominatim_url.host) or ""
        if f".{host}".rstrip(".").endswith((".openstreetmap.org", ".osm.org")):
            raise ValueError("the public Nominatim server forbids vehicle tracking; run your own")
        return self
