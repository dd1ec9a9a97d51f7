"""The text that the user's keys have made, by the editing keys that all agents share.

After any other key (history, completion, a click) the agent may hold other text, and `sure` is False.
"""

import re

from turnd.terminal.keys import MAX_PASTE_CHARACTERS, KeyPress

_MAX_PASTES = 100
# What a key passes over, as a pattern for the text ahead of it in its direction.
_SPANS = {"line": r".*", "word": r"\W*\w*", "field": r"\s*\S*"}
_MOVES = {
    "left": ("character", -1), "ctrl+b": ("character", -1),
    "right": ("character", 1), "ctrl+f": ("character", 1),
    "home": ("line", -1), "ctrl+a": ("line", -1), "end": ("line", 1), "ctrl+e": ("line", 1),
    "alt+b": ("word", -1), "alt+left": ("word", -1), "ctrl+left": ("word", -1),
    "alt+f": ("word", 1), "alt+right": ("word", 1), "ctrl+right": ("word", 1),
}  # fmt: skip
_DELETIONS = {
    "backspace": ("character", -1), "shift+backspace": ("character", -1),
    "delete": ("character", 1), "ctrl+d": ("character", 1),
    "ctrl+u": ("line", -1), "ctrl+k": ("line", 1), "ctrl+w": ("field", -1),
    "alt+backspace": ("word", -1), "ctrl+backspace": ("word", -1), "alt+d": ("word", 1),
}  # fmt: skip
_WITHOUT_EFFECT = frozenset({"shift+tab", "pageup", "pagedown", "ctrl+z", "ctrl+o", "ctrl+t"})


class Draft:
    def __init__(self) -> None:
        self.text = ""
        self.sure = True
        self.pastes: list[str] = []
        self._at = 0

    def press(self, key: KeyPress) -> None:
        if key.name in ("text", "paste"):
            self.insert(key.text)
            if (
                key.name == "paste"
                and len(self.pastes) < _MAX_PASTES
                and len(self.text) < MAX_PASTE_CHARACTERS
            ):
                self.pastes.append(key.text)
        elif key.name in _MOVES:
            self._at = self._reach(*_MOVES[key.name])
        elif key.name in _DELETIONS:
            start, end = sorted((self._at, self._reach(*_DELETIONS[key.name])))
            self.text, self._at = self.text[:start] + self.text[end:], start
            # An agent may show a paste as one token, and delete it whole.
            self.sure &= not self.pastes
        elif key.name == "ctrl+c":
            self.text, self._at, self.pastes = "", 0, []
        elif key.name not in _WITHOUT_EFFECT and (self.text or key.name not in ("escape", "click")):
            self.sure = False

    def insert(self, text: str) -> None:
        text = text[: MAX_PASTE_CHARACTERS - len(self.text)]
        self.text = self.text[: self._at] + text + self.text[self._at :]
        self._at += len(text)

    def _reach(self, unit: str, direction: int) -> int:
        if unit == "character":
            return min(max(self._at + direction, 0), len(self.text))
        ahead = self.text[self._at :] if direction > 0 else self.text[: self._at][::-1]
        passed = re.match(_SPANS[unit], ahead)
        return self._at + direction * (passed.end() if passed else 0)
