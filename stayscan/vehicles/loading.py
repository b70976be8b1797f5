"""Files into the vehicle job."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from processors.partitions import key_hash
from processors.vehicles.job import VehicleJob
from processors.vehicles.utc_hint import looks_like_utc
from sinks import clock
from sinks.store.interface import Store
from stayscan.reading import read_options
from stayscan.settings import Settings
from stayscan.vehicles.job import job_of, writing_vehicles
from streams.sorting import sort_frames
from streams.tables.lost_zeros import warn_of_lost_zeros
from streams.tables.skipped import Skipped
from streams.vehicle_files.columns import LAYOUTS
from streams.vehicle_files.reader import read_vehicles


def sorted_rows(
    paths: Sequence[Path], settings: Settings, columns: list[str] | None, skipped: Skipped
) -> Iterator[pl.DataFrame]:
    """Chunks of fixes and chunks of stays, by vehicle and time, as `VehicleJob.load` takes them."""
    options = read_options(settings, columns, *LAYOUTS)

    def chunks() -> Iterator[pl.DataFrame]:
        for path in paths:
            for chunk in read_vehicles(path, options, skipped):
                yield chunk.rename({"start": "time"}, strict=False)
        skipped.refuse_unmatched_headers()

    for rows in sort_frames(chunks(), ["vin", "time", "latitude", "longitude"]):
        if "end" not in rows.columns:
            yield rows
            continue
        is_stay = pl.col("end").is_not_null()
        fixes = rows.filter(~is_stay).drop("end")
        stays = rows.filter(is_stay).select("vin", "time", "end", "latitude", "longitude")
        yield from (part for part in (fixes, stays) if len(part))


def review_load(jobs: Sequence[VehicleJob], settings: Settings, skipped: Skipped) -> None:
    """Counts the fixes that the jobs dropped, and warns of what looks wrong with the source.

    Comes after a checkpoint, which finds the stays.
    """
    for job in jobs:
        for reason, count in job.dropped.items():
            skipped.add(reason.replace("_", " "), count)
    fleets = [job.fleet for job in jobs]
    warn_of_lost_zeros("vehicle", (vin for fleet in fleets for vin in fleet.numbers), skipped)
    if looks_like_utc(fleets, settings.timezone):
        skipped.warnings.append(
            "These vehicles drive in the small hours and rest in the evening. If their clocks "
            "are in UTC, set vehicles.clock_shift_hours to 8."
        )


def load_partitions(jobs: Sequence[VehicleJob], chunks: Iterable[pl.DataFrame]) -> None:
    """`jobs` has one for each partition, in order."""
    for rows in chunks:
        numbers = {vin: key_hash(vin.encode()) % len(jobs) for vin in rows["vin"].unique()}
        routed = rows.with_columns(partition=pl.col("vin").replace_strict(numbers))
        for (number,), part in routed.partition_by("partition", as_dict=True).items():
            jobs[number].load(part, clock.now_ms())


def load_vehicle_files(
    paths: Sequence[Path],
    settings: Settings,
    store: Store,
    skipped: Skipped,
    columns: list[str] | None = None,
) -> None:
    with writing_vehicles(store, settings) as writers:
        jobs = list(map(job_of, writers))
        load_partitions(jobs, sorted_rows(paths, settings, columns, skipped))
    review_load(jobs, settings, skipped)
