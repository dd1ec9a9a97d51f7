"""Brings a workspace's ledger up to its disk. The caller holds the recorder's lock and transaction."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from turnd.daemon.bursts import Bursts
from turnd.daemon.pacing import Unsettled
from turnd.git.branches import current_branch
from turnd.model import GIT, Change, Credit
from turnd.recording.change_writer import ChangeWriter
from turnd.recording.checkouts import Checkouts, FileMove
from turnd.recording.observer import ObservedFile, Observer
from turnd.recording.tool_edits import EditCall
from turnd.store.reach import Reach
from turnd.store.store import Store

WHILE_DOWN = "while turnd was not running"
LATE = "noticed late"
# A sweep of this many files takes a few milliseconds, so it need not be left for later.
_SMALL_TREE = 1500
_LAST_OF_TURN = "id = (SELECT max(id) FROM changes WHERE turn = ?)"


class _Missed(NamedTuple):
    """What changed while no daemon ran, and is not in the ledger yet."""

    files: list[ObservedFile]
    moves: dict[str, list[FileMove]]
    note: str | None


class Capturer:
    def __init__(self, store: Store, observer: Observer) -> None:
        self._store = store
        self.observer = observer
        self.change_writer = ChangeWriter(store)
        self.checkouts = Checkouts(store, at_baseline=observer.has_looked)
        self.bursts = Bursts(store)
        self.unsettled = Unsettled()
        self.moment = -math.inf  # The monotonic time of the last capture.
        # Every write that finished before this time is in the ledger. It trails `moment` where file events
        # lag.
        self._complete = -math.inf
        self.sweep_owed = False
        self._missed: _Missed | None = None
        self.gathers_bursts: Callable[[], bool] = lambda: False
        self.on_changes: Callable[[], None] = lambda: None

    def capture(
        self, paths: Iterable[str] = (), sweep: bool = False, note: str | None = None
    ) -> list[Change]:
        """Records every finished write. `paths` are read even if no event has named them.

        Where events lag, a small tree is swept. In a large one that would keep the agent waiting, so a write
        whose event is still to come is left to that event or to a later sweep, and credited by its own time.
        """
        if self._missed:
            return self._write_missed(self.moment)
        watcher = self.observer.watcher
        lost = not watcher.flush()
        sweep = sweep or lost or (watcher.lags and self._is_small)
        self.unsettled.add(watcher.take())
        hints = dict.fromkeys(paths, time.monotonic()) | self.unsettled.take_all()
        changes = self._record(hints, sweep, lost, note)
        self.moment = time.monotonic()
        if sweep or not watcher.lags:
            self._complete = self.moment
        elif note != LATE:
            self.sweep_owed = True
        return changes

    def capture_boundary(self) -> None:
        """Like `capture`, at the start or end of a turn.

        A sweep, now or soon, catches what file events missed.
        """
        small = self._is_small
        self.capture(sweep=small)
        self.sweep_owed = not small

    def capture_edit(self, call: EditCall, heard_start: bool) -> None:
        """As `capture`, for the files of an edit tool that has ended."""
        if self._missed and call.succeeded:
            overwritten = {seen.path for seen in self._missed.files if seen.when > self.moment}
            for path in (call.edits.keys() & overwritten) - call.written:
                if left := self.change_writer.left_by(call, path, self.moment, heard_start):
                    self._missed.files.append(left)
        self.capture(call.edits)

    @contextmanager
    def catching_up(self) -> Iterator[list[str]]:
        """Looks once at what changed while no daemon ran, and yields the deleted paths, which have no time.

        Inside, the caller sets `moment` to the time of each event that was missed, and a capture records only
        what had been written by then. So the ledger has the order that it would have had.
        """
        watcher, note = self.observer.watcher, None if self.observer.has_looked else WHILE_DOWN
        lost = not watcher.flush()
        files, fingerprints, moves = self._look(watcher.take(), lost or watcher.lags, lost, None)
        looked = time.monotonic()
        # Date the deletion of a moved file by its arrival at the new path.
        arrived = {seen.version.digest: seen.when for seen in files if seen.version.digest}
        for place, seen in enumerate(files):
            if not seen.version.exists:
                when = arrived.get(self._store.files.version(seen.path).digest or b"", seen.when)
                files[place] = seen._replace(when=when)
        self._missed = _Missed(files, moves, note)
        try:
            yield [seen.path for seen in files if not seen.version.exists]
            self._write_missed(math.inf)
        finally:
            self._missed = None
        self._store.files.set_fingerprints(fingerprints)
        self.moment = self._complete = looked

    def finish_sweep(self, doubts: list[str], began: float) -> None:
        """Records what a sweep in the background has found."""
        if doubts:
            self.capture(doubts, note=LATE)
        self._complete = max(self._complete, began)

    def has_unsettled(self) -> bool:
        self.unsettled.add(self.observer.watcher.take())
        return bool(self.unsettled)

    def capture_settled(self) -> None:
        """Captures the hinted paths that have stopped changing."""
        if hints := self.unsettled.take_settled(time.monotonic(), self.checkouts.busy):
            self.unsettled.rest(self._record(hints, False, False, None), time.monotonic())

    def adopt(self, paths: Iterable[str]) -> None:
        """Call this once turnd itself has written `paths`, and has put those changes in the ledger."""
        for path in paths:
            if self._store.files.version(path).exists:
                self.observer.tree.remember(path, None)
            self.observer.watcher.hint(path)

    def look_through(self, observer: Observer) -> None:
        """Takes a new observer, for a workspace that has moved."""
        self.observer, self.checkouts = observer, Checkouts(self._store, at_baseline=False)
        self.capture()

    def note_branch(self, turn: int) -> None:
        """Records the current branch as the turn's, unless git has since replaced the turn's last change."""
        repository, reach = self.observer.rules.repositories[""], Reach(self._store)
        branch = repository.git_dir and current_branch(repository.git, repository.git_dir)
        if branch and branch != reach.branch(turn):
            last = next(iter(self._store.ledger.select(_LAST_OF_TURN, [turn])), None)
            latest = last and self._store.ledger.latest_of(last.path)
            if not (latest and latest.credit.author == GIT):
                reach.set_branch(turn, branch)

    def reconsider(self, since: float) -> None:
        self.stretch_turns(self.change_writer.reconsider(since))

    def stretch_turns(self, changes: Iterable[Change]) -> None:
        """Widens each turn's range of positions to cover its changes, which may have been credited to it
        early or late."""
        reach: dict[int, tuple[int, int]] = {}
        for change in changes:
            if number := change.credit.turn:
                first, last = reach.get(number, (change.id, change.id))
                reach[number] = (min(first, change.id), max(last, change.id))
        for number, (first, last) in reach.items():
            if turn := self._store.turns.find(number):
                end = None if turn.end is None else max(turn.end, last)
                if (stretched := turn._replace(start=min(turn.start, first - 1), end=end)) != turn:
                    self._store.turns.save(stretched)
                if end is None:
                    self.note_branch(number)
                else:
                    self._store.turns.ask_for_audit(number)

    @property
    def _is_small(self) -> bool:
        return self.observer.tree.count <= _SMALL_TREE

    def _record(
        self, hints: Mapping[str, float], sweep: bool, afresh: bool, note: str | None
    ) -> list[Change]:
        observed_files, fingerprints, moves = self._look(hints, sweep, afresh, note)
        changes = self._write(observed_files, moves, note)
        self._store.files.set_fingerprints(fingerprints)
        return changes

    def _write_missed(self, until: float) -> list[Change]:
        assert self._missed
        files, moves, note = self._missed
        due = [seen for seen in files if seen.when <= until]
        files[:] = [seen for seen in files if seen.when > until]
        later = {seen.path for seen in files}
        due = [seen for seen in due if seen.version != self._store.files.version(seen.path)]
        return self._write(due, {path: moves.pop(path) for path in moves.keys() - later}, note)

    def _look(
        self, hints: Mapping[str, float], sweep: bool, afresh: bool, note: str | None
    ) -> tuple[list[ObservedFile], list[tuple[str, int | None]], dict[str, list[FileMove]]]:
        observed_files, fingerprints = self.observer.look(hints, sweep, afresh)
        moves = self.checkouts.new_moves(self.observer.rules.repositories)
        # Each of git's moves is reported only once, so read its files now instead of waiting for their
        # events.
        if not sweep and (unseen := moves.keys() - hints.keys() - {seen.path for seen in observed_files}):
            more, more_fingerprints = self.observer.look(dict.fromkeys(unseen, math.inf), False, False)
            observed_files = list({seen.path: seen for seen in (*observed_files, *more)}.values())
            fingerprints += more_fingerprints
        # Clamp the times, since file times are coarse and the clock may jump. Only a late sweep may date a
        # change before the last full capture.
        earliest = -math.inf if note == LATE else math.nextafter(self._complete, math.inf)
        now = time.monotonic()
        observed_files = [seen._replace(when=min(max(seen.when, earliest), now)) for seen in observed_files]
        return observed_files, fingerprints, dict(moves)

    def _write(
        self, observed_files: list[ObservedFile], moves: dict[str, list[FileMove]], note: str | None
    ) -> list[Change]:
        gathering = bool(observed_files) and self.gathers_bursts()

        def amend(credit: Credit, when: float) -> Credit:
            if note and not credit.note and (note != LATE or when < self.moment):
                credit = credit._replace(note=note)
            return self.bursts.gather(credit) if gathering else credit

        changes = self.change_writer.write(observed_files, moves, amend)
        self.stretch_turns(changes)
        if changes:
            self.on_changes()
        return changes
