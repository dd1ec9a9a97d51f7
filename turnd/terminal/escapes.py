"""The filter in front of pyte: an agent's output as text, drawing commands and signals.

pyte's own parser raises on private sequences and prints others as text, so only the sequences that it handles
correctly get through. Colours are dropped. Any split of a stream gives the same commands, and any bytes are
safe.
"""

import codecs
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pyte

MAX_STRING_CHARACTERS = 4096  # Of a title or another control string. The rest is dropped.
_MAX_NUMBER = 9999


class DrawCommand(NamedTuple):
    """A call to a method of the screen."""

    method: str
    arguments: tuple[int, ...] = ()


class Title(NamedTuple):
    text: str


class StatusReport(NamedTuple):
    """What the program says of itself by OSC 7501: idle, working, blocked, done, error or clear."""

    state: str


class ModeSwitch(NamedTuple):
    """A DEC private mode, switched on or off."""

    number: int
    on: bool


Token = str | DrawCommand | Title | StatusReport | ModeSwitch

# Not `(?:…)*+`: before Python 3.11.5, a possessive group keeps what its last, failed round consumed.
_TOKEN = re.compile(
    r"""(?>(?:\x1b\[[0-9;:]{0,128}m)*)(?:
      (?P<text>[^\x00-\x1f\x7f-\x9f]+)
    | (?P<short>\x1b\[[0-?]{0,128}[ -/]{0,4}[@-~] | \x1b[ -/]{1,4}[0-~] | \x1b(?![]\[PX^_])[0-~] | [^\x1b])
    | (?P<string>\x1b[]PX^_][^\x07\x18\x1a\x1b]*+)(?=.)
    | (?P<unfinished>\x1b(?:\[[0-?]{0,128}[ -/]{0,4}|[ -/]{0,4}|[]PX^_].*)\Z)
    | \x1b | \Z)""",
    re.VERBOSE | re.DOTALL,
)
_CSI = re.compile(r"\x1b\[(\??)([0-9;]*)([@-~])")

# pyte's tables, less what only answers or colours, and with what it lacks.
_CONTROLS = {c: name for c, name in pyte.Stream.basic.items() if name != "bell"}
_ESCAPES = {**pyte.Stream.escape, "E": "next_line"}
_FINALS = {
    **{final: name for final, name in pyte.Stream.csi.items() if final not in "cmn"},
    "S": "scroll_up",
    "T": "scroll_down",
    "b": "repeat",
    "`": "cursor_to_column",
    "s": "save_cursor",
    "u": "restore_cursor",
}
_ARGUMENTS = {"H": 2, "f": 2, "r": 2, "s": 0, "u": 0}


class Filter:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""

    def feed(self, data: bytes) -> Iterator[Token]:
        text, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        for match in _TOKEN.finditer(text):
            kind = match.lastgroup
            if kind == "text":
                yield match[kind]
            elif kind == "short":
                yield from _read_short(match[kind])
            elif kind == "string":
                yield from _read_string(match[kind][:MAX_STRING_CHARACTERS])
            elif kind == "unfinished":
                self._unfinished = match[kind][:MAX_STRING_CHARACTERS]


@lru_cache(maxsize=4096)
def _read_short(sequence: str) -> tuple[Token, ...]:
    if len(sequence) <= 2:
        method = _CONTROLS.get(sequence) or _ESCAPES.get(sequence[1:])
        return (DrawCommand(method),) if method else ()
    if sequence in ("\x1b(0", "\x1b(B"):
        return (DrawCommand("shift_out" if sequence[2] == "0" else "shift_in"),)
    if not (match := _CSI.fullmatch(sequence)):
        return ()
    private, parameters, final = match.groups()
    numbers = tuple(min(int(part or 0), _MAX_NUMBER) for part in parameters.split(";") if parameters)
    if private and final in "hl":
        return tuple(ModeSwitch(number, final == "h") for number in numbers)
    if final not in _FINALS or (private and final not in "JK"):
        return ()
    return (DrawCommand(_FINALS[final], numbers[: _ARGUMENTS.get(final, 1)]),)


def _read_string(sequence: str) -> Iterator[Token]:
    number, _, body = sequence.removeprefix("\x1b]").partition(";")
    if number in ("0", "2"):
        yield Title(body)
    elif number == "7501":
        fields = dict(field.partition("=")[::2] for field in body.split(":"))
        # A report with an id is about a part of the program, such as a subagent.
        if "state" in fields and "id" not in fields:
            yield StatusReport(fields["state"])
