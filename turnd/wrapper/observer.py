"""The process that reads a copy of the terminal, and reports the agent's turns to the daemon.

It runs apart from the relay, in a session of its own and with no terminal, so that it may be slow, hang or
die unnoticed. What is costly to import is imported here, after the fork, while the agent starts.
"""

import gc
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from turnd.agents.profile_files import GENERIC
from turnd.locations import Locations
from turnd.model import Outcome, State
from turnd.terminal.launch import open_descriptors
from turnd.text import counted
from turnd.turns.events import EventKind, TerminalEvent
from turnd.wrapper.children import has_children_since
from turnd.wrapper.feed import Feed, FeedReader, Frame, FrameKind
from turnd.wrapper.link import DaemonLink

if TYPE_CHECKING:
    from turnd.turns.detector import Detector
    from turnd.wrapper.cast_file import CastFile

# An unknown command that ends this soon, with no key pressed, is one turn whatever it printed.
_BRIEF_SECONDS = 0.4
_MOST_HELD = 1 << 18
_FLOOD_NAP_SECONDS = 0.03
_FLOOD_OVER_SECONDS = 0.6
_CHILDREN_POLL_SECONDS = 0.4
# With no pty, `fg` wakes the command along with the wrapper, so it may write before the wrapper can tell.
_HEAD_START_SECONDS = 0.025
_INTERRUPTIONS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class Subject(NamedTuple):
    """What is observed. With no profile the whole run is one turn, and its screen is not read."""

    profile: str | None
    command_line: str = ""
    first_prompt: str | None = None
    size: tuple[int, int] = (80, 24)

    def start_of_only_turn(self, moment: float) -> TerminalEvent:
        return TerminalEvent(EventKind.STARTED, moment, State.WORKING, self.first_prompt or self.command_line)


def start_observer(
    subject: Subject, locations: Locations, link: DaemonLink | None, cast: "CastFile | None"
) -> Feed:
    """Forks the observer, which takes `link` and `cast` over. Call it just before the agent starts."""
    started = time.monotonic()
    if link:
        # What the agent writes while the observer is still loading belongs after this baseline.
        link.report(TerminalEvent(EventKind.SUBMITTED, started, State.IDLE))
        if subject.profile is None:
            link.report(subject.start_of_only_turn(started))
        link.wait_until_applied()
    ours, theirs = socket.socketpair()
    gc.freeze()  # A collection would write to every object, and so unshare its page.
    if os.fork() == 0:
        try:
            ours.close()
            leave_terminal()
            _SessionWatcher(subject, locations, link, cast, FeedReader(theirs), started).run()
        finally:
            os._exit(0)
    theirs.close()
    if link:
        link.let_go()
    return Feed(ours)


