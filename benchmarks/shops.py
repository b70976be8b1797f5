"""`stayscan shops` beside a pandas and scikit-learn script, from a log to tiers.

python -m benchmarks.shops [--shops N...]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.analyses import ours, peer, quickest, usage_cells
from benchmarks.measure import print_table


def write_log(path: Path, shop_count: int) -> int:
    """A month of three kinds of shop, with about 30 transactions each. Returns the rows."""
    random = np.random.default_rng(0)
    kinds = random.choice(3, shop_count, p=(0.15, 0.35, 0.5))
    rates = np.array([10, 24, 42])[kinds] * random.lognormal(0, 0.2, shop_count)
    shops = random.permutation(np.repeat(np.arange(shop_count), 1 + random.poisson(rates)))
    hours = random.normal(np.array([17, 15, 12])[kinds[shops]], 3).clip(0, 23.9)
    seconds = random.integers(0, 28, len(shops)) * 86_400 + (hours * 3600).astype(np.int64)
    amounts = np.array([400, 90, 20])[kinds[shops]] * random.lognormal(0, 0.5, len(shops))
    times = np.datetime64("2026-03-02", "ms") + seconds * 1000
    log = pl.DataFrame({"time": times, "shop": shops, "amount": amounts.round(2)})
    log.write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")
    return log.height


def rows(shop_counts: list[int], folder: Path) -> Iterator[list[object]]:
    path = folder / "log.csv"
    for count in shop_counts:
        transactions = write_log(path, count)
        for tool, command in (("stayscan", ours("shops", path)), ("script", peer("shops", path))):
            yield [count, transactions, tool, *usage_cells(quickest(command))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shops", type=int, nargs="+", default=[60, 3_000, 10_000, 100_000])
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            ["Shops", "Transactions", "Tool", "Seconds", "CPU seconds", "Peak MiB"],
            rows(parser.parse_args().shops, Path(folder)),
        )


if __name__ == "__main__":
    main()
