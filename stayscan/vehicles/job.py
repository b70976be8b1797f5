"""The vehicle job put together: files into it, and one vehicle out of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import polars as pl

from processors.errors import UserError
from processors.job import JobSpec
from processors.partitions import key_hash
from processors.vehicles.consent import WITHDRAWAL
from processors.vehicles.held import held_on
from processors.vehicles.job import CONSENT_TOPIC, JOB_NAME, VehicleJob, vehicle_spec
from processors.vehicles.tables import RESIDENCES
from sinks import clock
from sinks.store.interface import Store
from stayscan.settings import Settings
from streams.direct import DirectWriter, write_directly
from streams.sorting import sort_frames
from streams.tables.columns import ReadOptions
from streams.tables.skipped import Skipped
from streams.vehicle_files.columns import LAYOUTS
from streams.vehicle_files.reader import read_vehicles


def vehicles_spec(settings: Settings) -> JobSpec:
    return vehicle_spec(settings.vehicles, settings.timezone)


def sorted_rows(
    paths: Sequence[Path], settings: Settings, columns: list[str] | None, skipped: Skipped
) -> Iterator[pl.DataFrame]:
    """Chunks of fixes and chunks of stays, by vehicle and time, as `VehicleJob.load` takes them."""
    options = ReadOptions.from_flags(settings.timezone, columns, *LAYOUTS)
    chunks = (
        chunk.rename({"start": "time"}, strict=False)
        for path in paths
        for chunk in read_vehicles(path, options, skipped)
    )
    for rows in sort_frames(chunks, ["vin", "time", "latitude", "longitude"]):
        if "end" not in rows.columns:
            yield rows
            continue
        is_stay = pl.col("end").is_not_null()
        fixes = rows.filter(~is_stay).drop("end")
        stays = rows.filter(is_stay).select("vin", "time", "end", "latitude", "longitude")
        yield from (part for part in (fixes, stays) if len(part))


def count_dropped(jobs: Sequence[VehicleJob], skipped: Skipped) -> None:
    for job in jobs:
        for reason, count in job.dropped.items():
            skipped.add(reason.replace("_", " "), count)


@contextmanager
def writing_vehicles(store: Store, settings: Settings) -> Iterator[list[DirectWriter]]:
    """Owns every partition, so that a refusal comes before anything is written."""
    spec = vehicles_spec(settings)
    with ExitStack() as stack:
        numbers = range(store.partition_count())
        yield [stack.enter_context(write_directly(store, spec, number)) for number in numbers]


def job_of(writer: DirectWriter) -> VehicleJob:
    return cast(VehicleJob, writer.job)


def load_partitions(
    jobs: Sequence[VehicleJob], chunks: Iterable[pl.DataFrame], skipped: Skipped
) -> None:
    """`jobs` has one for each partition, in order."""
    for rows in chunks:
        numbers = {vin: key_hash(vin.encode()) % len(jobs) for vin in rows["vin"].unique()}
        routed = rows.with_columns(partition=pl.col("vin").replace_strict(numbers))
        for (number,), part in routed.partition_by("partition", as_dict=True).items():
            jobs[number].load(part, clock.now_ms())
    count_dropped(jobs, skipped)


def load_vehicle_files(
    paths: Sequence[Path], settings: Settings, store: Store, skipped: Skipped
) -> None:
    with writing_vehicles(store, settings) as writers:
        chunks = sorted_rows(paths, settings, None, skipped)
        load_partitions(list(map(job_of, writers)), chunks, skipped)


def stored_residences(store: Store) -> dict[bytes, bytes]:
    """By VIN, in order."""
    stored = (record for part in store.partitions(JOB_NAME) for record in part.scan(RESIDENCES))
    return dict(sorted(stored))


def key_of(vin: str) -> bytes:
    if not vin.strip() or not vin.strip().isprintable():
        raise UserError(f"{vin!r} is not a VIN.")
    return vin.strip().encode()


def held_in_store(vin: str, settings: Settings, store: Store) -> dict[str, Any] | None:
    key = key_of(vin)
    return held_on(key, store.partition_of(JOB_NAME, key), settings.vehicles, settings.timezone)


def forget_in_store(vin: str, settings: Settings, store: Store) -> bool:
    """Returns whether the vehicle was known. Either way, its frames no longer count."""
    key = key_of(vin)
    number = store.partition_of(JOB_NAME, key).partition.number
    with write_directly(store, vehicles_spec(settings), number) as writer:
        was_known = key in job_of(writer).fleet.numbers
        writer.job.control(key, WITHDRAWAL, clock.now_ms())
    return was_known


def forget_through_kafka(vin: str, settings: Settings) -> None:
    """Returns once Kafka has the withdrawal. A worker then erases the vehicle."""
    from sinks.kafka.messages import Message
    from sinks.kafka.publisher import publish
    from stayscan.connections import cluster_of

    publish(cluster_of(settings), [Message(CONSENT_TOPIC, key_of(vin), WITHDRAWAL)])
