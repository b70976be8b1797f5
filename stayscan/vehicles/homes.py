"""A run of `stayscan homes`: one pass over the files for every clustering setting asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from processors.errors import UserError
from processors.job import NO_RECORDS
from processors.partitions import Partition
from processors.vehicles.held import stays_of
from processors.vehicles.job import VehicleJob
from processors.vehicles.settings import VehicleSettings
from processors.vehicles.tables import RESIDENCES
from sinks import clock
from sinks.geocoders.address import Address
from sinks.geocoders.interface import Geocoder
from sinks.maps.geojson import feature_collection
from sinks.tables.output import Format, write_results
from stayscan.connections import store_of
from stayscan.settings import Settings, load_settings
from stayscan.vehicles.job import job_of, stored_residences, writing_vehicles
from stayscan.vehicles.loading import load_partitions, review_load, sorted_rows
from streams.progress import progress
from streams.tables.skipped import Skipped

# Each setting holds its own copy of every vehicle.
SETTINGS_MAX = 64

TABLE_COLUMNS = {
    **{name: name for name in ("vin", "status")},
    **{name: f"home.{name}" for name in ("latitude", "longitude", "confidence", "nights", "since")},
}
CSV_COLUMNS = [
    *("schema", "vin", "status", "version", "as_of"),
    *(f"home.{name}" for name in ("latitude", "longitude", "gcj02.latitude", "gcj02.longitude")),
    *(f"home.{name}" for name in ("radius_m", "confidence", "nights", "since")),
    *(f"work.{name}" for name in ("latitude", "longitude", "gcj02.latitude", "gcj02.longitude")),
    *("work.days", "moves"),
]
ADDRESS_TABLE_COLUMNS = {"compound": "home.address.compound", "address": "home.address.formatted"}
ADDRESS_CSV_COLUMNS = [f"home.address.{name}" for name in Address.__struct_fields__]


@dataclass
class Run:
    """The residences under one setting, by VIN."""

    settings: VehicleSettings
    jobs: list[VehicleJob]
    residences: dict[bytes, bytes] = field(default_factory=dict)
    was_geocoded: bool = False
    geocoder_trouble: str | None = None

    @property
    def has_addresses(self) -> bool:
        stored = (b'"address":{' in residence for residence in self.residences.values())
        return self.was_geocoded or any(stored)

    @property
    def label(self) -> dict[str, Any]:
        return {"eps": self.settings.eps, "min_points": self.settings.min_points}

    def decoded(self) -> Iterator[dict[str, Any]]:
        return map(msgspec.json.decode, self.residences.values())

    def locate(self, vin: bytes) -> tuple[VehicleJob, int]:
        job = next(job for job in self.jobs if vin in job.fleet.numbers)
        return job, job.fleet.numbers[vin]


def settings_grid(eps: str | None, min_points: str | None, **flags: Any) -> list[Settings]:
    """One for each pair from two lists that are separated by commas."""
    lists = [dict.fromkeys(text.split(",")) if text else [None] for text in (eps, min_points)]
    pairs = list(product(*lists))
    if len(pairs) > SETTINGS_MAX:
        raise UserError(
            f"--eps and --min-points make {len(pairs)} settings: give {SETTINGS_MAX} at most."
        )
    vehicles = flags.pop("vehicles")
    return [
        load_settings(**flags, vehicles=vehicles | {"eps": radius, "min_points": points})
        for radius, points in pairs
    ]


def find_homes(
    paths: Sequence[Path],
    grid: Sequence[Settings],
    columns: list[str] | None,
    skipped: Skipped,
    geocoder: Geocoder | None = None,
) -> list[Run]:
    settings = grid[0]
    if settings.store:
        if len(grid) > 1:
            raise UserError(
                "A store holds one setting: give --eps and --min-points one value each."
            )
        return [_add_to_store(paths, settings, columns, skipped, geocoder)]
    if not paths:
        raise UserError("Name the files to read, or a --store to print.")

    jobs = [VehicleJob(each.vehicles, each.timezone, Partition(0, 1), NO_RECORDS) for each in grid]
    for rows in sorted_rows(paths, settings, columns, skipped):
        for job in jobs:
            job.load(rows, clock.now_ms())
    runs = [Run(each.vehicles, [job]) for each, job in zip(grid, jobs, strict=True)]
    for run, job in zip(runs, jobs, strict=True):
        _collect(run, job)
        if geocoder:
            _name_homes(run, geocoder)
            _collect(run, job)
    review_load(jobs[:1], settings, skipped)
    return runs


def _name_homes(run: Run, geocoder: Geocoder) -> None:
    """Comes after a checkpoint, which finds the homes. The next one gives out their addresses."""
    waiting = sum(len(job.unnamed_homes(len(job.fleet.numbers))) for job in run.jobs)
    with progress("Looking up addresses", waiting) as advance:
        run.was_geocoded, run.geocoder_trouble = True, geocoder.name_all(run.jobs, advance)


def _collect(run: Run, job: VehicleJob) -> None:
    published = job.checkpoint(clock.now_ms(), caught_up=False).records.get(RESIDENCES, {})
    run.residences.update((vin, value) for vin, value in published.items() if value)


def _add_to_store(
    paths: Sequence[Path],
    settings: Settings,
    columns: list[str] | None,
    skipped: Skipped,
    geocoder: Geocoder | None,
) -> Run:
    run = Run(settings.vehicles, [])
    with store_of(settings, create=bool(paths)) as store:
        if paths:
            with writing_vehicles(store, settings) as writers:
                run.jobs = list(map(job_of, writers))
                load_partitions(run.jobs, sorted_rows(paths, settings, columns, skipped))
                if geocoder:
                    for writer in writers:
                        writer.checkpoint()
                    _name_homes(run, geocoder)
            review_load(run.jobs, settings, skipped)
        run.residences = stored_residences(store)
    return run


def write_runs(
    runs: Sequence[Run],
    truth: pl.DataFrame | None,
    format: Format | Literal["geojson"] | None,
    output: Path | None,
) -> None:
    """The accuracy if there is a truth, and otherwise the residences."""
    if format is None and output and output.suffix.lower() == ".geojson":
        format = "geojson"
    label = list(runs[0].label) if len(runs) > 1 else []
    labelled = (residence | run.label for run in runs for residence in run.decoded())
    if format == "geojson":
        if truth is not None:
            raise UserError("--truth gives a table of accuracy, which has no GeoJSON form.")
        write_results(
            [feature_collection(labelled if label else runs[0].decoded())], "jsonl", output
        )
    elif truth is not None:
        write_results(_accuracy_rows(runs, truth), format, output)
    else:
        table_columns = {name: name for name in label} | TABLE_COLUMNS
        csv_columns = label + CSV_COLUMNS
        if any(run.has_addresses for run in runs):
            table_columns |= ADDRESS_TABLE_COLUMNS
            csv_columns += ADDRESS_CSV_COLUMNS
        rows = labelled if label else runs[0].residences.values()
        write_results(rows, format, output, table_columns, csv_columns, "No vehicles.")


def _accuracy_rows(runs: Sequence[Run], truth: pl.DataFrame) -> Iterator[dict[str, Any]]:
    from processors.vehicles.accuracy import accuracy

    for run in runs:
        # The truth names vehicles by VIN, whatever id they are published under.
        pairs = zip(run.residences, run.decoded(), strict=True)
        rows = accuracy(truth, (residence | {"vin": vin.decode()} for vin, residence in pairs))
        yield from (run.label | row for row in (rows if len(runs) == 1 else rows[:1]))


def draw_map(
    path: Path, runs: Sequence[Run], truth: pl.DataFrame | None, settings: Settings
) -> int:
    """Returns how many vehicles fitted on the page."""
    from sinks.maps.drawing import Stays
    from sinks.maps.page import write_map

    true_homes: dict[bytes, list[tuple[float, float]]] = {}
    if truth is not None:
        for vin, *position in truth.select("vin", "latitude", "longitude").drop_nulls().rows():
            true_homes.setdefault(vin.encode(), []).append((position[0], position[1]))

    def panel(run: Run, vin: bytes) -> Stays:
        job, number = run.locate(vin)
        stays = stays_of(job.fleet, number, settings.timezone)
        return Stays(
            np.array([stay.latitude for stay in stays]),
            np.array([stay.longitude for stay in stays]),
            np.array([(stay.end - stay.start).total_seconds() for stay in stays]),
            np.array([stay.cluster for stay in stays], int),
            msgspec.json.decode(run.residences[vin]),
            true_homes.get(vin, ()),
        )

    vehicles = (
        {
            f"{run.settings.eps:g} m, {run.settings.min_points} points": panel(run, vin)
            for run in runs
        }
        for vin in runs[0].residences
    )
    columns = len({run.settings.min_points for run in runs})
    return write_map(
        path, vehicles, len(runs[0].residences), columns if 1 < columns < len(runs) else 0
    )
