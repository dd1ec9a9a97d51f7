"""Follows a workspace's agents into other worktrees and repositories.

Hooks tell where an agent works, by their folders and the paths in their calls. Without hooks, the working
folders of its processes do. A worktree that is made while an agent is at work is followed as well.

No two workspaces are ever locked at once: the follower reads at home, lets go, and then writes elsewhere.
"""

import logging
import math
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from turnd.agents.events import ToolEnded, ToolKind
from turnd.daemon.effects import monotonic_of
from turnd.daemon.merged_work import own_merges
from turnd.daemon.places import Place, Places, is_used_by_others, processes_under, was_told_to_make_a_worktree
from turnd.daemon.recorder import Recorder, Recording
from turnd.daemon.session import LiveSession
from turnd.daemon.trail import Footprint
from turnd.daemon.visit import Progress, Tool, Visit, name_ignored_edits
from turnd.errors import TurndError
from turnd.git_dirs import git_dir_of, made_at
from turnd.identity import Identity
from turnd.model import GIT, Change, Outcome, TurnKind
from turnd.recording.not_recorded import NO_HISTORY, TOO_LATE, UNWRITABLE
from turnd.recording.observer import WorkspaceGone
from turnd.recording.timeline import Activity
from turnd.store.from_disk import FINE_TICK
from turnd.store.reach import Counterpart, Reach, home_of
from turnd.store.store import Store
from turnd.turns.records import CallRecord, SpanRecord
from turnd.workspace import Workspace

log = logging.getLogger(__name__)

Opener = Callable[[Workspace, Path], AbstractContextManager[Recorder]]

_LOOK_SECONDS = 0.25
# Rest this many times as long as a look at the processes took, so that looking uses at most 2% of a core.
_LOOK_REST = 50
_RECENT_TURNS = 3
_MOST_CALLS = 500


@dataclass
class _Journey:
    """All that is known of where one session has been."""

    visits: dict[Path, Visit] = field(default_factory=dict)  # By store.
    folder: Path | None = None  # Where it was started.
    ignored: Place | None = None  # That folder, if its own workspace ignores it.
    wants_worktree: bool = False  # The agent was told to make a worktree and work there.
    worktree: Place | None = None  # The worktree that it made.
    merges: set[int] = field(default_factory=set)  # Git's changes at home that were compared with its visits.
    pids: set[int] = field(default_factory=set)
    looked: float = -math.inf
    next_look: float = -math.inf
    read_turn: int = 0  # The last turn whose command line was searched for paths.
    judged: set[tuple[Path, float]] = field(default_factory=set)  # New worktrees, with their times.


@dataclass
class _Leg:
    """What one session has done since the last look, and what must be written at home as a result."""

    progress: Progress
    footprints: list[Footprint]
    timed: bool
    tools: dict[Path, list[Tool]] = field(default_factory=dict)  # By store.
    edits: list[tuple[int, ToolEnded]] = field(default_factory=list)  # With their turns.
    unrecorded: list[tuple[int, Path, str]] = field(default_factory=list)
    away: list[str] = field(default_factory=list)  # The ids of commands that ran entirely elsewhere.
    linked: list[tuple[int, Counterpart]] = field(default_factory=list)
    unlinked: list[Counterpart] = field(default_factory=list)
    by_git: list[Change] = field(default_factory=list)  # At home, in its latest turn, and not yet compared.

    @property
    def latest(self) -> int:
        return max(self.progress.turns, default=0)


