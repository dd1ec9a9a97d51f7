"""Following a file of JSON lines that an agent appends to, at a bounded cost for each look."""

import json
import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from turnd.agents.hooks.fields import Fields

_MOST_BYTES = 8 << 20  # Of a longer stretch, only the end is read.
_LONGEST_FIRST_LINE = 1 << 20


class GrowingFile:
    def __init__(self) -> None:
        self._path = ""
        self._offset = 0

    def new_records(self, path: str, markers: Iterable[str]) -> list[Fields]:
        """The whole lines added since the last call that hold one of `markers`."""
        size = _size(path)
        if path != self._path or size < self._offset:
            self._path, self._offset = path, 0
        start = max(self._offset, size - _MOST_BYTES)
        data = _read(path, start, size - start)
        whole = data[: data.rfind(b"\n") + 1]
        self._offset = start + len(whole)
        wanted = [text for marker in markers if (text := marker.encode(errors="replace")) in whole]
        lines = whole.split(b"\n") if wanted else []
        return [_record(line) for line in lines if any(text in line for text in wanted)]


def first_record(path: str) -> Fields:
    return _record(_read(path, 0, min(_size(path), _LONGEST_FIRST_LINE)).partition(b"\n")[0])


def _size(path: str) -> int:
    """Nothing but a regular file has a size: opening a pipe would block."""
    with suppress(OSError, ValueError):
        status = os.stat(path)
        return status.st_size if stat.S_ISREG(status.st_mode) else 0
    return 0


def _read(path: str, start: int, size: int) -> bytes:
    if size:
        with suppress(OSError), open(path, "rb") as file:
            file.seek(start)
            return file.read(size)
    return b""


def _record(line: bytes) -> Fields:
    try:
        return Fields(json.loads(line))
    except (ValueError, RecursionError):
        return Fields(None)
