"""The daemon's log. It rotates, and holds no prompt and no file's content."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import Any

_MAX_BYTES = 1 << 20


class _WithoutValues(logging.Formatter):
    def formatException(self, ei: Any) -> str:  # noqa: N802
        # An exception's message may quote the data that it was raised about.
        kind, _, trace = ei
        return "".join(traceback.format_tb(trace)) + str(kind.__name__)


def start_logging(path: Path, also_to_stderr: bool) -> None:
    logging.raiseExceptions = False  # A full disk is no reason to stop.
    handlers: list[logging.Handler] = [
        RotatingFileHandler(path, maxBytes=_MAX_BYTES, backupCount=2, errors="backslashreplace")
    ]
    if also_to_stderr:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(_WithoutValues("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=handlers)
