"""`stayscan send`"""

import typer

from stayscan.commands.options import Columns, Files, Kafka, Prefix, Timezone

app = typer.Typer(add_completion=False)


@app.command()
def send(
    files: Files,
    kafka: Kafka = None,
    prefix: Prefix = None,
    timezone: Timezone = None,
    columns: Columns = None,
) -> None:
    """Publish any file that `homes` or `quality` reads to its input topic."""
    import shutil
    import sys
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from stayscan.connections import cluster_of
    from stayscan.settings import load_settings
    from streams.pos_files.events import POS_EVENTS
    from streams.sending import send_files
    from streams.tables.columns import ReadOptions
    from streams.tables.skipped import Skipped
    from streams.vehicle_files.columns import LAYOUTS

    settings = load_settings(kafka=kafka, prefix=prefix, timezone=timezone)
    cluster, skipped = cluster_of(settings), Skipped()
    options = ReadOptions.from_flags(settings.timezone, columns, *LAYOUTS, POS_EVENTS)
    with TemporaryDirectory() as folder:
        # Each file is opened twice, first to tell its kind, and a pipe would not bear that.
        for index, path in enumerate(files):
            if (is_input := str(path) == "-") or path.is_fifo():
                files[index] = Path(folder, "stdin" if is_input else path.name)
                with (
                    sys.stdin.buffer if is_input else path.open("rb") as pipe,
                    files[index].open("wb") as copy,
                ):
                    shutil.copyfileobj(pipe, copy)
        sent = send_files(files, cluster, options, skipped)
    skipped.report()
    lines = [f"Sent {count:,} to {cluster.topic(topic)}." for topic, count in sent.items()]
    print("\n".join(lines) or "Nothing to send.", file=sys.stderr)
