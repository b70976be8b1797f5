"""How often homes are right, how well confidence is calibrated, and what a stay costs to cluster.

The labelled phone data is used if STAYSCAN_TEST_DATA names its folder.
"""

import argparse
import os
import time
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
import polars as pl
from hdbscan import HDBSCAN
from sklearn.cluster import DBSCAN

from benchmarks.measure import print_table
from processors.compiled import compiled
from processors.job import NO_RECORDS
from processors.partitions import Partition
from processors.vehicles.accuracy import accuracy, errors
from processors.vehicles.dbscan import insert_point, remove_point
from processors.vehicles.earth import to_degrees
from processors.vehicles.job import VehicleJob
from processors.vehicles.places import cluster_centres, find_places, number_clusters, time_parked
from processors.vehicles.records import MICRO, STAY, rules_of
from processors.vehicles.settings import VehicleSettings
from sinks import clock
from stayscan.settings import load_settings
from stayscan.simulators.fleet import Fleet
from stayscan.vehicles.loading import sorted_rows
from streams.tables.skipped import Skipped
from streams.vehicle_files.rows import rows_of_fixes
from streams.vehicle_files.truth import read_truth

DAY = 86400
START = date(2026, 11, 3)
RULES = rules_of(VehicleSettings())


def run(rows, zone="Asia/Shanghai", **settings):
    job = VehicleJob(VehicleSettings(**settings), ZoneInfo(zone), Partition(0, 1), NO_RECORDS)
    job.load(rows, clock.now_ms())
    results = job.checkpoint(clock.now_ms(), caught_up=False).results
    return job, [msgspec.json.decode(result.value) for result in results]


def percent(share):
    return "" if share is None else f"{share:.1%}"


def simulated(seed, vehicles, days, start=START, **options):
    fleet = Fleet(vehicles, days, seed, start=start, **options)
    return rows_of_fixes(np.concatenate(list(fleet.fixes()))).sort("vin", "time"), fleet.truth()


def by_kind(rows, truth):
    ours, paper = (accuracy(truth, run(rows, method=method)[1]) for method in ("time", "paper"))
    shares = ("within_200_m", "within_50_m", "work_within_200_m")
    print_table(
        ["Owner", "Vehicles", "Within 200 m", "Within 50 m", "Work", "`--method paper`, 200 m"],
        [
            [row["kind"], row["vehicles"], *map(percent, [*map(row.get, shares), other[shares[0]]])]
            for row, other in zip(ours, paper, strict=True)
        ],
    )


def stated_and_right(rows, truth, days):
    """Answers after several lengths of record, including the weeks just after a move."""
    start, answers = rows["time"].quantile(0.003), []
    for length in (5, 8, 14, days - 14, days - 7, days + 1):
        # The truth names the last home, and those who joined late have too few days to count.
        left_out = ["two_days", "moved"] if length < days - 19 else ["two_days"]
        residences = run(rows.filter(pl.col("time") < start + length * DAY))[1]
        stated = {each["vin"]: each["home"]["confidence"] for each in residences if each["home"]}
        answers.append(
            errors(truth.filter(~pl.col("kind").is_in(left_out)), residences).select(
                right=pl.col("error_m") <= 200,
                confidence=pl.col("vin").replace_strict(stated, default=None),
            )
        )
    return pl.concat(answers)


