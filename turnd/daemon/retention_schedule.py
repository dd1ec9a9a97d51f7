"""When retention runs with nobody asking, for a workspace in use."""

import logging
import math
import threading
import time

from turnd.config import MB, Retention
from turnd.daemon.recorder import Recorder, Recording
from turnd.errors import TurndError
from turnd.store.clock import DAY
from turnd.store.label import Label
from turnd.store.space import database_bytes

log = logging.getLogger(__name__)

_FIRST_PASS_SECONDS = 2
_PASS_SECONDS = 6 * 3600
_UNFINISHED_SECONDS = 600  # While a warning stands, or space is still to be given back.
_LEAST_SECONDS = 1


def pass_interval(limits: Retention) -> float:
    return max(_LEAST_SECONDS, min(_PASS_SECONDS, limits.days * DAY / 4))


class RetentionSchedule:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._label: Label | None = None
        self._working = False
        self._due = time.monotonic() + _FIRST_PASS_SECONDS
        # A pass is also due when the store reaches this size, the limits change, or the clock jumps.
        self._due_at_bytes = math.inf
        self._limits: Retention | None = None
        self._clock_offset = time.time() - time.monotonic()

    def tend(self, recording: Recording) -> float:
        """Starts a pass in a thread if one is due. Returns when to call again, on the monotonic clock."""
        store, now = recording.store, time.monotonic()
        if store.folder and (label := Label.of(store)) != self._label:
            label.save(store.folder)
            self._label = label
            self._recorder.whereabouts.save()
        if self._working:
            return math.inf
        if not (
            now >= self._due
            or self._limits not in (None, self._recorder.config.retention)
            or abs(time.time() - now - self._clock_offset) > DAY
            or database_bytes(store) >= self._due_at_bytes
        ):
            return self._due
        self._working = True
        threading.Thread(target=self._pass, name="upkeep", daemon=True).start()
        return math.inf

    def _pass(self) -> None:
        from turnd.daemon.retention import Abandoned, maintaining

        recorder = self._recorder
        self._limits = limits = recorder.config.retention
        self._clock_offset = time.time() - time.monotonic()
        wait, self._due_at_bytes = min(pass_interval(limits), _UNFINISHED_SECONDS), math.inf
        try:
            with maintaining(recorder, lambda: recorder.recording is not None) as work:
                plan = work.apply_limits(limits, work.clock())[-1]
                self._due_at_bytes = _next_size(limits, plan.file_bytes, plan.history_bytes)
                wait = wait if plan.warning or work.space.blocked else pass_interval(limits)
        except Abandoned:
            wait = _FIRST_PASS_SECONDS
        except TurndError as error:
            log.warning("retention in %r: %s", str(recorder.workspace.root), error.message)
        except Exception:
            log.exception("retention failed in %r", str(recorder.workspace.root))
        self._due, self._working = time.monotonic() + wait, False
        recorder.wake.set()


def _next_size(limits: Retention, size: int, history: int | None) -> float:
    """The database's size at which to check again: halfway to the limit, or at most double, so that the
    reserve file keeps up."""
    limit = limits.size_mb * MB
    room = limit - (size if history is None else history)
    return size + min(max(room / 2, limit / 100), max(size, MB))
