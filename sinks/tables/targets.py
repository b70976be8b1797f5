"""Checks the files that a command will write, before it does any work."""

import os
from collections.abc import Iterable
from pathlib import Path

from processors.errors import UserError

SQLITE_START = b"SQLite format 3"


def check_outputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise UserError(f"{path} is named twice, and writing to it would lose what it holds.")
        if not path.absolute().parent.is_dir():
            raise UserError(f"{path} cannot be written: there is no folder {path.parent}.")
        if _is_database(path):
            raise UserError(f"{path} is a database, such as a store: write to another file.")
        taken.add(path.resolve())


def _is_database(path: Path) -> bool:
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return file.read(len(SQLITE_START)) == SQLITE_START
