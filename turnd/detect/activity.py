"""Signs of work that need no profile: new text on the screen, changing files and child processes.

A repaint, the echo of the user's keys and a clock that also ticks while the agent is idle are no signs.
"""

import re
from collections import Counter, deque
from operator import ne

from turnd.detect.clock import NEVER
from turnd.detect.view import View, without_numbers

FLICKER_SECONDS = 0.3  # What lasts less is no work: titles spin once at start-up.
HUSH_SECONDS = 1.2  # Agents that animate their work do so at least once a second.

_ECHO_SECONDS = 0.3
_REDRAW_SECONDS = 1.0
_MAX_CLOCKS = 64
_SHIFTED_ROWS = 4  # More than an interface has timers.
_STEADY_CHANGES, _STEADY_SECONDS = 4, 3.5


class Activity:
    def __init__(self) -> None:
        self.output = NEVER  # When any bytes last came.
        self.changed = NEVER  # When the screen last showed anything new,
        self.wrote = NEVER  # new words,
        self.surged = NEVER  # or more than a passing notice would.
        self.files = NEVER
        self.children_busy = False
        self._child_ended = NEVER
        self._user_until = self._redrawn_until = NEVER
        self._view = View()
        self._animated: set[str] = set()
        self._moved = NEVER
        self._changes: deque[float] = deque(maxlen=_STEADY_CHANGES)
        self._clocks: deque[str] = deque(maxlen=_MAX_CLOCKS)

    @property
    def latest(self) -> float:
        return max(self.changed, self.files, self._child_ended)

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
        self._changes.clear()

    def is_animating(self, t: float) -> bool:
        """Whether a row that has just changed in place, such as a spinner's, is still there."""
        return t - self._moved < HUSH_SECONDS and not self._animated.isdisjoint(
            map(_letters, _rows(self._view))
        )

    def see(self, t: float, view: View, above_box: str, idle: bool) -> None:
        """`above_box` is the part of the screen that the user's keys are known not to write in."""
        before, self._view = self._view, view
        if view == before or t <= self._redrawn_until:
            return
        old = _rows(before)
        fresh = [row for row in _rows(view) - old if row in old or row not in before.screen]
        if t <= self._user_until:
            # While the user types, only what was under way already can be told from the echo.
            if idle or t - self.changed > HUSH_SECONDS:
                return
            fresh = [row for row in fresh if _letters(row) in self._animated or row in above_box]
            if not fresh:
                return
        if idle:
            ticking = {without_numbers(row) for row in fresh if row not in old} & set(
                map(without_numbers, old)
            )
            self._clocks.extend(sorted(ticking.difference(self._clocks)))
        fresh = [row for row in fresh if without_numbers(row) not in self._clocks]
        scrolled = view.scrolled != before.scrolled
        if not fresh and (idle or not scrolled):
            return
        self.changed = t
        self._changes.append(t)
        words, old_words = set(map(_letters, fresh)) - {""}, set(map(_letters, old))
        if moving := {_letters(row) for row in fresh if row not in old} & words & old_words:
            self._animated, self._moved = moving, t
        shifted = sum(map(ne, view.screen.split("\n"), before.screen.split("\n"))) >= _SHIFTED_ROWS
        if words - old_words or (words and shifted):
            self.wrote = t
        steady = len(self._changes) == _STEADY_CHANGES and t - self._changes[0] <= _STEADY_SECONDS
        if steady or scrolled or len(fresh) > 1 or view.cursor.count("\n") > before.cursor.count("\n"):
            self.surged = t


def _rows(view: View) -> Counter[str]:
    return Counter(filter(None, map(str.strip, view.screen.split("\n"))))


def _letters(row: str) -> str:
    return re.sub(r"[\W\d]+", "", row)
