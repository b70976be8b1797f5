"""Adds the files of `stayscan dashboard FILE...` to the store."""

from collections.abc import Sequence
from pathlib import Path

from sinks.store.interface import Store
from stayscan.quality.job import load_pos_files
from stayscan.settings import Settings
from stayscan.vehicles.job import load_vehicle_files
from streams.tables.columns import ReadOptions
from streams.tables.skipped import Skipped
from streams.tables.source import open_source
from streams.vehicle_files.reader import VehicleFile


def load_files(
    paths: Sequence[Path], settings: Settings, store: Store, columns: list[str] | None
) -> None:
    """What is not recognised as a vehicle's is read as POS events, by `columns`."""
    skipped = Skipped()
    of_vehicles = [path for path in paths if _is_of_vehicles(path, settings)]
    if of_tills := [path for path in paths if path not in of_vehicles]:
        load_pos_files(of_tills, settings, store, columns, skipped)
    if of_vehicles:
        load_vehicle_files(of_vehicles, settings, store, skipped)
    skipped.report()


def _is_of_vehicles(path: Path, settings: Settings) -> bool:
    # A pipe can be opened only once.
    if path.is_fifo():
        return False
    with open_source(path) as source:
        return VehicleFile(source, ReadOptions(settings.timezone), Skipped()).is_recognised
