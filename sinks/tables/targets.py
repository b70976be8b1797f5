"""Checks the files that a command will write, before it does any work."""

from collections.abc import Iterable
from pathlib import Path

from processors.errors import UserError


def check_outputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise UserError(f"{path} is named twice, and writing to it would lose what it holds.")
        if not path.absolute().parent.is_dir():
            raise UserError(f"{path} cannot be written: there is no folder {path.parent}.")
        taken.add(path.resolve())
