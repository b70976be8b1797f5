"""What `quality train` prints."""

from typing import Literal

import typer

from processors.learning.features import FEATURE_RULES
from processors.learning.training import Training
from sinks.tables.output import write_results


def print_figures(training: Training, format: Literal["table", "jsonl", "csv"]) -> None:
    if format != "table":
        write_results([training.result()], format)
        return
    typer.echo(f"Macro AUC: {training.macro_auc:.4f}\nMicro AUC: {training.micro.auc:.4f}\n")
    write_results(
        {"label": label}
        | {f"as {name}": count for name, count in zip(training.classes, counts, strict=True)}
        | {"auc": round(training.curves[label].auc, 4) if label in training.curves else None}
        for label, counts in zip(training.classes, training.confusion.tolist(), strict=True)
    )
    typer.echo()
    write_results(
        {"feature": name, "rule": FEATURE_RULES[name].name.en, "importance": round(importance, 4)}
        for name, importance in training.importances.items()
    )
    typer.echo()
    selection = training.selection
    twins = [f"{t.feature} ({t.correlation:.2f} with {t.kept})" for t in selection.correlated]
    for reason, names in (
        ("as constant", selection.constant),
        ("by elimination", selection.eliminated),
        ("as correlated", twins),
    ):
        typer.echo(f"Dropped {reason}: {', '.join(names) or 'none'}")
