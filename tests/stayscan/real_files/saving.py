"""Files as other programs save them, and the command line run in this process."""

import csv
import json
import re
from datetime import datetime

import polars as pl
from typer.testing import CliRunner

from stayscan.cli import app
from tests.processors.vehicles.driving import ZONE

PLAIN_TIME = "%Y-%m-%d %H:%M:%S"


def run(*arguments, env=None):
    """The objects printed, and standard error. A UserError is raised as it is."""
    finished = CliRunner().invoke(app, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert finished.exit_code == 0, finished.stderr
    lines = finished.stdout.splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")], finished.stderr


def results(*arguments, **options):
    found, _ = run(*arguments, "--format", "jsonl", **options)
    return [{name: row[name] for name in row if name != "version"} for row in found]


def table_of(car):
    """A car's fixes under the product's own headers."""
    names = ("time", "latitude", "longitude", "speed", "vehicle_status", "odometer")
    return pl.DataFrame(car.rows, names, orient="row").select(
        pl.lit(car.vin.decode()).alias("vin"),
        pl.from_epoch("time").dt.replace_time_zone("UTC").dt.convert_time_zone(ZONE.key),
        pl.col("latitude", "longitude").round(6),
        *names[3:],
    )


def save(table, path, time_format=PLAIN_TIME, encoding="utf-8"):
    path.write_text(table.write_csv(datetime_format=time_format), encoding)
    return path


def saved_by_excel(path, date_format="{0.year}/{0.month}/{0.day}"):
    """As Excel in China saves a CSV file that it has only opened."""

    def shown(cell):
        if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", cell):
            time = datetime.fromisoformat(cell)
            return f"{date_format.format(time)} {time.hour}:{time.minute:02}"
        if re.fullmatch(r"-?\d+(\.\d+)?", cell):
            return f"{float(cell):.5E}" if float(cell) >= 1e11 else f"{float(cell):.11g}"
        return cell

    rows = list(csv.reader(path.read_text().splitlines()))
    copy = path.with_stem(f"{path.stem}-excel")
    with copy.open("w", encoding="gbk", newline="") as file:
        csv.writer(file).writerows(map(shown, row) for row in rows)
    return copy
