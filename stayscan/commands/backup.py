"""`stayscan backup`"""

from pathlib import Path
from typing import Annotated

import typer

from stayscan.commands.options import Kafka, Prefix, Store

app = typer.Typer(add_completion=False)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Or - for standard output.")],
    store: Store = None,
    kafka: Kafka = None,
    prefix: Prefix = None,
) -> None:
    """Save all state to one file. Workers may carry on meanwhile.

    With --kafka it also records how much input was still unread.
    """
    from stayscan.operations.backups import back_up
    from stayscan.settings import load_settings

    back_up(file, load_settings(store=store, kafka=kafka, prefix=prefix))
