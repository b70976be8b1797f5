"""Options of the commands that score terminals."""

from pathlib import Path
from typing import Annotated

import typer

Products = Annotated[
    list[Path] | None,
    typer.Option("--products", metavar="FILE", help="The bureau's price list. May be repeated."),
]
Terminals = Annotated[
    Path | None, typer.Option("--terminals", metavar="FILE", help="The shop register.")
]
Model = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="Class months by a forest from `quality train`."),
]