def leave_terminal() -> None:
    """Lets go of the terminal and of every inherited file, so that no reader of them waits for us."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    nothing = os.open(os.devnull, os.O_RDWR)
    for fd in open_descriptors():
        if fd <= 2:
            os.dup2(nothing, fd)
        elif os.get_inheritable(fd):
            os.close(fd)
    os.close(nothing)


def _outcome(status: int) -> Outcome:
    if status == 0:
        return Outcome.COMPLETED
    return Outcome.INTERRUPTED if status - 128 in _INTERRUPTIONS else Outcome.ERROR


def _summary_line(session: str, turns: int, files: int) -> str:
    changed = f"{session} changed {counted(files, 'file')} in {counted(turns, 'turn')}"
    return f"{changed}. See `turnctl show {session}`, or `turnctl review`."


class _SessionWatcher:
    def __init__(
        self,
        subject: Subject,
        locations: Locations,
        link: DaemonLink | None,
        cast: "CastFile | None",
        feed: FeedReader,
        started: float,
    ) -> None:
        self._subject = subject
        self._locations = locations
        self._link = link
        self._cast = cast
        self._feed = feed
        self._started = self._now = self._loaded = self._turn_began = started
        self._size = subject.size
        self._detector: Detector | None = None
        self._detects = bool(link and subject.profile)
        self._load_at = started + (_BRIEF_SECONDS if subject.profile == GENERIC else 0)
        self._held: list[Frame] = []  # Until the detector is loaded.
        self._held_size = 0
        self._agent_pid: int | None = None
        self._children_due = started
        self._state = State.IDLE
        self._suspension: TerminalEvent | None = None  # While it lasts.

    def run(self) -> None:
        while self._step():
            pass
        if self._link and (summary := self._link.close(self._show_life)).get("files"):
            self._feed.tell(_summary_line(**summary))
        if self._cast:
            self._cast.close()

    def _step(self) -> bool:
        """Waits for one round of work, and says whether the agent is still there."""
        daemon = self._link.connection.channel if self._link and self._link.connection else None
        due = min(self._deadlines(), default=None)
        timeout = None if due is None else max(0.0, due - time.monotonic())
        readable = select.select([self._feed.channel, *filter(None, [daemon])], [], [], timeout)[0]
        if self._feed.channel in readable and not self._read_feed():
            return False
        # While frames are waiting, use their times: otherwise our own lag would look like silence.
        now = self._now if self._feed.channel in readable else time.monotonic()
        if self._link and daemon in readable and self._link.receive() and not self._suspension:
            self._detect(now, lambda detector, t: detector.files_changed(t))
        self._keep_time(now)
        return True

    def _deadlines(self) -> list[float]:
        deadlines = [self._link.retry_at if self._link else None]
        if self._detector:
            deadlines.append(self._detector.deadline)
            deadlines.append(self._children_due if self._polls_children else None)
        elif self._detects:
            deadlines.append(self._load_at)
        return [deadline for deadline in deadlines if deadline is not None]

    @property
    def _polls_children(self) -> bool:
        return bool(self._agent_pid and self._detector and self._detector.wants_children)

    def _keep_time(self, now: float) -> None:
        if self._link and self._link.retry_at is not None and now >= self._link.retry_at:
            self._link.reopen(self._show_life)
            if self._suspension and self._link.connection:  # A new daemon does not know.
                self._link.report(self._suspension)
        if self._detects and not self._detector and now >= self._load_at:
            self._load()
            return
        if self._agent_pid and self._polls_children and now >= self._children_due:
            busy = has_children_since(self._agent_pid, self._turn_began)
            self._children_due = now + _CHILDREN_POLL_SECONDS
            self._detect(now, lambda detector, t: detector.children(t, busy))
        if self._detector and (due := self._detector.deadline) is not None and now >= due:
            self._detect(now, lambda detector, t: detector.tick(t))

    def _read_feed(self) -> bool:
        frames = self._feed.read()
        for frame in frames or ():
            if self._cast:
                self._cast.write(frame)
            if frame.kind is FrameKind.EXIT:
                self._finish(frame)
                return False
            if frame.kind is FrameKind.SPAWNED:
                self._agent_pid = frame.numbers[0]
            elif frame.kind is FrameKind.SUSPENDED:
                self._report_suspension(frame)
            elif self._detector:
                self._apply(frame)
            elif self._detects:
                self._hold(frame)
        return frames is not None

    def _report_suspension(self, frame: Frame) -> None:
        on = frame.numbers[0]
        moment = frame.time - (0 if on or self._subject.profile else _HEAD_START_SECONDS)
        event = TerminalEvent(EventKind.SUSPENDED if on else EventKind.CONTINUED, moment, self._state)
        self._suspension = event if on else None
        if self._link:
            self._link.report(event)

    def _hold(self, frame: Frame) -> None:
        self._now = frame.time
        if frame.kind is FrameKind.GAP or self._held_size > _MOST_HELD:
            # No key has been pressed, so there is no turn to miss, and the flood needs the processor.
            self._held = [held for held in self._held if held.kind not in (FrameKind.OUTPUT, FrameKind.GAP)]
            self._held.append(Frame(FrameKind.GAP, frame.time))
            self._held_size = 0
            self._load_at = frame.time + _FLOOD_OVER_SECONDS
            time.sleep(_FLOOD_NAP_SECONDS)  # Falling behind makes the relay drop output before it sends it.
        self._held.append(frame)
        self._held_size += len(frame.data)
        if frame.kind is FrameKind.INPUT:
            self._load()

    def _finish(self, exit: Frame) -> None:
        status = exit.numbers[0]
        is_brief_command = self._subject.profile == GENERIC and self._subject.command_line
        if self._detects and not self._detector and not is_brief_command:
            self._load()
        if self._detector:
            self._detect(exit.time, lambda detector, t: detector.exit(t, status))
        elif self._link:
            if self._detects:
                self._link.report(self._subject.start_of_only_turn(self._started))
            self._link.report(TerminalEvent(EventKind.ENDED, exit.time, State.IDLE, outcome=_outcome(status)))

    def _load(self) -> None:
        self._now = self._started
        self._detector = self._new_detector(self._subject.command_line, self._subject.first_prompt)
        self._loaded = time.monotonic()
        for frame in self._held:
            self._apply(frame)
        self._held.clear()

    def _new_detector(self, command_line: str, first_prompt: str | None) -> "Detector":
        from turnd.agents.profile import load_profile
        from turnd.turns.detector import Detector

        assert self._subject.profile
        profile = load_profile(self._subject.profile, self._locations)
        return Detector(profile, *self._size, self._now, command_line, first_prompt)

    def _apply(self, frame: Frame) -> None:
        match frame.kind:
            case FrameKind.OUTPUT:
                self._detect(frame.time, lambda detector, t: detector.output(t, frame.data))
            case FrameKind.INPUT:
                self._detect(frame.time, lambda detector, t: detector.input(t, frame.data))
            case FrameKind.GAP:
                self._detect(frame.time, lambda detector, t: detector.gap(t))
            case FrameKind.PASSWORD_MODE:
                on = bool(frame.numbers[0])
                self._detect(frame.time, lambda detector, t: detector.password_mode(t, on))
            case FrameKind.RESIZE if frame.numbers != self._size:
                self._size = frame.numbers
                self._detect(frame.time, lambda detector, t: detector.resize(t, *frame.numbers))

    def _detect(self, moment: float, call: Callable[["Detector", float], list[TerminalEvent]]) -> None:
        if not (self._detector and self._link):
            return
        self._now = max(self._now, moment)
        try:
            events = call(self._detector, self._now)
        except Exception as error:
            # Start afresh, so that one screen which crashes the detector does not cost the rest of the
            # session.
            self._detector = self._new_detector("", None)
            text = f"Turn detection failed and began again ({type(error).__name__}); a turn may be missing"
            events = [TerminalEvent(EventKind.NOTICE, self._now, self._state, text)]
        for event in events:
            self._state = event.state
            if event.kind is EventKind.STARTED:
                self._turn_began = event.time
            # The agent may already have acted on a submit from before the detector loaded, so keep the first
            # baseline.
            if event.kind is not EventKind.SUBMITTED or event.time > self._loaded:
                self._link.report(event)

    def _show_life(self, _done: int, _total: int) -> None:
        self._feed.show_life()
