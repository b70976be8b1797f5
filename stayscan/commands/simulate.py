import typer

from stayscan.commands import simulate_fleet, simulate_shops

app = typer.Typer(
    help="Write test data with its ground truth.", no_args_is_help=True, add_completion=False
)
app.add_typer(simulate_fleet.app)
app.add_typer(simulate_shops.app)
