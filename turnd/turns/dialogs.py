"""A dialog on the screen: what it asks, and what the user's keys answer."""

import re
from itertools import groupby
from typing import NamedTuple

from turnd.agents.profile import DialogSettings
from turnd.terminal.keys import KeyPress
from turnd.turns.draft import Draft
from turnd.turns.view import ScreenView, last_match, squashed

_OPTION = re.compile(r"^[│┃ ]*(?P<mark>[❯›>●▶▸→◉])? *(?P<number>\d)[.)] +(?P<text>.*)", re.MULTILINE)
_UNNUMBERED = re.compile(r"^[│┃ ]*(?P<mark>[❯›>●▶▸→◉] )?(?P<number>)(?P<text>\w.*)")
_YES = re.compile(
    r"(?i)(?:y|a|yes|all|always|allow|approve|accept|confirm|continue|proceed|run|execute|apply|ok)\b"
)
_NO = re.compile(r"(?i)(?:n|d|s|no|deny|reject|decline|cancel|skip|abort|don't|do not)\b")
_DEFAULT = re.compile(r"\[(Yes|No)\]|[\[(](?:(Y)/n|y/(N))")
_STEPS = {"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1}
_BUTTON_STEPS = {"left": -1, "h": -1, "shift+tab": -1, "right": 1, "l": 1, "tab": 1}
_MAX_TYPED = 20
_SHORT_ANSWER = re.compile(r"(?i)\d|y|n|a|yes|no")
_BETWEEN_BUTTONS = re.compile(r"[ \[\]()<>]{2,}")


class Answer(NamedTuple):
    approved: bool | None
    reply: str | None = None  # What was chosen or written, where that is more than a yes or a no.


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
        self._steps = 0  # Moves of the selection that the screen does not show, or not yet.
        self._note: Draft | None = None  # A note to the agent. While it is typed, keys choose no option.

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
            labels = _BETWEEN_BUTTONS.split(buttons.groupdict().get("text") or buttons[0])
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
        selected = 0 if selected is None and self._settings.starts_on_first else selected
        at = None if selected is None else selected + self._steps
        chosen = options[at]["text"] if at is not None and 0 <= at < len(options) else ""
        writes_in = self._settings.write_in.search(chosen)
        # Enter may only open the field. If it closes the dialog, the screen will tell.
        if key.name == "enter" and (not writes_in or (self._note and self._note.text)):
            return Answer(self.implied) if at is None else self._answer_with(chosen, options, view)
        if key.name == "tab" or writes_in:
            self._note = self._note or Draft()
        elif key.name in _STEPS and self._note and not self._note.text:
            self._note = None
        if self._note:
            self._note.press(KeyPress("text") if key.name in ("tab", "enter", *_STEPS) else key)
        elif key.name == "text":
            self._typed = (self._typed + key.text)[:_MAX_TYPED]
            for option in options:
                if self._typed == option["number"] != "" or f"({self._typed})" in option["text"]:
                    if not self._settings.write_in.search(option["text"]):
                        return self._answer_with(option["text"], options, view)
                    self._note, self._typed = Draft(), ""
        return None

    def _answer_with(self, chosen: str, options: list[re.Match[str]], view: ScreenView) -> Answer:
        note = self._note.text.strip() if self._note and self._note.sure else ""
        note = note if note and view.shows(note) else ""
        if note and (
            self._settings.write_in.search(chosen) or squashed(note).startswith(squashed(chosen)[:24])
        ):
            # The user wrote text instead of choosing. If the dialog offered a yes, that counts as a no.
            others = (option["text"] for option in options if option["text"] != chosen)
            return Answer(False if any(map(_meaning, others)) else None, note)
        approved, label = _meaning(chosen), chosen.partition("  ")[0].strip(" │┃")
        return Answer(approved, note or (label if approved is None else None) or None)


class UnseenDialog:
    """Keys at a silent agent that shows no input box, which may answer a dialog that no rule knows."""

    def __init__(self) -> None:
        self.answered: float | None = None
        self._keys: list[str] = []
        self._rows: set[str] = set()

    def press(self, t: float, key: KeyPress, typed: str, box_seen: bool, view: ScreenView) -> bool:
        """Says whether the key may be an answer. `typed` is the text that the keys before it made."""
        self._keys = [*self._keys[:_MAX_TYPED], key.name]
        # It may be a prompt recalled from the agent's history.
        recalled = self._keys[0] == "up" and not box_seen
        word = typed if key.name == "enter" else typed + key.text
        answers = bool(_SHORT_ANSWER.fullmatch(word)) and key.name in ("enter", "text")
        answers = (answers or (key.name == "enter" and not word)) and not recalled
        self.answered, self._rows = t if answers else None, set(view.screen.split("\n"))
        return answers

    def has_closed(self, view: ScreenView) -> bool:
        """Whether the screen has changed by more than the echo of a key."""
        echo = 2 if self._keys[-1:] == ["text"] else 1
        return self.answered is not None and len(self._rows ^ set(view.screen.split("\n"))) > echo


def _options(view: ScreenView) -> list[re.Match[str]]:
    """The last numbered list on the screen, or else the rows that are in line with the last marked one."""
    if found := list(_OPTION.finditer(view.screen)):
        return found[max((at for at, option in enumerate(found) if option["number"] == "1"), default=0) :]
    rows = map(_UNNUMBERED.match, view.screen.split("\n"))
    runs = (list(filter(None, run)) for _, run in groupby(rows, lambda row: row and row.start("text")))
    return next((run for run in reversed(list(runs)) if len(run) > 1 and _selected(run) is not None), [])


def _selected(options: list[re.Match[str]]) -> int | None:
    return next((at for at, option in enumerate(options) if option["mark"]), None)


def _meaning(choice: str) -> bool | None:
    return True if _YES.match(choice.strip()) else False if _NO.match(choice.strip()) else None