class Follower:
    def __init__(self, home: Recorder, opener: Opener) -> None:
        self._home = home
        self._open = opener
        self._lock = threading.Lock()  # Taken before any recorder's.
        self._journeys: dict[int, _Journey] = {}

    def follow(self) -> float:
        """Brings the other workspaces up to date. Returns when to call again, on the monotonic clock."""
        with self._lock:
            try:
                return self._follow()
            except TurndError as error:
                log.warning("following from %r: %s", str(self._home.workspace.root), error.message)
            except Exception:
                log.exception("following from %r failed", str(self._home.workspace.root))
            return math.inf

    def _follow(self) -> float:
        home = self._home
        with home.lock:
            if (recording := home.recording) is None:
                return math.inf
            sessions = [*recording.sessions.take_ended(), *(member.session for member in recording.sessions)]
            sessions = [session for session in sessions if not home_of(session.row)]
            legs = [self._leg(recording, session) for session in sessions if self._has_news(session)]
            timed = [self._journeys[one.row.number] for one in sessions if one.now.is_timed and one.row.pid]
            nested = list(recording.capturer.observer.rules.repositories)
        for leg in legs:
            journey = self._journeys[leg.progress.row.number]
            ignored = [journey.ignored] if journey.ignored else []
            places = Places(Place(home.workspace.root, home.folder), nested, home.locations, ignored)
            self._read_footprints(journey, leg, places)
            self._look_around(journey, leg, places)
            self._adopt_new_worktrees(journey, leg, places)
            for visit in journey.visits.values():
                self._update(visit, leg)
            self._write_at_home(leg)
            self._credit_merges(journey, leg)
        # A session that has ended and come back has two legs, and the later one counts.
        for number, row in {leg.progress.row.number: leg.progress.row for leg in legs}.items():
            if row.ended:
                del self._journeys[number]
        return min((journey.next_look for journey in timed), default=math.inf)

    # At home.

    def _has_news(self, session: LiveSession) -> bool:
        journey = self._journeys.get(session.row.number)
        due = journey is None or (session.now.is_timed and time.monotonic() >= journey.next_look)
        return session.trail.changed or due

    def _leg(self, recording: Recording, session: LiveSession) -> _Leg:
        row, trail, store = session.row, session.trail, recording.store
        turns = store.turns.select("session = ?", [row.number], last=_RECENT_TURNS)
        if row.number not in self._journeys:
            self._journeys[row.number] = journey = _Journey()
            self._set_out(journey, recording, session)
            for turn in turns[-1:]:  # The last daemon may have been following it.
                for name, number in Reach(store).counterparts(turn.number):
                    if identity := Identity.load(folder := self._home.locations.stores / name):
                        place = Place(Path(identity.root), folder, identity.ignored)
                        self._visit(journey, row.number, place).numbers[turn.number] = number
        footprints, trail.changed = list(trail.footprints), False
        trail.footprints.clear()
        progress = Progress(row, {turn.number: turn for turn in turns}, session.evidence())
        leg, journey = _Leg(progress, footprints, session.now.is_timed), self._journeys[row.number]
        for turn in turns[-1:] if journey.visits else ():
            span = [GIT, turn.start, store.ledger.position() if turn.end is None else turn.end]
            by_git = store.ledger.select("author = ? AND id > ? AND id <= ?", span)
            leg.by_git = [change for change in by_git if change.id not in journey.merges]
            journey.merges = {change.id for change in by_git}
        return leg

    def _set_out(self, journey: _Journey, recording: Recording, session: LiveSession) -> None:
        root = self._home.workspace.root
        journey.wants_worktree = was_told_to_make_a_worktree(session.row.pid)
        seen = processes_under(session.row.pid, descend=False) if session.row.pid else []
        if seen and seen[0].folder.is_relative_to(root):
            journey.folder = folder = seen[0].folder
            path = folder.relative_to(root).as_posix()
            if recording.store.files.is_ignored(f"{path}/") and recording.capturer.observer.rules.may_record(
                path
            ):
                journey.ignored = Place(folder, self._home.locations.store(folder), ignored=True)
                self._visit(journey, session.row.number, journey.ignored)

    def _write_at_home(self, leg: _Leg) -> None:
        if not (leg.edits or leg.unrecorded or leg.away or leg.linked or leg.unlinked):
            return
        root = self._home.workspace.root
        with self._home.writing() as (store, capturer, _):
            for turn, tool in leg.edits:
                name_ignored_edits(store, turn, tool.call, root)
            for turn, path, reason in leg.unrecorded:
                Reach(store).add_not_recorded(turn, {os.path.relpath(path, root): reason})
            for name in leg.away:
                capturer.change_writer.timeline.rule_out((leg.progress.row.number, name))
            for turn, counterpart in leg.linked:
                Reach(store).add_counterpart(turn, counterpart)
            for counterpart in leg.unlinked:
                Reach(store).remove_counterpart(counterpart)

    def _credit_merges(self, journey: _Journey, leg: _Leg) -> None:
        session, turn = leg.progress.row.number, leg.latest
        for visit in journey.visits.values() if leg.by_git else ():
            if (its_turn := visit.numbers.get(turn)) and Store.exists(visit.place.store):
                there = Store.open_for_reading(visit.place.store)
                with closing(there), self._home.writing() as (store, _, _):
                    for change, credit in own_merges(leg.by_git, store, session, turn, there, its_turn):
                        store.ledger.recredit(change.halves, credit)

    # Finding where the agent works.

    def _visit(self, journey: _Journey, session: int, place: Place) -> Visit:
        if place.store not in journey.visits:
            journey.visits[place.store] = Visit(place, self._home.folder, session)
        return journey.visits[place.store]

    def _read_footprints(self, journey: _Journey, leg: _Leg, places: Places) -> None:
        for typed, tool in leg.footprints:
            if not os.path.isabs(typed) or "\0" in typed:
                continue
            here = places.of(folder := Path(typed))
            if here and here != places.home:  # Its baseline can be taken before the agent needs it.
                self._visit(journey, leg.progress.row.number, here)
            call = tool and leg.progress.call_of(tool.call.key)
            if not (tool and call) or tool.call.kind is ToolKind.HARMLESS:
                continue
            if tool.call.kind is ToolKind.EDIT:
                touched = self._edited_places(leg, tool, call, places)
            else:
                touched = places.named_in(tool.call.command or "", folder) | {here or places.home}
                if here and places.home not in touched and places.is_worktree(here.root):
                    leg.away += [call.id, f"background {call.key}"]
            for place in touched - {places.home}:
                visit = self._visit(journey, leg.progress.row.number, place)
                visit.calls = dict.fromkeys([*visit.calls, call.key][-_MOST_CALLS:])
                leg.tools.setdefault(place.store, []).append(tool)

    def _edited_places(self, leg: _Leg, tool: Tool, call: CallRecord, places: Places) -> set[Place]:
        found = {Path(one.path): places.of(Path(one.path)) for one in tool.call.edits if "\0" not in one.path}
        if isinstance(tool, ToolEnded) and not tool.failed and call.turn:
            strays = (Path(os.path.realpath(path)) for path, place in found.items() if place is None)
            leg.unrecorded += [(int(call.turn), path, NO_HISTORY) for path in strays]
            if set(found.values()) == {places.home}:
                leg.edits.append((int(call.turn), tool))
        return {place for place in found.values() if place}

    def _look_around(self, journey: _Journey, leg: _Leg, places: Places) -> None:
        """Finds where the agent works from its processes, for when no hook says."""
        row, turn = leg.progress.row, leg.progress.turns.get(leg.latest)
        if turn is None:
            return
        began, found = monotonic_of(turn.started), {}
        if journey.ignored:
            found[journey.ignored] = -math.inf
        if not row.hooked and (worktree := self._own_worktree(journey, row.started, places)):
            found[worktree] = -math.inf
            leg.away += [
                one.id for one in leg.progress.records if isinstance(one, SpanRecord) and not one.manual
            ]
        is_command = turn.kind is TurnKind.DETECTED and not (row.hooked or row.profiled)
        if is_command and turn.prompt and journey.folder and journey.read_turn != turn.number:
            journey.read_turn = turn.number
            found |= dict.fromkeys(places.named_in(turn.prompt, journey.folder), -math.inf)
        if leg.timed and (now := time.monotonic()) >= journey.next_look:
            seen = processes_under(row.pid) if row.pid else []
            journey.pids = {one.pid for one in seen}
            for folder, started in {one.folder: one.started for one in seen}.items():
                # A server that has long been running in another repository is no sign of work there.
                place = places.of(folder)
                if place and (places.is_worktree(place.root) or started > turn.started - 1):
                    found.setdefault(place, max(began, journey.looked))
            journey.looked = now
            journey.next_look = now + max(_LOOK_SECONDS, _LOOK_REST * (time.monotonic() - now))
        leg.progress.pids = journey.pids
        for place in found.keys() - {places.home}:
            self._visit(journey, row.number, place).since.setdefault(turn.number, found[place])

    def _own_worktree(self, journey: _Journey, started: float, places: Places) -> Place | None:
        """An agent may work in the worktree that it made while none of its processes is ever there."""
        if journey.wants_worktree and journey.worktree is None:
            taken = {other.worktree.root for other in self._journeys.values() if other.worktree}
            made = ((made_at(root) or 0, root) for root in places.worktrees() if root not in taken)
            first = min((pair for pair in made if pair[0] >= started - FINE_TICK), default=None)
            journey.worktree = first and places.of(first[1])
        return journey.worktree

    def _adopt_new_worktrees(self, journey: _Journey, leg: _Leg, places: Places) -> None:
        """A command may make a worktree and be done there before anyone can see it at work."""
        doing = (Activity.SHELL, Activity.WORKING)
        spans = [one for one in leg.progress.records if isinstance(one, SpanRecord) and one.activity in doing]
        for root in places.worktrees() if spans else ():
            made = made_at(root)
            if made is None or (root, made) in journey.judged:
                continue
            born = monotonic_of(made)
            span = next((one for one in reversed(spans) if one.start - FINE_TICK < born <= one.end), None)
            if span and span.end == math.inf:
                continue  # The command that made it is still running, so judge it later.
            journey.judged.add((root, made))
            place = places.of(root) if span else None
            if not (span and span.turn and place) or place == places.home:
                continue
            is_taken = Store.exists(place.store) or is_used_by_others(root, journey.pids | {os.getpid()})
            if place.store in journey.visits or not is_taken:
                visit = self._visit(journey, leg.progress.row.number, place)
                calls = (one for one in leg.progress.records if isinstance(one, CallRecord))
                if call := next((one for one in calls if one.id == span.id), None):
                    visit.calls[call.key] = None
                else:
                    visit.since[int(span.turn)] = -math.inf

    # Elsewhere.

    def _update(self, visit: Visit, leg: _Leg) -> None:
        place, progress, tools = visit.place, leg.progress, leg.tools.get(visit.place.store, [])
        is_new = not Store.exists(place.store)
        if not (is_new or tools or visit.is_behind(progress)) or (is_new and not _is_ready(place)):
            return
        before = dict(visit.numbers)
        try:
            with self._open(Workspace(place.root), place.store) as recorder:
                try:
                    if is_new:
                        self._begin(recorder, visit, leg)
                    visit.update(recorder, progress, tools)
                except WorkspaceGone:
                    visit.abandon(recorder, progress)
        except (TurndError, sqlite3.DatabaseError, OSError) as error:
            log.warning("following into %r: %s", str(place.root), error)
            visit.numbers = before
            if tools or leg.latest in visit.since:
                leg.unrecorded.append((leg.latest, place.root, UNWRITABLE))
        name = place.store.name
        leg.linked += [
            (turn, Counterpart(name, there)) for turn, there in visit.numbers.items() - before.items()
        ]
        leg.unlinked += [
            Counterpart(name, there)
            for turn, there in before.items() - visit.numbers.items()
            if turn in progress.turns
        ]

    def _begin(self, recorder: Recorder, visit: Visit, leg: _Leg) -> None:
        """The baseline of a worktree made in this session is its commit. Any other is taken as it is now."""
        place, made = visit.place, made_at(visit.place.root)
        with recorder.lock:
            recorder.from_first_checkout = made is not None and made >= leg.progress.row.started - FINE_TICK
            with recorder.holding() as recording:
                recorder.whereabouts.save(ignored=place.ignored)
                paths = [] if recorder.from_first_checkout else list(recording.store.files.tree())
        turn = leg.progress.turns.get(leg.latest)
        if turn and turn.number in visit.since:
            until = math.inf if turn.outcome is Outcome.OPEN else (turn.ended or 0) + FINE_TICK
            for path in paths:
                with suppress(OSError):
                    if turn.started - FINE_TICK < os.lstat(place.root / path).st_ctime < until:
                        leg.unrecorded.append((turn.number, place.root / path, TOO_LATE))


def _is_ready(place: Place) -> bool:
    """Whether a new worktree is fully checked out. Git writes its index after its files."""
    git_dir = git_dir_of(place.root)
    return place.root.is_dir() if git_dir is None else (git_dir / "index").exists()
