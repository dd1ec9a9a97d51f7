"""Asciicast files: writing version 2, and reading versions 2 and 3."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from turnd.errors import BadInput

MAX_LINE_BYTES = 64 << 20
_HINT = "Make a cast with `turnd run --record FILE -- COMMAND`, or with `asciinema rec --stdin`."


class CastWriter:
    """Writes to a text file. Times are on the clock of `started`, which is in Unix seconds.

    `agent` and `command` go in the header, from which `turnd replay` chooses a profile.
    """

    def __init__(
        self,
        file: IO[str],
        columns: int,
        rows: int,
        started: float,
        agent: str | None = None,
        command: str | None = None,
    ) -> None:
        self._file = file
        self._started = started
        self._decoders = {code: codecs.getincrementaldecoder("utf-8")("replace") for code in "oi"}
        header = {"version": 2, "width": columns, "height": rows, "timestamp": int(started)}
        self._write(header | {k: v for k, v in (("agent", agent), ("command", command)) if v})

    def output(self, t: float, data: bytes) -> None:
        self._event(t, "o", self._decoders["o"].decode(data))

    def input(self, t: float, data: bytes) -> None:
        self._event(t, "i", self._decoders["i"].decode(data))

    def resize(self, t: float, columns: int, rows: int) -> None:
        self._event(t, "r", f"{columns}x{rows}")

    def exit(self, t: float, status: int) -> None:
        self._event(t, "x", str(status))

    def _event(self, t: float, code: str, text: str) -> None:
        if text:
            self._write([round(max(0.0, t - self._started), 6), code, text])

    def _write(self, value: object) -> None:
        self._file.write(json.dumps(value) + "\n")


class Header(NamedTuple):
    columns: int
    rows: int
    agent: str | None = None
    command: str | None = None


class CastEvent(NamedTuple):
    time: float  # Seconds from the start.
    code: str  # "o" for output, "i" for input, "r" for a resize, "x" for the exit.
    text: str

    @property
    def size(self) -> tuple[int, int]:
        columns, _, rows = self.text.partition("x")
        return int(columns), int(rows)

    @property
    def status(self) -> int:
        return int(self.text) if re.fullmatch(r"-?[0-9]{1,9}", self.text) else 1


def read_cast(file: IO[bytes], name: str) -> tuple[Header, Iterator[CastEvent]]:
    """The header, and the events as they are read. `name` is for errors."""
    lines = _lines(file, name)
    _, first = next(lines, (0, b""))
    if not first:
        raise BadInput(f"{name} is empty", _HINT)
    fields = _parse(first)
    if not isinstance(fields, dict) or "version" not in fields:
        raise BadInput(f"{name} is not an asciicast: its first line is no header", _HINT)
    if fields["version"] not in (2, 3):
        raise BadInput(f"{name} is asciicast version {fields['version']}; turnd reads 2 and 3", _HINT)
    term = fields["term"] if isinstance(fields.get("term"), dict) else {}
    columns, rows = term.get("cols", fields.get("width")), term.get("rows", fields.get("height"))
    if not (isinstance(columns, int) and isinstance(rows, int) and columns >= 0 and rows >= 0):
        raise BadInput(f"{name} has no window size in its header", _HINT)
    agent, command = (v if isinstance(v := fields.get(key), str) else None for key in ("agent", "command"))
    return Header(columns, rows, agent, command), _events(lines, name, relative=fields["version"] == 3)


def _lines(file: IO[bytes], name: str) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), start=1):
        if len(line) > MAX_LINE_BYTES:
            raise BadInput(f"{name}, line {number}: longer than 64 MB, the limit for one event", _HINT)
        if number == 1 and b"\0" in line[:4]:
            raise BadInput(f"{name} is not UTF-8 text, as an asciicast must be", _HINT)
        if line.strip() and not line.startswith(b"#"):
            yield number, line


def _parse(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig", "replace"), parse_int=lambda digits: int(digits[:18]))
    except (ValueError, RecursionError):
        return None


def _events(lines: Iterator[tuple[int, bytes]], name: str, relative: bool) -> Iterator[CastEvent]:
    now = 0.0
    for number, line in lines:
        match _parse(line):
            case [int() | float() as time, str(code), str(text)] if math.isfinite(time):
                if code == "r" and not re.fullmatch(r"[0-9]{1,9}x[0-9]{1,9}", text):
                    raise BadInput(f"{name}, line {number}: a resize must read COLUMNSxROWS", _HINT)
                now = max(now, now + time if relative else time)
                yield CastEvent(now, code, text)
            case None if not line.endswith(b"\n"):
                return  # The recorder was killed in the middle of a line.
            case _:
                raise BadInput(f"{name}, line {number}: expected an event, [time, code, text]", _HINT)
