"""The log lines of a long-running process: JSON for a collector, and plain text on a terminal."""

import json
import logging
import sys
from datetime import UTC, datetime

from memory_platform.errors import InvalidInputError

_PLAIN = "%(asctime)s %(levelname)s [%(process)d] %(name)s: %(message)s"


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        # An exception's own message may quote a user.
        if record.exc_info and record.exc_info[0]:
            line["exception"] = record.exc_info[0].__name__
        return json.dumps(line)


def start_logging(log_format: str | None) -> None:
    if log_format not in (None, "json", "text"):
        raise InvalidInputError(f'log_format is "{log_format}". Set it to json or text.')
    is_plain = log_format == "text" or (log_format is None and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter(_PLAIN) if is_plain else _Json())
    logging.getLogger("memory_platform").handlers.clear()
    logging.basicConfig(handlers=[handler])
