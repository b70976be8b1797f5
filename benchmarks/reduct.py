"""`stayscan reduct` on made-up bills, from file to result, beside scikit-rough.

scikit-rough finds one reduct of a table of labels: no cuts, core or rules. It is timed on that
table only, after a first run has filled its compiler's cache.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import STAYSCAN, print_table, run
from benchmarks.peers import peer_python

PEER = Path(__file__).parent / "peers/scikit_rough_reduct.py"


def bills(count: int) -> pl.DataFrame:
    """Spend per head follows from the party and the total, which mostly follows from the room."""
    random = np.random.default_rng(1)
    room = random.integers(0, 4, count)
    party = random.integers(1, 15, count)
    total = (party * random.lognormal(3 + 0.6 * room, 0.5)).round(2)
    return pl.DataFrame(
        {
            "shift": random.choice(["breakfast", "lunch", "dinner"], count),
            "room": np.array(["court", "hall", "private", "western"])[room],
            "party": party,
            "total": total,
            "payment": random.choice(["cash", "desk", "account"], count),
            "weekday": random.integers(1, 8, count),
            "waiter": np.char.add("W", random.integers(1, 40, count).astype(str)),
            "minutes": random.integers(10, 200, count),
            "member": random.choice(["yes", "no"], count),
            "table": np.char.add("T", random.integers(1, 60, count).astype(str)),
            "per_head": np.digitize(total / party, [10, 70, 150]),
        }
    )


def as_labels(table: pl.DataFrame) -> pl.DataFrame:
    """A consistent table whose decision needs four of the ten columns."""
    total = pl.Series(np.digitize(table["total"], [75, 325, 800, 1600]))
    decision = (
        total + table["party"] // 4 + ((table["room"] == "private") & (table["shift"] == "dinner"))
    )
    return table.with_columns(total=total, minutes=pl.col("minutes") // 30, per_head=decision % 4)


def timings(folder: Path, sizes: list[int]) -> Iterator[tuple[object, ...]]:
    # It imports a private name that later versions of scikit-learn lack.
    peer = (peer_python("scikit-rough-0.1.3", "scikit-rough==0.1.3", "scikit-learn<1.6"), PEER)
    raw, labels = folder / "bills.csv", folder / "labels.csv"
    for size in sizes:
        table = bills(size)
        table.write_csv(raw)
        as_labels(table).write_csv(labels)
        if size == sizes[0]:
            run([*peer, labels, "per_head"])
        ours = (*STAYSCAN, "reduct", "--decision", "per_head")
        for name, command in {
            "labels: scikit-rough": (*peer, labels, "per_head"),
            "labels: stayscan": (*ours, labels, "--categorical"),
            "labels: stayscan --all": (*ours, labels, "--categorical", "--all"),
            "raw bills: stayscan": (*ours, raw),
            "raw bills: stayscan --all --support 0.01": (*ours, raw, "--all", "--support", 0.01),
        }.items():
            usage = run(command)
            yield size, name, f"{usage.wall_s:.2f}", f"{usage.cpu_s:.2f}", usage.peak_bytes >> 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    with tempfile.TemporaryDirectory() as folder:
        rows = timings(Path(folder), parser.parse_args().rows)
        print_table(["Bills", "Run", "Seconds", "CPU seconds", "Peak MiB"], rows)


if __name__ == "__main__":
    main()
