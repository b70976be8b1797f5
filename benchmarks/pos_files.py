"""Rows a second of `stayscan quality FILE`, with its start-up, by size and format."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from benchmarks.measure import STAYSCAN, print_table, run
from stayscan.settings import Settings
from stayscan.simulators.shops import District
from stayscan.simulators.shops.formats import write_events


def rows(terminals: int, folder: Path, endings: Sequence[str]) -> Iterator[Sequence[object]]:
    district = District(terminals, 31, date(2026, 3, 1), Settings().timezone)
    prices, results = folder / "products.csv", folder / "results.jsonl"
    district.price_list().write_csv(prices)
    frames = list(district.events())
    for ending in endings:
        path = folder / f"events{ending}"
        count = write_events(frames, path)
        store = ["--store", folder / f"{terminals}.db"]
        for label, flags in {
            ending: [],
            **({".csv into SQLite": store} if ending == ".csv" else {}),
        }.items():
            usage = run([*STAYSCAN, "quality", path, "--products", prices, "-o", results, *flags])
            assert results.read_bytes().count(b"\n") >= 0.95 * terminals * district.days
            rates = (int(round(count / spent_s, -3)) for spent_s in (usage.wall_s, usage.cpu_s))
            yield label, count, f"{usage.wall_s:.1f}", *rates, usage.peak_bytes >> 20
        path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a fifth of the terminals")
    share = 5 if parser.parse_args().quick else 1
    with tempfile.TemporaryDirectory(prefix="stayscan-") as name:
        list(rows(2, Path(name), [".jsonl"]))  # Compiles.
        print_table(
            ("file", "rows", "seconds", "rows a second", "rows per CPU-second", "peak MB"),
            (
                row
                for terminals in (150 // share, 1500 // share)
                for row in rows(terminals, Path(name), [".csv", ".jsonl", ".parquet"])
            ),
        )


if __name__ == "__main__":
    main()
