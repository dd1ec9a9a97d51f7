"""Writes what was seen on disk into the ledger, each change with its author.

The first evidence that fits decides: the reflog, an edit tool's hook, then the time of the change. Evidence
may arrive after the change, so recent credits that rest on time alone stay open to correction.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from turnd.errors import DamagedStore
from turnd.model import ABSENT, NOBODY, Change, Credit, Evidence, Kind, Skip, Version, not_captured
from turnd.recording.checkouts import FileMove, split_at_moves
from turnd.recording.observer import ObservedFile
from turnd.recording.renames import exact_renames, find_renames, is_backup, is_same_work
from turnd.recording.timeline import Timeline, credit_at, spans_behind
from turnd.recording.tool_edits import EditCall, explain, replay_edits
from turnd.store.blobs import digest_of
from turnd.store.meta import MetaKey
from turnd.store.store import Store
from turnd.textdiff.layout import is_reformatting

_WEAK = (Evidence.NONE, Evidence.AMBIGUOUS, Evidence.TIMING, Evidence.SHELL)
_CORRECTABLE = 5000
_SAVED_TIMES = 100
_FORMATTER_SECONDS = 10
# Allows for a formatter that runs when the turn ends. Any later change may be the user's.
_AFTER_TURN_SECONDS = 1
_REFORMATTED = "reformatted"


class _PendingChange(NamedTuple):
    path: str
    version: Version
    content: bytes | None
    credit: Credit
    when: float


class ChangeWriter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.timeline = Timeline()
        self.edit_calls: list[EditCall] = []
        self._guessed = self._earlier_guesses()  # Change id: when it was made. Oldest first.
        self.timeline.horizon = max(self._guessed.values(), default=self.timeline.horizon)
        self._just_edited: dict[str, tuple[float, Credit]] = {}

    def write(
        self,
        observed_files: Sequence[ObservedFile],
        moves: Mapping[str, list[FileMove]],
        amend: Callable[[Credit, float], Credit],
    ) -> list[Change]:
        """Appends the observed files to the ledger. `amend` may alter each credit before it is stored."""
        self._credit_earlier_moves(moves)
        if not observed_files:
            return []
        spans = self.timeline.since(min(observed.when for observed in observed_files))
        batch = [observed.path for observed in observed_files]
        entries = []
        for observed in observed_files:
            before = self._prepare_chain(observed)
            if Skip.IGNORED in (before.reason, observed.version.reason):
                entries.append([_PendingChange(*observed[:3], NOBODY, observed.when)])
                continue
            by_time = credit_at(spans, observed.when, observed.path, batch)
            steps = self._steps(observed, before, moves.get(observed.path, []), by_time)
            entries.append([step._replace(credit=amend(step.credit, step.when)) for step in steps])
        changes = self._append(entries)
        if len(self._guessed) > 2 * _CORRECTABLE:
            self._guessed = dict(list(self._guessed.items())[-_CORRECTABLE:])
        if any(change.id in self._guessed for change in changes):
            self._save_write_times()
        return changes

    def reconsider(self, since: float) -> list[Change]:
        """Credits the changes after `since` again, from the current timeline.

        Returns those whose credit changed.
        """
        changes = self._correctable(change_id for change_id, when in self._guessed.items() if when > since)
        spans, batch = self.timeline.since(since), [change.path for change in changes]
        altered = []
        for change in changes:
            when = self._guessed[change.id]
            forgotten = spans_behind(change.credit, when) if when <= self.timeline.horizon else []
            credit = credit_at([*forgotten, *spans], when, change.path, batch)
            if credit.evidence is Evidence.NONE and change.credit.evidence is Evidence.NONE:
                continue  # It may belong to a watched burst's turn, which the timeline does not know.
            credit = credit._replace(note=change.credit.note)
            if credit != change.credit:
                altered += self._recredit(change, credit)
        return altered

    def finish(self, call: EditCall) -> list[Change]:
        """Ends a tool call. If it succeeded, it gets the credit for each file that it named and that changed
        while it ran."""
        self.edit_calls.remove(call)
        altered = []
        now = time.monotonic()
        self._just_edited = {p: e for p, e in self._just_edited.items() if now - e[0] < _FORMATTER_SECONDS}
        for path in call.edits if call.succeeded else ():
            self._just_edited[path] = (now, call.credit)
            change = None if path in call.written else self._latest_guess(path)
            if change and self._guessed[change.id] > call.started:
                del self._guessed[change.id]
                altered += self._recredit(change, self._credit_of_whole(change, call))
        return altered

    def left_by(self, call: EditCall, path: str, when: float, unrecorded: bool) -> ObservedFile | None:
        """What a call said that it wrote, for a file that was written again before anyone could look.

        `unrecorded` means that the call's work is certainly not in the ledger yet.
        """
        version, original = self._store.files.version(path), call.edits[path][0].original
        # A replacement must not be made twice, but a whole text is the same whatever it is put over.
        knowable = unrecorded or original is not None or call.edits[path][0].content is not None
        if version.kind not in (Kind.FILE, Kind.ABSENT) or not knowable:
            return None
        try:
            found = self._content(version, None) if original is None else original.encode(errors="replace")
        except DamagedStore:
            return None
        for content, *_ in replay_edits(path, found, [call]):
            mode = version.mode or 0o644
            left = ABSENT if content is None else Version(Kind.FILE, digest_of(content), mode, len(content))
            return ObservedFile(path, left, content, when)
        return None

    def move_turn(self, old: int, new: int | None) -> None:
        self.timeline.move_turn(old, new)
        self._just_edited.clear()
        for call in self.edit_calls:
            if call.credit.turn == old:
                call.credit = call.credit._replace(turn=new)

    def _earlier_guesses(self) -> dict[int, float]:
        """The previous daemon's credits by timing alone, since better evidence for them may arrive only now.

        A change's time is when it was recorded. That is just after the write, unless its credit has a note.
        """
        ledger, offset = self._store.ledger, time.monotonic() - time.time()
        exact = dict(json.loads(self._store.meta(MetaKey.WRITE_TIMES, "[]")))
        return {
            change.id: min(exact.get(change.id, change.time) + offset, time.monotonic())
            for change in ledger.select("id > ?", [ledger.position() - _CORRECTABLE])
            if _rests_on_time_alone(change.credit) and not change.crosses_file_set
            if change.id in exact or not change.credit.note
        }

    def _save_write_times(self) -> None:
        offset, latest = time.time() - time.monotonic(), islice(reversed(self._guessed.items()), _SAVED_TIMES)
        times = [(change_id, round(when + offset, 4)) for change_id, when in latest]
        self._store.set_meta(MetaKey.WRITE_TIMES, json.dumps(times))

    def _credit_of_whole(self, change: Change, call: EditCall) -> Credit:
        """A change in the ledger cannot be split, so its credit is certain only if the call explains all of
        it."""
        try:
            old, new = self._content(change.before, None), self._content(change.after, None)
            steps = explain(change.path, old, new, [call], self._has_seen)
        except (ValueError, DamagedStore):
            steps = []
        sure = steps and all(step.credit == call.credit for step in steps)
        return call.credit if sure else call.credit._replace(evidence=Evidence.TIMING)

    def _has_seen(self, content: bytes) -> bool:
        return digest_of(content) in self._store.blobs

    def _prepare_chain(self, observed: ObservedFile) -> Version:
        """Makes the ledger agree on whether the path lay outside the file set, and returns its version."""
        ledger, path = self._store.ledger, observed.path
        before = self._store.files.version(path)
        if observed.entered and not before.exists:
            before = not_captured(Skip.IGNORED)
            if ledger.latest_of(path):
                ledger.append(path, before, None, NOBODY, time.time())
            else:
                self._store.files.put(path, before)
        elif before.reason is Skip.IGNORED and not observed.entered and observed.version.exists:
            before = ledger.append(path, ABSENT, None, NOBODY, time.time()).after
        return before

    def _steps(
        self, seen: ObservedFile, before: Version, moves: list[FileMove], by_time: Credit
    ) -> list[_PendingChange]:
        path = seen.path
        calls = [call for call in self.edit_calls if path in call.edits]
        whole = _PendingChange(path, seen.version, seen.content, by_time, seen.when)
        if not (moves or calls or path in self._just_edited):
            return [whole]
        try:
            old, new = self._content(before, None), self._content(seen.version, seen.content)
        except (ValueError, DamagedStore):
            return [whole]  # `finish` will still credit the change to a call that names the file.
        steps = split_at_moves(old, new, moves, by_time)
        if not steps or steps[-1][0] != new:
            steps += self._tool_steps(path, steps[-1][0] if steps else old, new, calls, by_time)
        like = next(
            (v for v in (before, seen.version) if v.kind is Kind.FILE), Version(Kind.FILE, mode=0o644)
        )
        entries = []
        for content, credit in steps[:-1]:
            if content != old:
                version = (
                    ABSENT if content is None else like._replace(digest=digest_of(content), size=len(content))
                )
                entries.append(_PendingChange(path, version, content, credit or by_time, seen.when))
            old = content
        if entries and entries[-1].version == seen.version:
            return entries
        return [*entries, whole._replace(credit=steps[-1][1] or by_time)]

    def _tool_steps(
        self, path: str, old: bytes | None, new: bytes | None, calls: list[EditCall], by_time: Credit
    ) -> list[tuple[bytes | None, Credit | None]]:
        if waiting := [call for call in calls if path not in call.written]:
            steps = explain(path, old, new, waiting, self._has_seen)
            for step in steps:
                if step.call:
                    step.call.written.add(path)
            return [(step.content, step.credit) for step in steps]
        if calls:  # The tool has written and not yet ended: it runs a formatter of its own.
            return [(new, calls[0].credit._replace(evidence=Evidence.TIMING))]
        edited, credit = self._just_edited.get(path, (0, None))
        fresh = time.monotonic() - edited < _FORMATTER_SECONDS and by_time.evidence is not Evidence.SHELL
        reformatted = fresh and old and new and old != new and is_reformatting(path, old, new)
        if credit and reformatted and self._is_in_its_turn(credit):
            return [(new, credit._replace(evidence=Evidence.TIMING, tool=None, note=_REFORMATTED))]
        return [(new, None)]

    def _is_in_its_turn(self, credit: Credit) -> bool:
        turn = self._store.turns.find(credit.turn) if credit.turn else None
        return turn is None or turn.ended is None or time.time() - turn.ended < _AFTER_TURN_SECONDS

    def _append(self, chains: list[list[_PendingChange]]) -> list[Change]:
        ledger, now = self._store.ledger, time.time()
        renames = self._renames([chain[0] for chain in chains if len(chain) == 1])
        sources = set(renames.values())
        changes: list[Change] = []
        # Deletions come first, so that no position has both a file and a folder of one name.
        for chain in sorted(
            chains, key=lambda c: (c[-1].version.exists, c[0].path not in renames, c[0].path)
        ):
            for path, version, content, credit, when in chain:
                if path in sources:
                    continue
                if path in renames:
                    if self._store.files.version(path).exists:
                        changes.append(ledger.append(path, ABSENT, None, credit, now))
                    made = [*ledger.append_rename(renames[path], path, version, content, credit, now)]
                else:
                    self._unpair_backup(path, content, credit, now)
                    made = [ledger.append(path, version, content, credit, now)]
                changes += made
                if credit.evidence in _WEAK and not made[0].crosses_file_set:
                    self._guessed |= {change.id: when for change in made}
        return changes

    def _unpair_backup(self, path: str, content: bytes | None, credit: Credit, now: float) -> None:
        """Unpairs a rename that turns out to be a backup.

        A file that is moved aside and written again keeps its history, and the moved file counts as a copy.
        """
        ledger = self._store.ledger
        move = ledger.latest_of(path) if content and not self._store.files.version(path).exists else None
        if not (content and move and move.partner and move.before.kind is Kind.FILE):
            return
        with suppress(DamagedStore):
            if is_backup(move, ledger.content(move.before), content, credit, now):
                for half in filter(None, map(ledger.get, move.halves)):
                    ledger.rewrite(half._replace(partner=None))

    def _renames(self, entries: list[_PendingChange]) -> dict[str, str]:
        if all(entry.version.exists for entry in entries):
            return {}
        before = {entry.path: self._store.files.version(entry.path) for entry in entries}
        by_credit: dict[Credit, dict[str, _PendingChange]] = defaultdict(dict)
        for entry in entries:
            by_credit[entry.credit][entry.path] = entry
        renames: dict[str, str] = {}
        for group in by_credit.values():

            def content_of(path: str, group: dict[str, _PendingChange] = group) -> bytes | None:
                _, version, content, *_ = group[path]
                try:
                    return self._content(version if version.exists else before[path], content)
                except DamagedStore:
                    return None

            deleted = {path: before[path] for path, entry in group.items() if not entry.version.exists}
            created = {path: entry.version for path, entry in group.items() if not before[path].exists}
            found = find_renames(deleted, created, content_of)
            sources = set(found.values())
            # A move over an existing file is recognised only by the exact bytes of a file that we already
            # knew. A brand-new source was just an editor's temporary file.
            replaced = {
                path: entry.version
                for path, entry in group.items()
                if before[path].known and before[path].digest not in (None, entry.version.digest)
            }
            arrived = {version.digest for version in replaced.values()}
            older = {
                path: version
                for path, version in deleted.items()
                if version.digest in arrived and path not in sources
                if not self._is_draft(path, group[path].credit)
            }
            renames |= found | exact_renames(older, replaced)
        return renames

    def _is_draft(self, path: str, credit: Credit) -> bool:
        births = [change for change in self._store.ledger.of_path(path) if not change.before.exists]
        return bool(births) and not births[-1].partner and is_same_work(births[-1], credit, time.time())

    def _credit_earlier_moves(self, moves: Mapping[str, list[FileMove]]) -> None:
        """Credits git with changes that are already in the ledger, since git writes files before its
        reflog."""
        for path, (move, *_) in moves.items():
            # Skip merged moves: in a rebase they are a branch's own work, which git did not write first.
            if not move.merged and (change := self._latest_guess(path)):
                try:
                    old, new = self._content(change.before, None), self._content(change.after, None)
                except (ValueError, DamagedStore):
                    continue
                if move.old.holds(old) and move.new.holds(new):
                    self._recredit(change, move.credit)

    def _latest_guess(self, path: str) -> Change | None:
        change = self._store.ledger.latest_of(path) if self._guessed else None
        return change if change and change.id in self._guessed and change.credit.evidence in _WEAK else None

    def _correctable(self, change_ids: Iterable[int]) -> list[Change]:
        changes = (self._store.ledger.get(change_id) for change_id in change_ids)
        return [change for change in changes if change and _rests_on_time_alone(change.credit)]

    def _recredit(self, change: Change, credit: Credit) -> list[Change]:
        self._store.ledger.recredit(change.halves, credit)
        return [change._replace(credit=credit)]

    def _content(self, version: Version, content: bytes | None) -> bytes | None:
        if not version.exists:
            return None
        return self._store.ledger.content(version) if content is None else content


def _rests_on_time_alone(credit: Credit) -> bool:
    """Whether timing is a credit's only evidence.

    A change that followed an edit tool's write also rests on that tool's hook, which the timeline does not
    know.
    """
    follows_a_tool = credit.evidence is Evidence.TIMING and (credit.tool or credit.note == _REFORMATTED)
    return credit.evidence in _WEAK and not follows_a_tool
