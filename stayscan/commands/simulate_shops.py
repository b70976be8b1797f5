from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from stayscan.commands.options import Timezone

app = typer.Typer(add_completion=False)


def _beside(what: str, name: str) -> typer.models.OptionInfo:
    help_text = f"Where to write {what}. Default: beside -o, ending in .{name}.csv."
    option: typer.models.OptionInfo = typer.Option(metavar="FILE.csv", help=help_text)
    return option


@app.command("shops")
def shops(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv or .parquet file."),
    ] = Path("shops.jsonl"),
    terminals: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many shops.")] = 100,
    days: Annotated[int, typer.Option(min=1, max=1100, help="How many days.")] = 31,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same district.")] = 1,
    start: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="The first day. Default: the data ends yesterday."),
    ] = None,
    truth: Annotated[Path | None, _beside("how each shop behaves", "truth")] = None,
    products: Annotated[Path | None, _beside("the price list", "products")] = None,
    register: Annotated[Path | None, _beside("the shop register", "terminals")] = None,
    timezone: Timezone = None,
) -> None:
    """POS events of honest and cheating tobacco shops, with the truth, prices and register."""
    from stayscan.settings import load_settings
    from stayscan.simulators.output import write_simulation
    from stayscan.simulators.period import first_day
    from stayscan.simulators.shops import District
    from stayscan.simulators.tables import write_events

    zone = load_settings(timezone=timezone).timezone
    district = District(terminals, days, first_day(start and start.date(), days, zone), zone, seed)

    def write() -> str:
        count = write_events(district.events(), output)
        return f"{count:,} events from {district.start}, {days} days"

    tables = {
        "truth": (truth, district.truth()),
        "products": (products, district.price_list()),
        "terminals": (register, district.register()),
    }
    write_simulation(output, write, tables)
