"""The text of a submitted prompt: what the keys typed, checked against the input box on the screen.

The keys know a text exactly, but not what history or completion did to it. The screen knows that, but wraps,
scrolls and folds. Where neither can be believed, the prompt is unknown. Text that the agent never showed is
never reported. That keeps passwords out, even at a prompt that no pattern knows.
"""

import re
from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from turnd.agents.profile import InputSettings
from turnd.terminal.keys import KeyPress
from turnd.turns.clock import NEVER
from turnd.turns.draft import Draft
from turnd.turns.view import ScreenView, last_match, squashed, without_numbers

_HISTORY = 50


class PromptKind(Enum):
    PROMPT = auto()
    ARGUMENT = auto()  # Given on the command line.
    DOUBTFUL = auto()  # Perhaps a prompt, perhaps a choice in a menu.
    COMMAND = auto()  # A turn only if it sets the agent to changing files.
    OWN_COMMAND = auto()  # The user's own doing, such as a shell command: never a turn.


@dataclass
class PendingPrompt:
    time: float
    kind: PromptKind
    typed: str | None = None
    shown: bool = False  # The agent has shown the text, so it is no secret.
    runs_on: bool = False  # Text followed its Enter faster than anyone types.

    @property
    def text(self) -> str | None:
        return self.typed if self.shown else None

    def is_start_of(self, text: str) -> bool:
        """Whether `text` continues this one, as when Enter only completed a file's name after `@`."""
        start = squashed(self.typed or "")[:24]
        return bool(start) and squashed(text).startswith(start.partition("@")[0] or "@")

    def joined(self, later: "PendingPrompt") -> "PendingPrompt":
        """Both as one text, for lines of one paste."""
        if not (self.typed and later.typed) or squashed(later.typed).startswith(squashed(self.typed)):
            return later  # If `later` starts with our text, the input box kept the earlier lines.
        return PendingPrompt(
            later.time, self.kind, f"{self.typed}\n{later.typed}", self.shown and later.shown
        )

    def look_for(self, view: ScreenView) -> None:
        if self.typed and not self.shown:
            # A few characters may be anywhere by chance, so they must stand as a word.
            word = rf"(?<!\w){re.escape(self.typed)}(?!\w)"
            self.shown = (
                view.shows(self.typed) if len(self.typed) > 12 else bool(re.search(word, view.screen))
            )


