"""Seeded faults against both jobs on real Kafka and Redis. Fails if any result differs.

The full run takes about a quarter of an hour.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import print_table
from tests.faults.harness import draw_faults, run_faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_const", const=20, dest="faults")
    parser.add_argument("--keep", type=Path, help="An empty folder for the servers' data and logs.")
    arguments = parser.parse_args()

    started = time.monotonic()

    def report(fault: str) -> None:
        print(f"{time.monotonic() - started:6.0f} s  {fault}", file=sys.stderr)

    faults = draw_faults(arguments.seed, arguments.faults)
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).resolve()
        outcome = run_faults(folder, faults, arguments.seed, 26, 20, days=30, report=report)
    print_table(
        ["", "count"],
        [
            *((name.replace("_", " "), count) for name, count in outcome.faults.most_common()),
            *((f"slices sent: {name}", count) for name, count in outcome.styles.most_common()),
            ("messages", outcome.messages),
            ("largest worker, MB", outcome.worker_bytes_max >> 20),
            ("keys compared", outcome.keys),
            ("keys that differ", len(outcome.differences)),
        ],
    )
    for key, (found, expected) in list(outcome.differences.items())[:10]:
        print(key, found, expected, sep="\n  ", file=sys.stderr)
    sys.exit(bool(outcome.differences))


if __name__ == "__main__":
    main()
