"""The address of a home, the same from every geocoder."""

from typing import Literal

import msgspec


class Address(msgspec.Struct, frozen=True, gc=False):
    """What a geocoder does not know is null."""

    source: Literal["compounds", "amap", "nominatim"]
    compound: str | None = None
    match: Literal["inside", "near"] | None = None
    """How the home lies to the compound."""
    distance_m: int | None = None
    """From the compound's edge, or from its point if it has no outline."""
    formatted: str | None = None
    province: str | None = None
    city: str | None = None
    district: str | None = None
    township: str | None = None
    street: str | None = None
    adcode: str | None = None
    """The district's administrative code."""
    credit: str | None = None
    """To be shown with the address."""
