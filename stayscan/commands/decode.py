"""`stayscan decode`"""

import typer

from stayscan.commands.options import Columns, Files, Format, Output

app = typer.Typer(add_completion=False)


@app.command()
def decode(
    files: Files, format: Format = None, output: Output = None, columns: Columns = None
) -> None:
    """Show each GB/T 32960 frame of a capture, of hex lines or of a table's column.

    The formats jsonl and csv hold every information unit. The table is a summary.
    """
    from sinks.tables.output import write_results
    from sinks.tables.targets import check_outputs
    from streams.tables.skipped import Skipped
    from streams.vehicle_files.records import SUMMARY, decoded_frames

    check_outputs(files, [output])
    skipped = Skipped()
    write_results(
        decoded_frames(files, columns, skipped), format, output, SUMMARY, empty="No frames."
    )
    skipped.report()
