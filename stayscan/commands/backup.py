"""`stayscan backup`"""

import typer

from processors.errors import UserError

app = typer.Typer(add_completion=False)


@app.command()
def backup() -> None:
    """Save all state to one file. Workers may carry on meanwhile."""
    raise UserError("This command is not built yet.")
