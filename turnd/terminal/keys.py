"""What the user pressed, read from the bytes that the terminal sends.

Legacy, kitty and modifyOtherKeys encodings give the same names, such as "enter", "shift+enter" and
"ctrl+u". Replies to queries, focus reports and key releases are no keys.
"""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_PASTE_CHARACTERS = 1 << 20  # The rest of a longer paste is not read.
_MAX_SEQUENCE_CHARACTERS = 4096
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"


class KeyPress(NamedTuple):
    """`name` is a key's, or "text", "paste", "click", "pointer", "report" or "unknown"."""

    name: str
    text: str = ""


_TOKEN = re.compile(
    r"""(?P<text>[^\x00-\x1f\x7f]+)
    | (?P<report>\x1b\[M... | \x1b(?:\][0-9]|P[0-9>!+$]|_G)[^\x07\x1b]*+(?:\x07|\x1b\\))
    | \x1b\[(?!M)(?P<csi>[0-?]{0,64}[ -/]{0,4}[@-~]) | \x1bO(?P<ss3>[A-Za-z])
    | (?P<unfinished>\x1b(?:\[M.{0,2} | \[[0-?]{0,64}[ -/]{0,4} | [O\]P_]
                          | (?:\][0-9]|P[0-9>!+$]|_G)[^\x07\x1b]*+\x1b?)?\Z)
    | \x1b(?P<alt>[^\x1b]) | (?P<control>.)""",
    re.VERBOSE | re.DOTALL,
)
_CODES = {8: "backspace", 9: "tab", 13: "enter", 27: "escape", 127: "backspace", 57414: "enter"}
_KEYPAD = dict(enumerate("0123456789./*-+", start=57399))
_LOCKS_AND_MODIFIERS = {*range(57358, 57361), *range(57441, 57455)}
_LETTERS = {"A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end", "M": "enter"}
_TILDES = {1: "home", 3: "delete", 4: "end", 5: "pageup", 6: "pagedown", 7: "home", 8: "end"}
_SHIFT, _ALT, _CTRL, _SUPER, _CAPS_LOCK = 1, 2, 4, 8, 64
_MODIFIERS = ((_CTRL, "ctrl+"), (_ALT, "alt+"), (_SHIFT, "shift+"), (_SUPER, "super+"))
_RELEASE = 3


class KeyReader:
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unfinished = ""
        self._paste: str | None = None

    @property
    def undecided(self) -> bool:
        """Whether the last bytes are a key, such as Esc, unless more follow at once."""
        return self._paste is None and 0 < len(self._unfinished) <= 2

    def flush(self) -> Iterator[KeyPress]:
        """Nothing more has followed."""
        if self.undecided:
            rest, self._unfinished = self._unfinished[1:], ""
            yield KeyPress(f"alt+{rest}" if rest else "escape")

    def feed(self, data: bytes) -> Iterator[KeyPress]:
        text, self._unfinished = self._unfinished + self._decoder.decode(data), ""
        at = 0
        while at < len(text):
            if self._paste is not None:
                end = text.find(_PASTE_END, at)
                stop = end if end >= 0 else max(at, len(text) - len(_PASTE_END))
                self._paste += text[at:stop][: MAX_PASTE_CHARACTERS - len(self._paste)]
                if end < 0:
                    self._unfinished = text[stop:]
                    return
                pasted, self._paste, at = self._paste, None, end + len(_PASTE_END)
                yield KeyPress("paste", re.sub(r"\r\n?", "\n", pasted))
            elif match := _TOKEN.match(text, at):
                at = match.end()
                if match[0] == _PASTE_START:
                    self._paste = ""
                elif match.lastgroup == "unfinished":
                    self._unfinished = (
                        match[0][:_MAX_SEQUENCE_CHARACTERS] + match[0][_MAX_SEQUENCE_CHARACTERS:][-1:]
                    )
                else:
                    yield _key(str(match.lastgroup), match[str(match.lastgroup)])


def _key(kind: str, text: str) -> KeyPress:
    match kind:
        case "text":
            return KeyPress("text", text)
        case "control":
            return KeyPress(_control(text))
        case "alt":
            return KeyPress("alt+" + (text if text.isprintable() else _control(text)))
        case "ss3":
            return KeyPress(_LETTERS.get(text, "unknown"))
        case "csi":
            return _csi(text[:-1], text[-1])
    return _mouse(ord(text[3]) - 32) if text.startswith("\x1b[M") else KeyPress("report")


def _control(character: str) -> str:
    return _CODES.get(ord(character)) or "ctrl+" + chr(ord(character) + 64).lower()


def _mouse(button: int) -> KeyPress:
    """A press may move the cursor or paste. Motion and the wheel do neither."""
    return KeyPress("pointer" if button & 96 else "click")


def _csi(parameters: str, final: str) -> KeyPress:
    if final in "Mm" and (mouse := re.fullmatch(r"<(\d+);\d+;\d+", parameters)):
        return _mouse(int(mouse[1])) if final == "M" else KeyPress("pointer")
    if final not in "ABCDFHPQSZu~" or not re.fullmatch(r"[0-9;:]*", parameters):
        return KeyPress("report")
    fields = [[int(part or 0) for part in field.split(":")] for field in f"{parameters};;".split(";")]
    codes, (modifiers, event, *_), typed = fields[0], [*fields[1], 0], fields[2]
    modifiers = max(modifiers - 1, 0)
    if event == _RELEASE or codes[0] in _LOCKS_AND_MODIFIERS:
        return KeyPress("report")
    if final == "u":
        return _character(codes, modifiers, typed)
    if final == "~" and codes[0] == 27:
        return _character(typed * 2, modifiers, [])
    if final == "Z":
        return KeyPress("shift+tab")
    name = _TILDES.get(codes[0]) if final == "~" else _LETTERS.get(final)
    return KeyPress(_prefix(modifiers) + name if name else "unknown")


def _character(codes: list[int], modifiers: int, typed: list[int]) -> KeyPress:
    """`codes` are the key's own, and perhaps its shifted and base ones; `typed` is its text."""
    if codes[0] in _CODES:
        return KeyPress(_prefix(modifiers) + _CODES[codes[0]])
    # In another alphabet, a shortcut goes by the key's place in the base layout.
    code = codes[2] if len(codes) > 2 and modifiers & (_ALT | _CTRL) else codes[0]
    character = _KEYPAD.get(code) or _printable(code)
    if not character:
        return KeyPress("unknown")
    if modifiers & (_ALT | _CTRL | _SUPER):
        return KeyPress(_prefix(modifiers) + character.lower())
    if any(typed):
        return KeyPress("text", "".join(map(_printable, typed)))
    if modifiers & _SHIFT and len(codes) > 1 and codes[1]:
        return KeyPress("text", _printable(codes[1]))
    if modifiers & _SHIFT and not character.isalpha() and character != " ":
        return KeyPress("unknown")  # What shift makes of this key depends on the layout.
    return KeyPress("text", character.upper() if modifiers & (_SHIFT | _CAPS_LOCK) else character)


def _printable(code: int) -> str:
    return chr(code) if code < 0x110000 and chr(code).isprintable() else ""


def _prefix(modifiers: int) -> str:
    return "".join(name for bit, name in _MODIFIERS if modifiers & bit)
