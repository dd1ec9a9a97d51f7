"""A dialog on the screen: what it asks, and what the user's keys answer."""

import re
from typing import NamedTuple

from turnd.agents.profile import DialogSettings
from turnd.terminal.keys import KeyPress
from turnd.turns.view import ScreenView, last_match, squashed

_OPTION = re.compile(r"^[│┃ ]*(?P<mark>[❯›>●▶▸→◉])? *(?P<number>\d)[.)] +(?P<text>.*)", re.MULTILINE)
_YES = re.compile(r"(?i)(?:y|a|yes|all|always|allow|approve|accept|confirm|continue|proceed)\b")
_NO = re.compile(r"(?i)(?:n|d|s|no|deny|reject|decline|cancel|skip|don't)\b")
_DEFAULT = re.compile(r"\[(Yes|No)\]|[\[(](?:(Y)/n|y/(N))")
_STEPS = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}
_BUTTON_STEPS = {"left": -1, "h": -1, "shift+tab": -1, "right": 1, "l": 1, "tab": 1}
_MAX_TYPED = 20


class Answer(NamedTuple):
    approved: bool | None


def question_in(settings: DialogSettings, view: ScreenView) -> str | None:
    for text in (view.cursor.rpartition("\n")[2], view.screen):
        if match := last_match(settings.question, text):
            parts = [part for part in match.groups() if part] or [match[0]]
            return ": ".join(" ".join(part.split()) for part in parts)
    return None


class OpenDialog:
    def __init__(self, settings: DialogSettings, view: ScreenView, typed_answer: bool) -> None:
        self.question = question_in(settings, view)
        self.about_change = bool(settings.about_change.search(self.question or ""))
        self.is_offer = bool(settings.offer.search(self.question or ""))
        self._settings = settings
        self._typed_answer = typed_answer
        self._typed = ""
        self._view = view
        self._steps = 0  # Of the selection, which the screen does not show, or not yet.
        self._writing = False  # A note to the agent, in which digits and letters choose nothing.

    @property
    def implied(self) -> bool | None:
        """The answer, if the dialog has closed on a key that was not known to close it."""
        return _meaning(self._typed)

    def was_typed_into(self, box: str | None) -> bool:
        return len(self._typed.strip()) > 3 and squashed(box or "").startswith(squashed(self._typed))

    def press(self, key: KeyPress, view: ScreenView) -> Answer | None:
        """The answer, if this key gives one."""
        if key.name == "ctrl+c" or (key.name == "escape" and not self._typed_answer):
            return Answer(False)
        if self._typed_answer:
            return self._type(key, view)
        if buttons := last_match(self._settings.buttons, view.screen):
            labels = re.split(r"  +", buttons.groupdict().get("text") or buttons[0])
            self._steps += _BUTTON_STEPS.get(key.text or key.name, 0)
            return Answer(_meaning(labels[self._steps % len(labels)])) if key.name == "enter" else None
        return self._choose(key, view)

    def _type(self, key: KeyPress, view: ScreenView) -> Answer | None:
        if key.name in ("enter", "ctrl+j"):
            default = last_match(_DEFAULT, view.cursor.rpartition("\n")[2])
            return Answer(_meaning(self._typed or (default[default.lastindex or 0] if default else "")))
        kept = {"backspace": self._typed[:-1], "ctrl+u": ""}.get(key.name, self._typed)
        self._typed = (kept + key.text)[:_MAX_TYPED]
        return None

    def _choose(self, key: KeyPress, view: ScreenView) -> Answer | None:
        options = _options(view)
        selected = _selected(options)
        if selected != _selected(_options(self._view)):
            self._steps = 0
        self._view = view
        self._steps += _STEPS.get(key.name, 0)
        self._writing |= key.name == "tab"
        if key.name == "enter":
            if selected is None:
                return Answer(self.implied)
            at = selected + self._steps
            return Answer(_meaning(options[at]["text"]) if 0 <= at < len(options) else None)
        if key.name == "text" and not self._writing:
            self._typed = (self._typed + key.text)[:_MAX_TYPED]
            for option in options:
                if self._typed == option["number"] or f"({self._typed})" in option["text"]:
                    return Answer(_meaning(option["text"]))
        return None


def _options(view: ScreenView) -> list[re.Match[str]]:
    """The last numbered list on the screen."""
    found = list(_OPTION.finditer(view.screen))
    first = max((at for at, option in enumerate(found) if option["number"] == "1"), default=0)
    return found[first:]


def _selected(options: list[re.Match[str]]) -> int | None:
    return next((at for at, option in enumerate(options) if option["mark"]), None)


def _meaning(choice: str) -> bool | None:
    return True if _YES.match(choice.strip()) else False if _NO.match(choice.strip()) else None
