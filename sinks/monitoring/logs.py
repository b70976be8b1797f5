"""Logs of the long-running commands: one JSON object a line, on standard error."""

import json
import logging
from datetime import UTC, datetime

# While a server is down, each of its clients reports every retry.
REPEAT_PAUSE_S = 10
_OURS = ("sinks", "streams", "stayscan")
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """Whatever is passed as `extra` becomes a field."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        line |= {
            name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS
        }
        if record.exc_info and record.exc_info[0]:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, ensure_ascii=False, default=str)


class LibraryRepeats(logging.Filter):
    """Lets each line of a library's source speak once in a while."""

    def __init__(self) -> None:
        super().__init__()
        self._last_spoken: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.partition(".")[0] in _OURS:
            return True
        source = (record.pathname, record.lineno)
        if record.created - self._last_spoken.get(source, 0) < REPEAT_PAUSE_S:
            return False
        self._last_spoken[source] = record.created
        return True


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    handler.addFilter(LibraryRepeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _OURS:
        logging.getLogger(name).setLevel(logging.INFO)
    # kafka-python's failures reach us as exceptions, and are reported in our own words.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
