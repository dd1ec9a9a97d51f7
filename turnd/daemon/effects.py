"""Applies the effects of a session's steps to one workspace: to its store, and to who gets the credit."""

import math
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from turnd.agents.events import FileEdit, ToolCall, ToolEnded, ToolStarted
from turnd.daemon.capturer import Capturer
from turnd.daemon.trail import Trail
from turnd.model import Approval, Credit, Dialog, Evidence, Outcome, Subagent, Turn, author_of
from turnd.recording.timeline import ActivitySpan
from turnd.recording.tool_edits import EditCall
from turnd.store.reach import Reach
from turnd.store.store import Store
from turnd.turns.records import CallRecord, DialogRecord, SpanRecord, SubagentRecord, TurnRecord
from turnd.turns.step import Effect

_MOST_NUMBERS = 512  # No fewer than the events that a session's step remembers.
_LONGEST_DIALOG = 500
_LONGEST_REPLY = 2000


def unix_of(moment: float) -> float:
    return time.time() - (time.monotonic() - moment)


def monotonic_of(unix_time: float) -> float:
    return time.monotonic() - max(0.0, time.time() - unix_time)


class EffectWriter:
    def __init__(
        self, session: int, store: Store, capturer: Capturer, keeps_prompts: Callable[[], bool]
    ) -> None:
        self.numbers: dict[str | None, int | None] = {}  # Turn numbers by turn id. None for a removed turn.
        self.trail = Trail()
        self._session = session
        self._store = store
        self._capturer = capturer
        self._writer = capturer.change_writer
        self._keeps_prompts = keeps_prompts
        self._subagents = {one.key: one for one in store.sessions.subagents(session)}
        self._edit_calls: dict[str, EditCall] = {}

    def write(self, effects: Sequence[Effect], tool: ToolStarted | ToolEnded | None = None) -> None:
        """`tool` is the hook event behind the effects. It has the edits' texts, which `step` is not given."""
        self.trail.add(effects)
        since = self._save(effects)
        if since < math.inf:
            self._capturer.reconsider(since)
        for _, new, _ in effects:
            if isinstance(new, CallRecord) and new.edits:
                self._follow_edit(new, tool if tool and tool.call.key == new.key else None)
        for _, new, _ in effects:
            if isinstance(new, TurnRecord) and not new.is_open:
                self._close_turn(new)
        if len(self.numbers) > 2 * _MOST_NUMBERS:
            self.numbers = dict(list(self.numbers.items())[-_MOST_NUMBERS:])

    def move_turn(self, old: int, new: int | None) -> None:
        self.numbers |= {name: new for name, number in self.numbers.items() if number == old}
        self._subagents |= {
            k: one._replace(turn=new) for k, one in self._subagents.items() if one.turn == old
        }

    def _save(self, effects: Sequence[Effect]) -> float:
        """Returns the time from which credits may differ."""
        numbers, since = dict(self.numbers), math.inf
        for effect in effects:
            match effect:
                case (TurnRecord() | None as old, TurnRecord() as turn, _):
                    self._save_turn(old, turn, old and numbers.get(old.id))
                case (TurnRecord() as gone, None, into):
                    self._merge_turn(numbers.get(gone.id), self.numbers.get(into))
                case (_, SubagentRecord() as subagent, _):
                    self._save_subagent(subagent)
                case (SpanRecord() | None as was, SpanRecord() as span, _):
                    since = min(since, self._put_span(was, span))
                case (SpanRecord() as span, None, _):
                    self._writer.timeline.remove((self._session, span.id))
                    since = min(since, span.start)
        return since

    # Turns.

    def _save_turn(self, old: TurnRecord | None, new: TurnRecord, number: int | None) -> None:
        """Writes only what has changed, since the user may have merged the turn with others."""
        if old is None:
            row = Turn(0, self._session, new.kind, None, Outcome.OPEN, unix_of(new.started), self._position)
            old = TurnRecord(new.id, new.kind, None, new.started)
        elif found := number and self._store.turns.find(number):
            row = found
        else:
            self.numbers[new.id] = None
            return
        if new.prompt != old.prompt and self._keeps_prompts():
            row = row._replace(
                prompt=(row.prompt or "").removesuffix(old.prompt or "") + (new.prompt or "") or None
            )
        if new.started != old.started:
            row = row._replace(started=row.started + new.started - old.started)
        if (new.outcome, new.ended) != (old.outcome, old.ended):
            ended = None if new.ended is None else max(row.started, unix_of(new.ended))
            row = row._replace(outcome=new.outcome, ended=ended, end=None if new.is_open else row.end)
        if new.dialogs != old.dialogs:
            earlier = row.dialogs[: max(0, len(row.dialogs) - len(old.dialogs))]
            row = row._replace(dialogs=(*earlier, *map(self._dialog, new.dialogs)))
        self.numbers[new.id] = self._store.turns.save(row).number

    def _close_turn(self, turn: TurnRecord) -> None:
        """Comes last, when the turn has all the changes that it is known to have."""
        number = self.numbers.get(turn.id)
        if row := number and self._store.turns.find(number):
            elsewhere = Reach(self._store).counterparts(row.number)
            if turn.needs_changes and not (elsewhere or self._store.ledger.of_turn(row.number)):
                self._merge_turn(row.number, None)
            elif row.end is None:
                self._store.turns.save(row._replace(end=self._position))
                self._capturer.note_branch(row.number)
                self._store.turns.ask_for_audit(row.number)

    def _merge_turn(self, number: int | None, into: int | None) -> None:
        if number and number != into:
            changes = self._store.ledger.of_turn(number)
            for change in changes:
                self._store.ledger.recredit([change.id], change.credit._replace(turn=into))
            self._capturer.stretch_turns(c._replace(credit=c.credit._replace(turn=into)) for c in changes)
            if into:
                self._store.conversations.merge(number, into)
                Reach(self._store).merge(number, into)
            self._store.turns.delete(number)
            self._writer.move_turn(number, into)
            self.move_turn(number, into)

    def _dialog(self, dialog: DialogRecord) -> Dialog:
        text = dialog.text[:_LONGEST_DIALOG]
        if dialog.reply and self._keeps_prompts():
            text = f"{text} → {dialog.reply[:_LONGEST_REPLY]}"
        return Dialog(
            text, unix_of(dialog.shown), dialog.answered and unix_of(dialog.answered), dialog.approved
        )

    @property
    def _position(self) -> int:
        return self._store.ledger.position()

    # Evidence.

    def _save_subagent(self, record: SubagentRecord) -> Subagent:
        known = self._subagents.get(record.key)
        row = known or Subagent(self._session, len(self._subagents) + 1, record.key, None)
        turn = self.numbers.get(record.turn)
        row = row._replace(turn=turn, task=record.task or row.task, type=record.type or row.type)
        if row != known:
            self._subagents[row.key] = row
            self._store.sessions.save_subagent(row)
        return row

    def _author(self, agent: str | None) -> str:
        return author_of(self._session) if agent is None else self._subagents[agent].author

    def _put_span(self, old: SpanRecord | None, new: SpanRecord) -> float:
        """Returns the time from which credits may differ."""
        name, activity, agent, turn = new[:4]
        span = ActivitySpan(activity, self._author(agent), self.numbers.get(turn), *new[4:])
        self._writer.timeline.put((self._session, name), span)
        if old is None:
            return new.start
        return min(old.end, new.end) if old._replace(end=new.end) == new else min(old.start, new.start)

    def _follow_edit(self, record: CallRecord, tool: ToolStarted | ToolEnded | None) -> None:
        author, turn = self._author(record.agent), self.numbers.get(record.turn)
        credit = Credit(author, Evidence.TOOL, turn, approval=record.approval, tool=record.tool)
        call = known = self._edit_calls.get(record.id)
        if call is None:
            if tool is None:
                return
            call = self._edit_calls[record.id] = EditCall(credit, {}, record.started)
            self._writer.edit_calls.append(call)
        call.credit, call.asked = credit, record.approval is Approval.DECIDED
        if tool:
            call.edits |= self.edits_of(tool.call)
        if isinstance(tool, ToolEnded):
            call.succeeded = not tool.failed
            self._capturer.capture_edit(call, heard_start=known is not None)
        if record.ended is not None:
            self._capturer.stretch_turns(self._writer.finish(self._edit_calls.pop(record.id)))

    def edits_of(self, tool: ToolCall) -> dict[str, list[FileEdit]]:
        """The tool's edits inside the workspace, by the path that a write through any symlink reaches."""
        edits: dict[str, list[FileEdit]] = {}
        root = self._store.root if tool.edits else Path()
        for edit in tool.edits:
            if "\0" not in edit.path:
                place = Path(os.path.realpath(edit.path))
                if place != root and place.is_relative_to(root):
                    edits.setdefault(place.relative_to(root).as_posix(), []).append(edit)
        return edits
