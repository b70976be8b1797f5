"""How well `stayscan quality --monthly` tells simulated cheats from honest shops.

Pass seeds that nothing was tuned on. Fails if the default settings miss a target.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import polars as pl
from polars import col

from benchmarks.measure import STAYSCAN, print_table, run

CHEATS_CAUGHT_MIN = 0.97
HONEST_ABNORMAL_MAX = 0.02
HONEST_HIGH_MIN = 0.8

CHEATS, HONEST = col("label") == "cheating", col("label") == "honest"
HIGH, ABNORMAL = col("class") == "high", col("class") == "abnormal"
SHARES = {
    "Cheats kept out of high": (~HIGH).filter(CHEATS).mean(),
    "Honest abnormal": ABNORMAL.filter(HONEST).mean(),
    "Honest high": HIGH.filter(HONEST).mean(),
}
HONEST_KINDS = {
    "under 15 receipts a day": col("receipts_per_day") < 15,
    "15 to 30 receipts a day": col("receipts_per_day").is_between(15, 30),
    "over 200 receipts a day": col("receipts_per_day") > 200,
    "open under 10 hours": col("open_hours") < 10,
    "open round the clock": col("open_hours") == 24,
    "a weekly closing day": col("closes_weekly"),
    "a lunch rush": col("site") == "offices",
    "no heartbeats": ~col("sends_heartbeats"),
    "no stock events": ~col("sends_stock"),
    "no seconds": ~col("sends_seconds"),
    "a clock that jumps": col("loses_clock"),
}


def simulate(folder: Path, seed: int, arguments: argparse.Namespace) -> Path:
    events = folder / f"{seed}.parquet"
    size = ("--terminals", arguments.terminals, "--days", arguments.days)
    run(
        [
            *STAYSCAN,
            "simulate",
            "shops",
            "-o",
            events,
            "--seed",
            seed,
            "--start",
            arguments.start,
            *size,
        ]
    )
    return events


def inputs(events: Path) -> list[object]:
    products, register = (events.with_suffix(f".{name}.csv") for name in ("products", "terminals"))
    return [events, "--products", products, "--terminals", register]


def classes(events: Path, flags: list[object], env: dict[str, str]) -> pl.DataFrame:
    """Each terminal-month's class beside the truth. A terminal with no result has none."""
    results = events.with_suffix(".results.jsonl")
    run([*STAYSCAN, "quality", "--monthly", *flags, "-o", results], env)
    months = pl.read_ndjson(results, schema={"terminal": pl.String, "class": pl.String})
    truth = pl.read_csv(events.with_suffix(".truth.csv"))
    return truth.join(months, on="terminal", how="left").with_columns(
        col("class").fill_null("none")
    )


def learnt_settings(reference: Path) -> dict[str, dict[str, str]]:
    """Variables that make `quality` use what was learnt from another district, by its name."""
    audits = ("--labels", reference.with_suffix(".truth.csv"))
    commands = {
        "calibrated": ("calibrate",),
        "calibrated, --trusted-only": ("calibrate", "--trusted-only"),
        "forest from the score": ("train",),
        "forest from true labels": ("train", *audits),
    }
    found = {}
    for number, (name, command) in enumerate(commands.items()):
        learnt = reference.with_suffix(f".learnt{number}")
        run([*STAYSCAN, "quality", *command, *inputs(reference), "-o", learnt])
        variable = "STAYSCAN_CONFIG" if "calibrate" in command else "STAYSCAN_QUALITY__MODEL"
        found[name] = {variable: str(learnt)}
    return found


def percentages(frame: pl.DataFrame, *shares: pl.Expr) -> list[str]:
    values = (frame.select(share).item() for share in shares)
    return ["" if value is None else f"{value:.1%}" for value in values]


def print_details(months: pl.DataFrame) -> None:
    strengths = ("mild", "medium", "strong")
    caught = [(~HIGH).filter(col("strength") == strength).mean() for strength in strengths]
    print_table(
        ["Kept out of high", "Months", *strengths],
        (
            (behaviour, len(group), *percentages(group, *caught))
            for (behaviour,), group in months.filter(CHEATS)
            .sort("behaviour")
            .group_by("behaviour", maintain_order=True)
        ),
    )
    groups = {name: months.filter(HONEST, kind) for name, kind in HONEST_KINDS.items()}
    print_table(
        ["Honest shops with", "Months", "High", "Abnormal"],
        (
            (name, len(group), *percentages(group, HIGH.mean(), ABNORMAL.mean()))
            for name, group in groups.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[9001, 9002, 9003])
    parser.add_argument("--terminals", type=int, default=500)
    parser.add_argument("--start", default="2026-03-01")
    parser.add_argument("--days", type=int, default=31)
    parser.add_argument("--quick", action="store_true", help="only the default settings")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        districts = [simulate(Path(name), seed, arguments) for seed in arguments.seeds]
        runs = {"defaults": pl.concat(classes(each, inputs(each), {}) for each in districts)}
        if not arguments.quick:
            runs["no price list or register"] = pl.concat(classes(d, [d], {}) for d in districts)
            reference = simulate(Path(name), max(arguments.seeds) + 1, arguments)
            by_grade = {"by grade alone": {"STAYSCAN_QUALITY__CLASS_BY": "grade"}}
            for title, env in (by_grade | learnt_settings(reference)).items():
                runs[title] = pl.concat(classes(each, inputs(each), env) for each in districts)

    print_table(
        ["Settings", *SHARES],
        ((title, *percentages(months, *SHARES.values())) for title, months in runs.items()),
    )
    print_details(runs["defaults"])
    caught, abnormal, high = runs["defaults"].select(**SHARES).row(0)
    if caught < CHEATS_CAUGHT_MIN or abnormal > HONEST_ABNORMAL_MAX or high < HONEST_HIGH_MIN:
        sys.exit("The default settings miss a target.")


if __name__ == "__main__":
    main()
