"""The record of who asked for which vehicle."""

import json
import os
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path

from processors.errors import UserError


class AuditLog:
    def __init__(self, path: Path) -> None:
        self._path = None if str(path) == "-" else path.absolute()
        self._lock = threading.Lock()

    def record(self, **facts: str | bool | None) -> None:
        """On disk when it returns. Raises UserError, and then nothing may be shown or erased."""
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._append(json.dumps({"time": time, **facts}) + "\n")

    def check(self) -> None:
        self._append("")

    def _append(self, text: str) -> None:
        try:
            with self._lock:
                if self._path is None:
                    print(text, end="", file=sys.stdout, flush=True)
                    return
                # Opened each time, so that the file can be rotated.
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
                with os.fdopen(os.open(self._path, flags, 0o600), "w") as file:
                    file.write(text)
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise UserError(
                f"The audit log {self._path} cannot be written ({error.strerror}): "
                "set dashboard.audit_file."
            ) from None
