"""Writing a file so that a failed run leaves the old one as it was."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from processors.errors import UserError

# These lead to a plain file when the shell has redirected them.
_STREAMS = ("/dev/stdout", "/dev/stderr", "/dev/fd/")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """The file takes its place when the block ends well. One that it replaces passes on its mode.

    A pipe or a device is written directly.
    """
    if path.exists() and (not path.is_file() or str(path).startswith(_STREAMS)):
        with path.open("ab") as device:
            yield device
        return
    target = path.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(descriptor)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
