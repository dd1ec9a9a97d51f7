"""The terminal modes that a program has switched on, so that they can be switched off if it does not."""

import re

_SEQUENCE = re.compile(
    rb"\x1b(?!\[[\d;]*+m)"  # Most sequences are colours, and this passes over them several times faster.
    rb"(?:\[(?:([?<>=])([\d;]{0,48}+)([hlum])|([\d;]{0,12}+)(r| q))|([=>c]))"
)
_LONGEST = 56

_ALTERNATE_SCREENS = {47, 1047, 1049}
_ON_BY_DEFAULT = {7, 25}  # Wrapping and the cursor.
_MOUSE_TRACKING = {9, 1000, 1001, 1002, 1003}
_OFF_BY_DEFAULT = {1, 5, 66, 1004, 1005, 1006, 1015, 1016, 2004, 2026, 2031, 2048}
_KNOWN = _ALTERNATE_SCREENS | _ON_BY_DEFAULT | _MOUSE_TRACKING | _OFF_BY_DEFAULT


class _KittyKeyboard:
    """One screen's stack of keyboard flags."""

    def __init__(self) -> None:
        self.pushed = 0
        self.base_changed = False

    def apply(self, action: bytes, numbers: list[int]) -> None:
        if action == b">":
            self.pushed += 1
        elif action == b"<":
            count = numbers[0] or 1
            self.base_changed &= count <= self.pushed
            self.pushed = max(0, self.pushed - count)
        elif action == b"=" and not self.pushed:
            self.base_changed = numbers[0] != 0

    def undoing(self) -> bytes:
        return (b"\x1b[<%du" % self.pushed if self.pushed else b"") + b"\x1b[=0u" * self.base_changed


class ModesLeftOn:
    def __init__(self, rows: int) -> None:
        self.rows = rows
        self._unfinished = b""
        self._reset()

    def _reset(self) -> None:
        self._changed: set[int] = set()
        self._main, self._alternate = _KittyKeyboard(), _KittyKeyboard()
        self._others: dict[bytes, bool] = {}  # The sequence that undoes it, and whether it is needed.

    def watch(self, output: bytes) -> None:
        if self._unfinished:
            output, self._unfinished = self._unfinished + output, b""
        if b"\x1b" not in output:
            return
        end = 0
        for match in _SEQUENCE.finditer(output):
            self._apply(*match.groups())
            end = match.end()
        if (last := output.rfind(b"\x1b", max(end, len(output) - _LONGEST))) >= 0:
            self._unfinished = output[last:]

    def undoing(self) -> bytes:
        """What puts the terminal right: nothing, after a program that tidied up."""
        screens = self._changed & _ALTERNATE_SCREENS
        parts = [self._alternate.undoing()] if screens else []
        for mode in (*screens, *sorted(self._changed - screens)):
            parts.append(b"\x1b[?%d%s" % (mode, b"h" if mode in _ON_BY_DEFAULT else b"l"))
        parts += [self._main.undoing(), *(sequence for sequence, needed in self._others.items() if needed)]
        return b"".join(parts) + b"\x1b[0m" * any(parts)

    def _apply(
        self, prefix: bytes, private: bytes, action: bytes, plain: bytes, final: bytes, escape: bytes
    ) -> None:
        numbers = [int(number or 0) for number in (private or plain or b"").split(b";")]
        if escape == b"c":
            self._reset()
        elif escape:
            self._others[b"\x1b>"] = escape == b"="
        elif final == b" q":
            self._others[b"\x1b[0 q"] = numbers[0] != 0
        elif final == b"r":
            top, bottom = [*numbers, 0][:2]
            self._others[b"\x1b7\x1b[r\x1b8"] = top > 1 or 0 < bottom < self.rows
        elif action == b"u":
            (self._alternate if self._changed & _ALTERNATE_SCREENS else self._main).apply(prefix, numbers)
        elif prefix + action == b">m" and numbers[0] in (0, 4):
            self._others[b"\x1b[>4m"] = any(numbers[1:])
        elif prefix == b"?" and action in b"hl":
            for mode in _KNOWN.intersection(numbers):
                self._switch(mode, action == b"h")

    def _switch(self, mode: int, on: bool) -> None:
        if on != (mode in _ON_BY_DEFAULT):
            self._changed.add(mode)
        else:
            # Switching off any one of a family switches off all of it.
            families = (_ALTERNATE_SCREENS, _MOUSE_TRACKING)
            self._changed -= next((family for family in families if mode in family), {mode})
