"""What a workspace needs done with nobody asking. Its thread sleeps until an event or a deadline."""

import logging
import math
import os
import threading
import time
from collections.abc import Callable

from turnd.daemon.auditor import audit_ended_turns
from turnd.daemon.linker import BackgroundLinker
from turnd.daemon.pacing import QUIET, Lull
from turnd.daemon.recorder import Recorder, Recording
from turnd.daemon.retention_schedule import RetentionSchedule
from turnd.errors import TurndError
from turnd.recording.observer import WorkspaceGone

log = logging.getLogger(__name__)

_POLL_SECONDS = 2
_ROLL_CALL_SECONDS = 10
_RETRY_SECONDS = 30
# Rest this many times as long as a sweep took, so that sweeping uses at most a fifth of a core.
_SWEEP_REST = 4
_LOOK_SECONDS = 0.5  # Between the first looks at a watched folder that cannot be recorded.


class Scheduler(threading.Thread):
    def __init__(self, recorder: Recorder, release: Callable[[], bool], follow: Callable[[], float]) -> None:
        super().__init__(name="scheduler", daemon=True)
        self._recorder = recorder
        self._release = release
        self._follow = follow
        self._retention = RetentionSchedule(recorder)
        self._linker = BackgroundLinker(recorder)
        self._stopping = False
        self._needed = True
        self._sweep_wait, self._audit_wait = Lull(), Lull()
        self._next_settle = 0.0
        self._next_poll = 0.0
        self._next_sweep = 0.0
        self._next_roll_call = 0.0
        self._failed_at = self._retry_at = 0.0

    def stop(self) -> None:
        self._stopping = True
        self._recorder.wake.set()

    def run(self) -> None:
        due = math.inf
        while True:
            self._recorder.wake.wait(None if due == math.inf else max(0.005, due - time.monotonic()))
            self._recorder.wake.clear()
            if self._stopping:
                return
            due = self._round()
            if not self._needed and not self._recorder.listeners:
                idle_at = self._recorder.last_request + self._recorder.config.daemon.idle_seconds
                if idle_at <= time.monotonic() and self._release():
                    return
                due = min(due, max(idle_at, time.monotonic() + QUIET))

    def _round(self) -> float:
        """Does what is due, and returns when to come back."""
        recorder = self._recorder
        wait: float = _RETRY_SECONDS
        try:
            if recorder.recording is None:
                # The store failed to open, or a write failed. Retry only a watched workspace: any other is
                # retried by its next request.
                self._needed = recorder.watched
                if not self._needed:
                    return math.inf
                if self._retry_at and (due := self._before_retry()):
                    return due
            with recorder.holding() as recording:
                self._needed = bool(recording.sessions) or recorder.watched
                tasks = (
                    self._settle,
                    self._poll,
                    self._close_burst,
                    self._roll_call,
                    self._follow_transcripts,
                    self._retention.tend,
                )
                due = min(task(recording) for task in tasks)
                recording.store.blobs.drop_cache()  # It serves one capture; a daemon at rest keeps none.
                audit_owed = bool(recording.store.turns.unaudited())
                position = recording.store.ledger.position()
                latest = recording.store.ledger.get(position)
            due = min(
                due, self._follow(), self._linker.tend(position, bool(latest and latest.credit.operation))
            )
            if audit_owed:
                due = min(due, self._audit())
            return min(due, self._sweep(recording))
        except TurndError as error:
            log.warning("%r: %s", str(recorder.workspace.root), error.message)
            wait = _LOOK_SECONDS if isinstance(error, WorkspaceGone) else wait
        except Exception:
            log.exception("a scheduled task failed in %r", str(recorder.workspace.root))
        self._failed_at = time.monotonic()
        self._retry_at = self._failed_at + wait
        recorder.close()
        return self._failed_at + _LOOK_SECONDS

    def _before_retry(self) -> float | None:
        """When to look again, or None to retry now. A missing folder is retried just after it is back."""
        now = time.monotonic()
        if not os.path.isdir(self._recorder.workspace.root):
            self._retry_at = now + 2 * _LOOK_SECONDS
        pause = min(max(_LOOK_SECONDS, (now - self._failed_at) / 20), _RETRY_SECONDS)
        return now + pause if now < self._retry_at else None

    def _settle(self, recording: Recording) -> float:
        capturer = recording.capturer
        # Set a time, since hints that we leave with the watcher will not wake us again.
        if time.monotonic() < self._next_settle:
            return self._next_settle
        if not capturer.has_unsettled():
            return math.inf
        with self._recorder.writing():
            capturer.capture_settled()
        self._next_settle = time.monotonic() + QUIET / 2
        return self._next_settle

    def _poll(self, recording: Recording) -> float:
        """Stands in for file events, where there are none."""
        if not (recording.capturer.observer.watcher.trouble and self._needed):
            return math.inf
        began = time.monotonic()
        if began >= self._next_poll:
            with self._recorder.writing():
                recording.capturer.capture(sweep=True)
            self._next_poll = began + max(_POLL_SECONDS, 20 * (time.monotonic() - began))
        return self._next_poll

    def _close_burst(self, recording: Recording) -> float:
        capturer = recording.capturer
        if capturer.bursts.last_change is None:
            return math.inf
        due = capturer.bursts.last_change + self._recorder.config.recording.burst_quiet_seconds
        if time.monotonic() < due:
            return due
        with self._recorder.writing():
            capturer.bursts.close()
        capturer.sweep_owed = True
        return math.inf

    def _follow_transcripts(self, recording: Recording) -> float:
        """An agent writes the end of a turn to its transcript just after its last hook."""
        now, sessions = time.monotonic(), [member.session for member in recording.sessions]
        for session in (session for session in sessions if session.transcript_due <= now):
            with self._recorder.writing():
                session.follow_transcript()
        return min((session.transcript_due for session in sessions), default=math.inf)

    def _roll_call(self, recording: Recording) -> float:
        """Ends each session that has no connection, once its process is gone."""
        connected = self._recorder.listeners.__contains__
        if not any(member.row.pid and not connected(member.row.key) for member in recording.sessions):
            return math.inf
        if time.monotonic() >= self._next_roll_call:
            self._next_roll_call = time.monotonic() + _ROLL_CALL_SECONDS
            for member in recording.sessions.departed(connected):
                with self._recorder.writing():
                    recording.capturer.capture_boundary()
                    recording.sessions.dismiss(member)
                self._recorder.wake.set()
        return self._next_roll_call

    def _audit(self) -> float:
        if due := self._audit_wait.ends(self._recorder.last_request, time.monotonic()):
            return due
        audit_ended_turns(self._recorder)
        return time.monotonic()

    def _sweep(self, recording: Recording) -> float:
        """Catches what file events missed, after a turn starts or ends, or after any capture where events
        lag. It gives way to requests."""
        capturer, recorder = recording.capturer, self._recorder
        if not capturer.sweep_owed:
            return math.inf
        began = time.monotonic()
        if began < self._next_sweep:
            return self._next_sweep
        if due := self._sweep_wait.ends(recorder.last_request, time.monotonic()):
            return due
        capturer.sweep_owed = False
        doubts: list[str] = []
        for paths in capturer.observer.tree.doubts():
            with recorder.lock:
                doubts += paths
        with recorder.lock:
            self._next_sweep = time.monotonic() + _SWEEP_REST * (time.monotonic() - began)
            if recorder.recording is recording and not self._stopping:
                with recorder.writing():
                    capturer.finish_sweep(doubts, began)
        return time.monotonic() if capturer.sweep_owed else math.inf
