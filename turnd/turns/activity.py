"""Signs of work that need no profile: new text on the screen, changing files and child processes.

These do not count: a repaint, the echo of the user's keys, and rows that also change while the agent is idle.
"""

import re
from collections import Counter, deque
from operator import ne

from turnd.turns.clock import NEVER
from turnd.turns.view import ScreenView, without_numbers

FLICKER_SECONDS = 0.3  # Anything shorter is not work: titles spin once at start-up.
QUIET_SECONDS = 1.2  # Agents that animate their work do so at least once a second.

_ECHO_SECONDS = 0.3
_REDRAW_SECONDS = 1.0
_MAX_AMBIENT_ROWS = 64
_BLANKS = " \xa0▌▏█"  # With cursors that an agent paints, and may blink.
_SHIFTED_ROWS = 4  # More than an interface has timers.
_STEADY_CHANGES, _STEADY_SECONDS = 4, 3.5


class ActivityMonitor:
    def __init__(self) -> None:
        self.output = NEVER  # When any bytes last came.
        self.changed = NEVER  # When the screen last showed anything new.
        self.wrote = NEVER  # When it last showed new words.
        self.surged = NEVER  # When it last showed more than a passing notice would.
        self.stirred = NEVER  # When the latest run of output began, not counting the first screen.
        self.files = NEVER
        self.children_busy = False
        self._child_ended = NEVER
        self._user_until = self._redrawn_until = NEVER
        self._view = ScreenView()
        self._animated: set[str] = set()
        self._moved = NEVER
        self._changes: deque[float] = deque(maxlen=_STEADY_CHANGES)
        self._ambient: deque[str] = deque(maxlen=_MAX_AMBIENT_ROWS)
        self._seen_idle: deque[str] = deque(maxlen=_MAX_AMBIENT_ROWS)

    @property
    def latest(self) -> float:
        return max(self.changed, self.files, self._child_ended)

    def edits_and_writes(self, since: float) -> bool:
        """Whether files have changed since `since`, at about the same time as a surge of output."""
        return min(self.files, self.surged) >= since and abs(self.files - self.surged) < QUIET_SECONDS

    def key(self, t: float) -> None:
        self._user_until = max(self._user_until, t + _ECHO_SECONDS)

    def submit(self) -> None:
        """What follows is the agent's response, however soon it comes."""
        self._user_until = self._redrawn_until = NEVER

    def resize(self, t: float) -> None:
        self._redrawn_until = t + _REDRAW_SECONDS

    def children(self, t: float, busy: bool) -> None:
        if self.children_busy and not busy:
            self._child_ended = t
        self.children_busy = busy

    def rest(self) -> None:
        """A turn has ended, and what it wrote does not count towards the next surge."""
        self.stirred = NEVER
        self._changes.clear()
        self._seen_idle.clear()

    def is_animating(self, t: float) -> bool:
        """Whether a row that has just changed in place, such as a spinner's, is still there."""
        return t - self._moved < QUIET_SECONDS and not self._animated.isdisjoint(
            map(_letters, _rows(self._view))
        )

    def see(self, t: float, view: ScreenView, above_box: str, idle: bool) -> None:
        """`above_box` is the part of the screen that the user's keys are known not to write in."""
        before, self._view = self._view, view
        if view == before or t <= self._redrawn_until:
            return
        old = _rows(before)
        fresh = [row for row in _rows(view) - old if row in old or row not in before.screen]
        if t <= self._user_until:
            # While the user types, only output that was already under way can be told from the echo.
            if idle or t - self.changed > QUIET_SECONDS:
                return
            fresh = [row for row in fresh if _letters(row) in self._animated or row in above_box]
            if not fresh:
                return
        if idle:
            self._learn_ambient(fresh, old)
        fresh = [row for row in fresh if without_numbers(row) not in self._ambient]
        scrolled = view.scrolled != before.scrolled
        if not fresh and (idle or not scrolled):
            return
        if before.screen and (t - self.changed > QUIET_SECONDS or self.stirred == NEVER):
            self.stirred = t
        self.changed = t
        self._changes.append(t)
        words, old_words = set(map(_letters, fresh)) - {""}, set(map(_letters, old))
        replaced = set() if scrolled else set(map(_letters, old - _rows(view)))
        if moving := {_letters(row) for row in fresh if row not in old} & words & replaced:
            self._animated, self._moved = moving, t
        shifted = sum(map(ne, view.screen.split("\n"), before.screen.split("\n"))) >= _SHIFTED_ROWS
        if words - old_words or (words and shifted):
            self.wrote = t
        steady = len(self._changes) == _STEADY_CHANGES and t - self._changes[0] <= _STEADY_SECONDS
        if steady or scrolled or len(fresh) > 1 or view.cursor.count("\n") > before.cursor.count("\n"):
            self.surged = t

    def _learn_ambient(self, fresh: list[str], old: Counter[str]) -> None:
        """Notes rows that change on an idle screen: those with a clock, and those that come and go."""
        new = [row for row in fresh if row not in old and without_numbers(row) not in self._ambient]
        clocks = set(map(without_numbers, new)) & set(map(without_numbers, old))
        blinking = {without_numbers(row) for row in new if row in self._seen_idle}
        self._ambient.extend(sorted(clocks | blinking))
        if len(new) == 1:
            self._seen_idle.extend(new)


def _rows(view: ScreenView) -> Counter[str]:
    return Counter(filter(None, (row.strip(_BLANKS) for row in view.screen.split("\n"))))


def _letters(row: str) -> str:
    return re.sub(r"[\W\d]+", "", row)
