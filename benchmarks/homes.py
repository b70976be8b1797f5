"""Rows a second and peak memory of `stayscan homes`, start-up included, at three sizes."""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from benchmarks.measure import STAYSCAN, print_table, run
from processors.vehicles.accuracy import accuracy
from stayscan.simulators.fleet import Fleet
from stayscan.simulators.fleet.files import write_fleet

DAYS = 45
VEHICLES = (13, 260, 2600)
FORMS = {"frames": ".bin", "CSV": ".csv"}


def measure(form: str, vehicles: int, folder: Path) -> Sequence[object]:
    fleet = Fleet(vehicles, DAYS)
    path, output = folder / f"fleet{FORMS[form]}", folder / "homes.jsonl"
    rows = write_fleet(fleet, path, minimal=False)
    command = [*STAYSCAN, "homes", path, "-o", output]
    if vehicles == VEHICLES[0]:
        run(command)  # Fills the compiler's cache.
    usage = run(command)
    path.unlink()
    residences = map(msgspec.json.decode, output.read_bytes().splitlines())
    right = accuracy(fleet.truth(), residences)[0]["within_200_m"]
    if right < 0.8:
        sys.exit(f"Only {right:.0%} of the homes were found.")
    rates = (int(round(rows / seconds, -3)) for seconds in (usage.wall_s, usage.cpu_s))
    return (
        form,
        vehicles,
        rows,
        f"{usage.wall_s:.1f}",
        *rates,
        usage.peak_bytes >> 20,
        f"{right:.1%}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="skip the largest, an 8 GB file")
    sizes = VEHICLES[:-1] if parser.parse_args().quick else VEHICLES

    def rows() -> Iterator[Sequence[object]]:
        with tempfile.TemporaryDirectory(prefix="stayscan-") as folder:
            yield from (measure(form, size, Path(folder)) for form in FORMS for size in sizes)

    speed = ("seconds", "rows a second", "rows per CPU-second")
    print_table(("input", "vehicles", "rows", *speed, "peak MB", "within 200 m"), rows())


if __name__ == "__main__":
    main()
