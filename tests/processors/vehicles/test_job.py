import json

import numpy as np
import pytest

from processors.geo.distance import distance_m
from processors.partitions import Partition
from processors.values import Values
from processors.vehicles.accuracy import accuracy
from processors.vehicles.tables import RESIDENCES
from stayscan.simulators.fleet import Fleet, frames_of
from streams.vehicle_files.rows import rows_of_fixes
from tests.processors.vehicles.driving import NOW_MS, VIN, Bench, Car

ADDRESS = {"compound": "幸福小区"}


@pytest.fixture(scope="module")
def simulated():
    from datetime import date

    fleet = Fleet(vehicles=65, days=45, seed=77, start=date(2026, 3, 2))
    return np.concatenate(list(fleet.fixes())), fleet.truth()


def residences(bench):
    return {vin: json.loads(value) for vin, value in bench.tables[RESIDENCES].items()}


def loaded(fixes):
    bench = Bench()
    bench.job.load(rows_of_fixes(fixes).sort("vin", "time"), NOW_MS)
    return residences(bench.checkpoint())


def test_awkward_owners_are_found(simulated):
    fixes, truth = simulated
    assert accuracy(truth, loaded(fixes).values())[0]["within_200_m"] > 0.96


@pytest.mark.parametrize("batch_count", [1, 17, 300])
def test_a_stream_with_restarts_equals_a_file(simulated, batch_count):
    fixes, _ = simulated
    bench = Bench()
    for number, batch in enumerate(np.array_split(fixes, batch_count)):
        (bench if number % 10 else bench.reopen()).send(batch)
    streamed, expected = residences(bench), loaded(fixes)
    assert streamed.keys() == expected.keys()
    for vin, residence in expected.items():
        assert streamed[vin]["status"] == residence["status"]
        if residence["home"]:
            homes = streamed[vin]["home"], residence["home"]
            assert (
                distance_m(*(home[axis] for home in homes for axis in ("latitude", "longitude")))
                < 50
            )


def test_garbage_is_rejected_and_the_frames_around_it_are_taken():
    frames = frames_of(Car().commute(range(2)).fixes())
    damaged = frames[9][:-1] + bytes([frames[9][-1] ^ 1])
    bench = Bench()
    intake = bench.job.take(
        Values.of([b"", *frames[:5], b"junk" * 9, damaged, *frames[5:]]), NOW_MS
    )
    assert [index for index, _ in intake.rejected] == [0, 6, 7]
    assert intake.rejected[-1][1] == "bad_checksum"
    assert bench.checkpoint().residence()["status"] == "resolved"


def test_frames_of_another_partition_are_handed_back():
    fixes = Car().commute([0]).fixes()
    other = next(part for part in (Partition(0, 2), Partition(1, 2)) if not part.owns(VIN))
    bench = Bench(other).send(fixes)
    assert bench.intake.misplaced == [(index, VIN) for index in range(len(fixes))]
    assert not bench.results


def test_a_home_goes_out_at_once_and_again_with_its_address_even_across_a_restart():
    car = Car().commute(range(3))
    bench = Bench().send(car.fixes())
    first = bench.residence()
    (waiting,) = bench.reopen().job.unnamed_homes(9)
    assert waiting == (VIN, first["home"]["latitude"], first["home"]["longitude"])
    bench.job.name_home(*waiting, ADDRESS)
    assert bench.checkpoint().residence()["home"]["address"] == ADDRESS
    assert bench.residence()["version"] > first["version"]
    assert bench.reopen().job.unnamed_homes(9) == []

    assert (
        bench.send(car.commute(range(3, 30), home=(0, 3000)).fixes()).residence()["home"]["address"]
        is None
    )
    bench.job.name_home(*waiting, ADDRESS)  # An answer about the old home, arriving late.
    assert len(bench.job.unnamed_homes(9)) == 1


def test_live_frames_dated_eight_hours_ago_are_counted_until_the_setting_corrects_them():
    fixes = Car().drive(0, 8, (1000, 0)).fixes()
    now_ms = (int(fixes["time"][-1]) + 8 * 3600 + 2) * 1000
    assert Bench().send(fixes, now_ms).intake.eight_hours_behind == len(fixes)
    assert Bench().send(fixes, now_ms - 3600_000).intake.eight_hours_behind == 0
    assert Bench(clock_shift_hours=8).send(fixes, now_ms).intake.eight_hours_behind == 0
    fixes["command"] = 3
    assert Bench().send(fixes, now_ms).intake.eight_hours_behind == 0
