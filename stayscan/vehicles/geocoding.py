"""The geocoder that the settings name."""

from typing import TYPE_CHECKING, cast

from processors.vehicles.job import JOB_NAME
from sinks.geocoders.interface import Geocoder, Homes
from sinks.geocoders.settings import GeocoderSettings

if TYPE_CHECKING:
    from streams.worker.assignment import SideTask


def open_geocoder(settings: GeocoderSettings) -> Geocoder | None:
    """Reads a compounds file at once, so call it before long work. Contacts no service."""
    if settings.compounds:
        from sinks.geocoders.offline import OfflineGeocoder
        from streams.tables.skipped import Skipped
        from streams.vehicle_files.compounds import read_compounds

        skipped = Skipped()
        compounds = read_compounds(settings.compounds, settings.compounds_coordinates, skipped)
        skipped.report()
        return OfflineGeocoder(compounds, settings)
    if settings.amap_key or settings.nominatim_url:
        from sinks.geocoders.amap import Amap
        from sinks.geocoders.nominatim import Nominatim
        from sinks.geocoders.online import OnlineGeocoder

        service = Amap(settings) if settings.amap_key else Nominatim(settings)
        return OnlineGeocoder(service, settings)
    return None


def naming_tasks(settings: GeocoderSettings) -> "list[SideTask]":
    """What a worker runs beside its agents."""
    geocoder = open_geocoder(settings)
    if geocoder is None:
        return []
    return [lambda jobs: geocoder.keep_naming(lambda: cast(list[Homes], jobs(JOB_NAME)))]
