"""`stayscan restore`"""

import typer

from processors.errors import UserError

app = typer.Typer(add_completion=False)


@app.command()
def restore() -> None:
    """Load a backup into a store."""
    raise UserError("This command is not built yet.")
