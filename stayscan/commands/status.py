"""`stayscan status`"""

from typing import Annotated

import typer

from stayscan.commands.options import Format, Kafka, Output, Prefix, Store

app = typer.Typer(add_completion=False)

Wait = Annotated[
    float,
    typer.Option(min=0, metavar="SECONDS", help="How long workers have to store what is waiting."),
]


@app.command()
def status(
    kafka: Kafka = None,
    store: Store = None,
    prefix: Prefix = None,
    wait: Wait = 10,
    format: Format = None,
    output: Output = None,
) -> None:
    """Say whether Kafka, the topics, the store, the workers and the lag are healthy.

    Exits with 1 if any is not.
    """
    from sinks.tables.output import write_results
    from sinks.tables.terminal import TableColumns
    from stayscan.operations.health import examine
    from stayscan.settings import load_settings

    findings = list(examine(load_settings(kafka=kafka, store=store, prefix=prefix), wait))
    rows = [finding._asdict() for finding in findings]
    columns: TableColumns = {
        "part": "part",
        "state": lambda row: "healthy" if row["healthy"] else "NOT HEALTHY",
        "detail": "detail",
    }
    write_results(rows, format, output, table_columns=columns)
    if not all(finding.healthy for finding in findings):
        raise typer.Exit(1)
