"""`stayscan rejected`"""

import typer

from processors.errors import UserError

app = typer.Typer(add_completion=False)


@app.command()
def rejected() -> None:
    """List the rejected messages, or send them again."""
    raise UserError("This command is not built yet.")
