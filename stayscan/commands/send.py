"""`stayscan send`"""

import typer

from stayscan.commands.options import Columns, DateOrder, Files, Kafka, Prefix, Timezone

app = typer.Typer(add_completion=False)


@app.command()
def send(
    files: Files,
    kafka: Kafka = None,
    prefix: Prefix = None,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    columns: Columns = None,
) -> None:
    """Publish any file that `homes` or `quality` reads to its input topic.

    A vehicle id that is too long for a frame is shortened, and both forms are printed.
    """
    from sinks.tables.output import write_results
    from stayscan.connections import cluster_of
    from stayscan.reading import read_options
    from stayscan.settings import load_settings
    from streams.pos_files.events import POS_EVENTS
    from streams.sending import send_files
    from streams.tables.skipped import Skipped
    from streams.vehicle_files.columns import LAYOUTS

    settings = load_settings(kafka=kafka, prefix=prefix, timezone=timezone, date_order=date_order)
    cluster, skipped = cluster_of(settings), Skipped()
    options = read_options(settings, columns, *LAYOUTS, POS_EVENTS)
    counts, renamed = send_files(files, cluster, options, settings.quality, skipped)
    skipped.report()
    lines = [f"Sent {count:,} to {cluster.topic(topic)}." for topic, count in counts.items()]
    typer.echo("\n".join(lines) or "Nothing to send.", err=True)
    if renamed:
        typer.echo("A frame's id holds 17 ASCII characters, so these were shortened:", err=True)
        write_results({"id": vin, "sent as": renamed[vin]} for vin in sorted(renamed))
