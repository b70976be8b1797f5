"""`stayscan quality`"""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stayscan.commands.options import Columns, DateOrder, Format, Output, Prefix, Store, Timezone
from stayscan.commands.quality_learning import calibrate, train
from stayscan.commands.quality_options import Model, Products, Terminals


class ScoreByDefault(TyperGroup):
    """`quality FILE...` is short for `quality score FILE...`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or args[0] not in self.commands:
            args = ["score", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=ScoreByDefault, add_completion=False, help="Score POS terminals by day and by month."
)


@app.command()
def score(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="FILE", help="Tables or JSON Lines of POS events."),
    ] = None,
    monthly: Annotated[
        bool, typer.Option("--monthly", help="One total, grade and class for each month.")
    ] = False,
    since: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d", "%Y-%m"], metavar="DATE", help="Print nothing earlier."),
    ] = None,
    format: Format = None,
    output: Output = None,
    products: Products = None,
    terminals: Terminals = None,
    model: Model = None,
    columns: Columns = None,
    timezone: Timezone = None,
    date_order: DateOrder = None,
    store: Store = None,
    prefix: Prefix = None,
) -> None:
    """Score each terminal's days, or its months. The word `score` may be left out.

    With --store, the files are added to what is stored, and every stored terminal is printed.
    `quality calibrate` learns the rules' limits, and `quality train` a classifier.
    """
    from processors.errors import UserError
    from sinks.tables.output import output_format
    from sinks.tables.targets import check_outputs
    from stayscan.quality.output import write_scores
    from stayscan.settings import load_settings
    from streams.tables.skipped import Skipped

    quality = {"products": products, "terminals": terminals, "model": model}
    settings = load_settings(
        quality=quality, timezone=timezone, date_order=date_order, store=store, prefix=prefix
    )
    named = settings.quality
    check_outputs([*(files or ()), *named.products, named.terminals, named.model], [output])
    output_format(format, output)
    first_day = since.date() if since else date.min

    skipped = Skipped()
    if settings.store:
        from stayscan.connections import store_of
        from stayscan.quality.job import load_pos_files, stored_results

        with store_of(settings, create=bool(files)) as opened:
            if files:
                load_pos_files(files, settings, opened, columns, skipped)
            write_scores(stored_results(opened, monthly, first_day), monthly, format, output)
    elif files:
        from stayscan.quality.files import chosen_results, score_files

        results = score_files(files, settings, columns, skipped)
        write_scores(chosen_results(results, monthly, first_day), monthly, format, output)
    else:
        raise UserError("Name the files to read, or a --store to print.")
    skipped.report()
    if files and not named.products:
        typer.echo("Prices were not checked: that needs a price list (--products).", err=True)


app.command()(calibrate)
app.command()(train)
