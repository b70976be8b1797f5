"""`stayscan status`"""

import typer

from processors.errors import UserError

app = typer.Typer(add_completion=False)


@app.command()
def status() -> None:
    """Say whether Kafka, the topics, the store and the workers are healthy."""
    raise UserError("This command is not built yet.")