def calibration(seed, vehicles, days):
    """A fleet starts on each day of the week, since a first weekend tells much."""
    fleets = (
        simulated(seed + day, vehicles // 7, days, START - timedelta(day)) for day in range(7)
    )
    answers, table = pl.concat(stated_and_right(*fleet, days) for fleet in fleets), []
    for low, high in ((0, 0.5), (0.5, 0.7), (0.7, 0.85), (0.85, 0.95), (0.95, 1.01)):
        band = answers.filter(pl.col("confidence").is_between(low, high, closed="left"))
        mean = f"{band['confidence'].mean():.2f}"
        table.append([f"{low} to {min(high, 1)}", len(band), mean, percent(band["right"].mean())])
    print_table(["Confidence", "Answers", "Mean confidence", "Right"], table)


def chained_streets(rows, truth):
    """Three ways to a home in a cluster that has chained along a street."""
    job, residences = run(rows)
    whole, split, seconds = [], [], {"shift": 0.0, "hdbscan": 0.0}

    def answer(vin, stays, labels):
        centres = cluster_centres(stays, labels, labels.max() + 1, time_parked(stays))
        position = np.array(to_degrees(*centres[centres[:, 3].argmax(), :3])) / MICRO
        home = dict(zip(("latitude", "longitude"), position, strict=True))
        return {"vin": vin.decode(), "status": "resolved", "home": home}

    find_places(job.fleet.stays_of(0), RULES)
    for number, vin in enumerate(job.fleet.vins):
        stays = job.fleet.stays_of(number)
        labels = number_clusters(stays)[0]
        whole.append(answer(vin, stays, labels))
        heaviest = np.bincount(labels + 1, time_parked(stays))[1:].argmax()
        street = stays[labels == heaviest]
        started = time.process_time()
        find_places(stays, RULES)
        between = time.process_time()
        metres = np.c_[street["x"], street["y"], street["z"]] / 100
        parts = HDBSCAN(min_cluster_size=5, allow_single_cluster=True).fit_predict(metres)
        seconds["shift"] += between - started
        seconds["hdbscan"] += time.process_time() - between
        split.append(answer(vin, street, parts.astype(np.int64)))

    table = []
    for name, answers, spent_s in (
        ("Not split", whole, 0),
        ("HDBSCAN", split, seconds["hdbscan"]),
        ("Mean shift (stayscan)", residences, seconds["shift"]),
    ):
        row = accuracy(truth, answers)[0]
        shares = percent(row["within_200_m"]), percent(row["within_50_m"])
        table.append([name, *shares, row["median_error_m"], f"{spent_s / len(whole) * 1e6:.0f}"])
    print_table(["Split by", "Within 200 m", "Within 50 m", "Median error, m", "µs"], table)


def phones(folder):
    def read(path, zone):
        return pl.concat(sorted_rows([path], load_settings(timezone=zone), None, Skipped()))

    stays = read(folder / "howde/stays.csv.gz", "UTC")
    homes = read_truth(folder / "howde/homes.csv")
    early = stays.filter(pl.col("time") < pl.col("time").min().over("vin") + 14 * DAY)
    seen = homes.join(early, on=["vin", "latitude", "longitude"], how="semi")
    fixes = read(folder / "foursquare/fixes.csv.gz", "Etc/GMT+5")
    table = []
    for name, rows, zone, truth, place in (
        ("HoWDe, home", stays, "UTC", homes, "home"),
        ("HoWDe, first 14 days", early, "UTC", homes.join(seen, on="vin", how="semi"), "home"),
        ("HoWDe, work", stays, "UTC", read_truth(folder / "howde/works.csv"), "work"),
        ("Foursquare", fixes, "Etc/GMT+5", read_truth(folder / "foursquare/homes.csv"), "home"),
    ):
        row = accuracy(truth, [each | {"home": each[place]} for each in run(rows, zone)[1]])[0]
        shares = percent(row["within_200_m"]), percent(row["within_50_m"])
        table.append([name, row["vehicles"], *shares])
    print_table(["Set", "People", "Within 200 m", "Within 50 m"], table)


@compiled
def _slide(stays, count, arriving, rules, removes):
    for index in range(len(arriving)):
        insert_point(stays, count, count, arriving[index], rules)
        if removes:
            remove_point(stays, count + 1, 0, rules)
        else:
            count += 1


def clustering_cost():
    """A vehicle of about 500 stays, most of them at a few places, with 15 m of noise."""
    random = np.random.default_rng(0)
    places = random.uniform(-1e6, 1e6, (60, 2))
    spots = places[(random.zipf(1.8, 2500) - 1) % 60] + random.normal(0, 1500, (2500, 2))
    points = np.zeros(len(spots), STAY)
    points["x"], points["y"] = spots.T
    stays = np.zeros(600, STAY)
    _slide(stays, 0, points[:500], RULES, False)

    def microseconds(action, repeats, steps):
        started = time.process_time()
        for _ in range(repeats):
            action()
        return (time.process_time() - started) / repeats / steps * 1e6

    add = microseconds(lambda: _slide(stays.copy(), 500, points[500:550], RULES, False), 100, 50)
    both = microseconds(lambda: _slide(stays.copy(), 500, points[500:], RULES, True), 3, 2000)
    refit = microseconds(lambda: DBSCAN(20_000, min_samples=5).fit(spots[:501]), 50, 1)
    print_table(
        ["500 stays", "µs"],
        [
            ["Add one", f"{add:.1f}"],
            ["Add one, expire one", f"{both:.1f}"],
            ["scikit-learn refit", f"{refit:.0f}"],
        ],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--vehicles", type=int, default=1300)
    parser.add_argument("--days", type=int, default=60)
    arguments = parser.parse_args()
    by_kind(*simulated(arguments.seed, arguments.vehicles, arguments.days))
    calibration(arguments.seed, arguments.vehicles, arguments.days)
    chained_streets(*simulated(arguments.seed, 200, arguments.days, kinds=("kerb",)))
    if folder := os.environ.get("STAYSCAN_TEST_DATA"):
        phones(Path(folder) / "homes")
    clustering_cost()


if __name__ == "__main__":
    main()
