"""`stayscan tail`"""

from typing import Annotated, Literal

import typer

from stayscan.commands.options import Kafka, Output, Prefix

app = typer.Typer(add_completion=False)

Topic = Annotated[str, typer.Argument(metavar="TOPIC", help="Such as residences or quality.daily.")]
Format = Annotated[
    Literal["table", "jsonl", "csv"] | None,
    typer.Option(
        "--format",
        help="Default: by the ending of -o, else jsonl. Only jsonl follows.",
    ),
]
UntilEnd = Annotated[
    bool, typer.Option("--until-end", "--no-follow", help="Stop at what is now the end.")
]
FromEnd = Annotated[bool, typer.Option("--from-end", help="Show only what arrives from now on.")]
Latest = Annotated[
    bool, typer.Option("--latest", help="Show each key's highest version, and then stop.")
]


@app.command()
def tail(
    topic: Topic,
    kafka: Kafka = None,
    prefix: Prefix = None,
    until_end: UntilEnd = False,
    from_end: FromEnd = False,
    latest: Latest = False,
    format: Format = None,
    output: Output = None,
) -> None:
    """Print a topic from its start, and follow it. With -o, stop at its end."""
    from contextlib import suppress

    from sinks.tables.output import write_results
    from stayscan.connections import cluster_of
    from stayscan.operations.tailing import follow_as_json, rows_of, short_name
    from stayscan.settings import load_settings
    from streams.kafka.topic_reader import latest_of_each_key, read_topic

    settings = load_settings(kafka=kafka, prefix=prefix)
    cluster = cluster_of(settings)
    name = short_name(topic, cluster)
    follow = not (until_end or latest or output or format in ("table", "csv"))
    if from_end and not follow:
        raise typer.BadParameter("it needs jsonl on standard output.", param_hint="--from-end")
    batches = read_topic(cluster, name, follow, from_end)
    if follow:
        with suppress(KeyboardInterrupt):
            follow_as_json(name, batches)
        return
    messages = (message for batch in batches for message in batch)
    rows = rows_of(name, latest_of_each_key(messages) if latest else messages)
    write_results(rows, format or (None if output else "jsonl"), output, empty="No messages.")
