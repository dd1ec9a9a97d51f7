"""A session's tool calls that have begun and not ended, as evidence for crediting changes."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path

from turnd.agents.events import FileEdit, ToolCall, ToolEnded, ToolKind
from turnd.daemon.capturer import Capturer
from turnd.model import Approval, Credit, Evidence
from turnd.recording.timeline import Activity, ActivitySpan
from turnd.recording.tool_edits import EditCall

# A tool's last hook comes this long after its work, at most: the agent has to start the hook client.
_HOOK_LAG = 0.5
_MOST_CALLS = 200
# Few agents tell when a background command ends, and a server never does.
_LINGER_SECONDS = 600


@dataclass
class _Call:
    credit: Credit
    started: float
    edit: EditCall | None = None
    span: ActivitySpan | None = None
    asked_at: float | None = None  # While its dialog is not known to be answered.


class Calls:
    def __init__(self, capturer: Capturer, root: Path) -> None:
        self._capturer = capturer
        self._change_writer = capturer.change_writer
        self._root = root
        self._running: dict[str, _Call] = {}
        self._background: dict[str, ActivitySpan] = {}  # By the key of the call that started each.

    @property
    def in_dialog(self) -> bool:
        return any(call.asked_at is not None for call in self._running.values())

    def is_running(self, author: str | None = None, shell: bool = False) -> bool:
        return any(
            call.asked_at is None and author in (None, call.credit.author) and not (shell and call.edit)
            for call in self._running.values()
        )

    def was_asked(self, key: str) -> bool:
        return key in self._running and self._running[key].asked_at is not None

    def start(self, tool: ToolCall, author: str, turn: int | None) -> None:
        self._capturer.capture(self._edits(tool))
        self._end(tool.key)
        if len(self._running) >= _MOST_CALLS:
            self._end(next(iter(self._running)))
        call = self._begin(tool, author, turn, Approval.AUTO, self._capturer.moment)
        if call.edit is None:
            call.span = self._span(call, Activity.SHELL, call.started)

    def move_on(self, author: str) -> None:
        """`author` does something else, so its commands either run in parallel or were refused unheard.

        Until one reports back, it is only a candidate for what has changed in its time.
        """
        spans = [call.span for call in self._running.values() if call.span and call.credit.author == author]
        self._reclassify(spans, Activity.POSSIBLE)

    def ask(self, key: str | None) -> None:
        """A dialog holds a call up: the one named, or else the newest."""
        call = self._running.get(key) if key else next(reversed(self._running.values()), None)
        if call is None or call.credit.approval is Approval.DECIDED:
            return
        self._capturer.capture()
        call.asked_at = call.started
        call.credit = call.credit._replace(approval=Approval.DECIDED)
        if call.edit:
            call.edit.asked, call.edit.credit = True, call.credit
        elif call.span:  # It has not run yet, so what changed since its first hook is not its work.
            self._change_writer.timeline.close(call.span, call.started)
            self._capturer.reconsider(call.started)
            call.span = None

    def answer(self, key: str | None, approved: bool | None, when: float) -> None:
        """The dialog of the call named, or else the oldest, was answered at the monotonic time `when`."""
        waiting = [name for name, call in self._running.items() if call.asked_at is not None]
        key = key if key in waiting else next(iter(waiting), None) if key is None else None
        if key is None or approved is None:  # The call's last hook will tell.
            return
        call = self._running[key]
        call.asked_at = None
        if not approved:
            self._end(key)
        elif call.edit is None:
            call.span = self._span(call, Activity.SHELL, when)
            self._capturer.reconsider(when)

    def finish(self, event: ToolEnded, author: str, turn: int | None) -> None:
        tool, now = event.call, time.monotonic()
        ran_from = now - (event.seconds or 0) - _HOOK_LAG
        call = self._running.get(tool.key)
        if call is None:
            # A boundary has closed it, or its first hook was missed. Only an edit can still prove itself.
            call = self._begin(tool, author, turn, Approval.UNKNOWN, ran_from)
        elif call.edit is None and call.asked_at is not None:
            # Nothing told when it was allowed. Unless its duration is known, it may have run all along.
            if event.seconds is None:
                self._change_writer.timeline.close(
                    self._span(call, Activity.POSSIBLE, call.asked_at), ran_from
                )
            call.span = self._span(call, Activity.SHELL, max(ran_from, call.asked_at))
            self._capturer.reconsider(call.asked_at)
        elif call.span:
            self._reclassify([call.span], Activity.SHELL)
        if call.edit:
            call.edit.edits |= self._edits(tool)
            call.edit.succeeded = not event.failed
        self._capturer.capture(call.edit.edits if call.edit else ())
        self._end(tool.key)
        if tool.background and not event.failed:
            self.end_background(tool.key)
            self._background[tool.key] = self._span(call, Activity.POSSIBLE, self._capturer.moment)

    def end_background(self, key: str) -> None:
        if span := self._background.pop(key, None):
            self._change_writer.timeline.close(span, min(span.end, self._capturer.moment))

    def end_all(self, author: str | None = None) -> None:
        """Closes the calls that never reported back: one author's, or at the session's end everyone's."""
        for key in [key for key, call in self._running.items() if author in (None, call.credit.author)]:
            self._end(key)
        now = self._capturer.moment
        for key, span in list(self._background.items()):
            if author is None or span.end < now:
                self.end_background(key)
            elif span.author == author and span.activity is Activity.POSSIBLE:
                self.end_background(key)
                rest = replace(span, activity=Activity.LINGERING, start=now, end=now + _LINGER_SECONDS)
                self._background[key] = self._change_writer.timeline.open(rest)

    def _begin(self, tool: ToolCall, author: str, turn: int | None, approval: Approval, now: float) -> _Call:
        call = _Call(Credit(author, Evidence.TOOL, turn, approval=approval, tool=tool.name), now)
        if tool.kind is ToolKind.EDIT:
            call.edit = EditCall(call.credit, self._edits(tool), now)
            self._change_writer.edit_calls.append(call.edit)
        self._running[tool.key] = call
        return call

    def _end(self, key: str) -> None:
        if call := self._running.pop(key, None):
            self._change_writer.timeline.close(call.span, self._capturer.moment)
            if call.edit:
                self._capturer.stretch_turns(self._change_writer.finish(call.edit))

    def _reclassify(self, spans: list[ActivitySpan], activity: Activity) -> None:
        if altered := [span for span in spans if span.activity is not activity]:
            for span in altered:
                span.activity = activity
            self._capturer.reconsider(min(span.start for span in altered))

    def _span(self, call: _Call, activity: Activity, start: float) -> ActivitySpan:
        author, _, turn, _, approval, tool, *_ = call.credit
        assert author
        return self._change_writer.timeline.open(
            ActivitySpan(activity, author, turn, start, approval=approval, tool=tool)
        )

    def _edits(self, tool: ToolCall) -> dict[str, list[FileEdit]]:
        """The tool's edits inside the workspace, by the path that a write through any symlink reaches."""
        edits: dict[str, list[FileEdit]] = {}
        for edit in tool.edits:
            if "\0" not in edit.path:
                place = Path(os.path.realpath(edit.path))
                if place != self._root and place.is_relative_to(self._root):
                    edits.setdefault(place.relative_to(self._root).as_posix(), []).append(edit)
        return edits