class Composer:
    def __init__(self, settings: InputSettings) -> None:
        self.draft = Draft()
        self.box: str | None = None  # The text in the input box, or None if there is none on the screen.
        self.box_seen = False
        self.above_box = ""
        self.hidden = False  # The terminal is in the mode in which passwords are read.
        self._settings = settings
        self._view = ScreenView()
        self._line_prompt = ""
        self._secret = False
        self._echoed = False
        self._stale = False  # A key has been pressed that the screen does not show yet.
        self._held_text, self._emptied = "", NEVER
        self._history: deque[str] = deque(maxlen=_HISTORY)

    def see(self, t: float, view: ScreenView) -> None:
        self._stale &= view == self._view
        line = self._last_line() or ""
        sent = self._line_sent(line, view)
        self._view, before = view, self.box
        region = view.cursor if self._settings.box_in == "cursor" else view.screen
        match = last_match(self._settings.box, region)
        self.box = self._box_text(match) if match else None
        self.box_seen |= match is not None
        self.above_box = region[: match.start()] if match else region
        if sent and not self.box:
            self._held_text, self._emptied = sent, t
            self._line_prompt = self._line_prompt or without_numbers(line.removesuffix(before or "").strip())
        elif before and not self.box:
            self._held_text, self._emptied = before, t
        tail = squashed(self.draft.text[-8:])
        self._echoed |= len(tail) > 3 and tail in squashed(view.cursor.rpartition("\n")[2])

    def _line_sent(self, line: str, view: ScreenView) -> str | None:
        """The text on a line program's prompt line, if the cursor has left it, however fast it was typed."""
        if self.box is None or self._settings.box_in != "cursor" or not line:
            return None
        row = self._view.cursor.count("\n") - (view.scrolled - self._view.scrolled)
        left = view.cursor.split("\n")[:-1]
        if not (0 <= row < len(left) and left[row].strip().startswith(line)):
            return None
        match = last_match(self._settings.box, left[row])
        return self._box_text(match) if match else None

    def _box_text(self, match: re.Match[str]) -> str:
        width = len(match.groupdict().get("width") or "") or None
        rows = (self._settings.margin.sub("", row[:width]) for row in (match["text"] or "").split("\n"))
        text = "\n".join(rows).replace("\u200b", "").strip()
        typed = squashed(self.draft.text)
        is_placeholder = self._settings.placeholder.match(text) and not (
            typed and typed[:24] == squashed(text)[:24]
        )
        return "" if is_placeholder else text

    def press(self, key: KeyPress) -> None:
        if self.hidden or (not self.draft.text and self._settings.secret.search(self._view.cursor)):
            self._secret = True
        if key.name == "ctrl+c":
            self._secret = False
        if not self._secret:
            self._stale = True
            self.draft.press(KeyPress("text", "\n") if key.name in self._settings.newline_keys else key)

    def clear(self) -> None:
        self.draft, self._secret, self._echoed, self._emptied = Draft(), False, False, NEVER

    def continues(self) -> bool:
        """Treats Enter as a line break, if the agent would, and says whether it did."""
        if not self._settings.continuation.search(self.draft.text):
            return False
        if self.draft.text.endswith("\\"):
            self.draft.press(KeyPress("backspace"))
        self.draft.insert("\n")
        return True

    def submit(self, t: float) -> PendingPrompt | None:
        """None for a password."""
        if self._secret or self.hidden:
            self.clear()
            return None
        text = self._resolve()
        if text and self._may_be_secret(text):
            text = None
        in_box = bool(self.box and text and (self._agrees(text) or self._settings.pasted.search(self.box)))
        submission = PendingPrompt(t, self._kind(text), text or None, self._echoed or in_box)
        if text and submission.shown:
            self._history.append(text)
        self._note_line_prompt(text or "")
        self.clear()
        return submission

    @property
    def is_away(self) -> bool:
        """Whether this is a line program that has not shown its prompt since it was last given a line."""
        return bool(self._line_prompt) and self._last_line() is not None and not self.is_back

    @property
    def is_back(self) -> bool:
        """Whether this is a line program that shows its prompt."""
        line = self._last_line()
        if not self._line_prompt or line is None:
            return False
        return self.box is not None or without_numbers(line).startswith(self._line_prompt)

    @property
    def rests_on_a_line(self) -> bool:
        """Whether the cursor is behind the screen's last text, as at a prompt of any shape."""
        return bool(self._last_line())

    def _note_line_prompt(self, text: str) -> None:
        line = self._last_line() or ""
        before = line.removesuffix(text) if line.endswith(text) or self._stale else ""
        self._line_prompt = without_numbers(before.strip()) or self._line_prompt

    def _last_line(self) -> str | None:
        """The cursor's line, if nothing is drawn below it."""
        below = len(squashed(self._view.screen)) > len(squashed(self._view.cursor))
        return None if below else self._view.cursor.rpartition("\n")[2].strip()

    def vanished(self, since: float) -> PendingPrompt | None:
        """Text that has just left the box by no key that is known to submit."""
        if self._emptied < since or self.box or self._settings.continuation.search(self.draft.text):
            return None
        text = self._restored(self._held_text)
        kind, emptied = self._kind(text), self._emptied
        self.clear()
        return PendingPrompt(
            emptied, PromptKind.DOUBTFUL if kind is PromptKind.PROMPT else kind, text, shown=True
        )

    def announced(self, t: float) -> PendingPrompt | None:
        """The prompt that the agent shows itself to be starting on, as after a choice in a menu."""
        match = last_match(self._settings.sent, self.above_box)
        text = match and self._restored(match.groupdict().get("text") or "")
        if not text or self._kind(text) is not PromptKind.PROMPT:
            return None
        self.clear()
        return PendingPrompt(t, PromptKind.PROMPT, text, shown=True)

    def still_holds(self, submission: PendingPrompt) -> bool:
        return submission.is_start_of(self.box or "")

    @property
    def has_plain_text(self) -> bool:
        """Whether the box holds text in which no command or file's name is being completed."""
        return bool(self.box) and not re.search(r"\A/\S*\Z|@\S*\Z", self.draft.text)

    def _may_be_secret(self, text: str) -> bool:
        """A form may ask for a key rows above the field, and show it as it is typed."""
        in_known_box = self.box is not None and self._settings.box_in == "screen"
        is_one_word = re.fullmatch(r"[^\s/]\S{7,}", text)
        return bool(is_one_word and not in_known_box and self._settings.secret_form.search(self._view.screen))

    def _kind(self, text: str | None) -> PromptKind:
        typed = self.draft.text.strip() if self.draft.sure else ""
        if any(self._settings.own_commands.search(one) for one in (text or "", typed)):
            return PromptKind.OWN_COMMAND
        if text is None:
            return PromptKind.DOUBTFUL
        if not text or self._settings.commands.search(text):
            return PromptKind.COMMAND
        in_menu = self.box is None and self.box_seen and self._settings.box_in == "screen"
        return PromptKind.DOUBTFUL if in_menu else PromptKind.PROMPT

    def _resolve(self) -> str | None:
        typed = self.draft.text.strip()
        if not self.draft.sure:
            if self._stale or self.box is None:
                return None
            return typed if squashed(typed) == squashed(self.box) else self._restored(self.box)
        if not typed and self._settings.box_in == "cursor":
            return ""  # A line editor keeps nothing from before, so text at the cursor is the agent's.
        if not self.box or self._stale or self._agrees(typed):
            return typed
        return self._restored(self.box)

    def _agrees(self, text: str) -> bool:
        """Whether the box shows `text`, or as much of it as has been drawn or fits."""
        whole = squashed(text)
        parts = [squashed(part) for part in self._settings.pasted.split(self.box or "")]
        # On a line of its own, what follows the text is a suggestion or a hint.
        hinted = self._settings.box_in == "cursor" and parts[0].startswith(whole)
        return bool(whole) and (hinted or all(part in whole for part in parts))

    def _restored(self, shown: str) -> str:
        """The text that the box stands for, with its pastes and line ends where these are known."""
        for earlier in reversed(self._history):
            if squashed(earlier) == squashed(shown):
                return earlier
        text = " ".join(shown.split())
        pastes = [paste for paste in self.draft.pastes if squashed(paste) not in squashed(shown)]
        if len(pastes) == len(self._settings.pasted.findall(text)):
            text = self._settings.pasted.sub(lambda _: pastes.pop(0), text)
        return text
