"""Where a command's words go: data to stdout or a pager, everything else to stderr."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import IO


class Output:
    def __init__(self, environment: Mapping[str, str], color: str = "auto", pager: bool = True) -> None:
        self.environment = environment
        self.is_terminal = sys.stdout.isatty()
        capable = self.is_terminal and environment.get("TERM") != "dumb"
        self.color = color == "always" or (color == "auto" and capable and not environment.get("NO_COLOR"))
        self._may_page = pager and capable
        self._said: set[str] = set()

    @property
    def width(self) -> int | None:
        """The columns to fit, or None where lines may be as long as they like."""
        if (columns := self.environment.get("COLUMNS", "")).isdecimal() and int(columns):
            return int(columns)
        return (os.get_terminal_size().columns or 80) if self.is_terminal else None

    def lines(self, lines: Iterable[str]) -> None:
        """Prints lines that are already safe for a terminal."""
        _write(lines, sys.stdout.buffer)
        sys.stdout.flush()

    def page(self, lines: Iterable[str]) -> None:
        """As `lines`, through the user's pager on a terminal."""
        pager = self.environment.get("TURND_PAGER", self.environment.get("PAGER", "less"))
        if not (self._may_page and pager and _feed_pager(pager, lines, self.environment)):
            self.lines(lines)

    def raw(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)

    def json(self, value: object) -> None:
        """An iterator, as `value` or as one of its values, is printed as a list."""
        # All of it is encoded first, so that a failure prints nothing.
        pieces = [piece.encode() for piece in _json_pieces(value, "\n" if self.is_terminal else "")]
        sys.stdout.buffer.writelines([*pieces, b"\n"])
        sys.stdout.flush()

    def outcome(self, shape: Mapping[str, object], dry_run: bool) -> None:
        """What a command that writes did, or would do, as JSON."""
        self.json({**shape, "dry_run": dry_run})

    def say(self, line: str) -> None:
        """Tells the user something that is not the command's data."""
        sys.stderr.write(line + "\n")

    def say_once(self, line: str) -> None:
        if line not in self._said:
            self._said.add(line)
            self.say(line)


def _json_pieces(value: object, margin: str) -> Iterator[str]:
    """What `json.dumps` gives, with an iterator's items taken one at a time.

    `margin` starts each further line, and is empty for JSON on one line.
    """
    if isinstance(value, Iterator):
        brackets, items = "[]", (("", item) for item in value)
    elif isinstance(value, dict) and any(isinstance(item, Iterator) for item in value.values()):
        brackets, items = "{}", ((f"{json.dumps(key)}: ", item) for key, item in value.items())
    else:  # ASCII only, so that undecodable bytes in paths survive, as \udcXX.
        yield json.dumps(value, indent=2 if margin else None).replace("\n", margin)
        return
    inner, count = margin and f"{margin}  ", 0
    for count, (label, item) in enumerate(items, 1):
        yield (brackets[0] + inner if count == 1 else f",{inner or ' '}") + label
        yield from _json_pieces(item, inner)
    yield margin + brackets[1] if count else brackets


def _write(lines: Iterable[str], stream: IO[bytes]) -> None:
    encoding = sys.stdout.encoding
    for line in lines:
        stream.write(line.encode(encoding, "backslashreplace") + b"\n")


def _feed_pager(pager: str, lines: Iterable[str], environment: Mapping[str, str]) -> bool:
    """False, with `lines` untouched, if the pager will not start."""
    import shlex
    import signal
    import subprocess

    try:
        process = subprocess.Popen(
            shlex.split(pager), stdin=subprocess.PIPE, env={"LESS": "FRX", **environment}
        )
    except (OSError, ValueError, IndexError):
        return False
    assert process.stdin
    # Ctrl-C is the pager's to handle; leaving now would orphan it on the terminal.
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        with suppress(BrokenPipeError), process.stdin:
            _write(lines, process.stdin)
    finally:
        process.wait()
        signal.signal(signal.SIGINT, previous)
    return True
