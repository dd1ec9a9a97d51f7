"""Requests of `turnd run` and `turnd attach`, each of which keeps one connection for its session."""

import json
import sqlite3
import time
from collections import defaultdict
from contextlib import closing, suppress
from typing import Annotated

from pydantic import Field

from turnd.agents.profile import load_profile, profile_names
from turnd.agents.profile_files import GENERIC
from turnd.daemon.abandoning import end_session, store_alone
from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, Request, WorkspaceRequest, route
from turnd.daemon.recorder import Recorder, Recording
from turnd.daemon.sessions import Member
from turnd.errors import BadUsage, TurndError
from turnd.locations import Locations
from turnd.model import NameSource, Session
from turnd.recording.observer import WorkspaceGone
from turnd.store.reach import Reach
from turnd.store.store import Store
from turnd.text import counted
from turnd.turns.events import EventKind, TerminalEvent
from turnd.turns.session_events import GuestArrived

_NOTICE_EVERY = 0.2
_HELD_UP_SECONDS = 0.5


class OpenSession(WorkspaceRequest):
    key: Annotated[str, Field(min_length=1, max_length=200)]
    agent: str
    name: str | None = None
    pid: Annotated[int, Field(gt=0, lt=1 << 31)]
    host: str | None = None  # The key of the wrapped session in whose terminal this one runs.


class _Binding:
    """A connection's session. It holds the key, since a recorder may rebuild its sessions at any time."""

    def __init__(self, context: Context, recorder: Recorder, request: OpenSession) -> None:
        self.recorder = recorder
        self._context = context
        self._request = request
        self._noticed = 0.0
        agent = request.agent
        self._profiled = agent != GENERIC and agent in profile_names(context.locations)
        if self._profiled:
            load_profile(agent, context.locations)  # The wrapper leaves the validating to us.

    def member(self, recording: Recording) -> Member:
        request = self._request
        member = recording.sessions.admit(request.key, request.agent, wrapped=True, pid=request.pid)
        member.session.update(profiled=self._profiled)
        return member

    def tell_of_changes(self) -> None:
        if time.monotonic() - self._noticed > _NOTICE_EVERY:
            self._noticed = time.monotonic()
            self._context.peer.offer({"notice": "files"})

    def close(self) -> Session | None:
        """Returns the session, if it was still ours to end."""
        recorder, key = self.recorder, self._request.key
        with recorder.lock:
            if recorder.listeners.get(key) != self.tell_of_changes:
                return None  # Closed already, or taken over by a newer connection.
            del recorder.listeners[key]
            try:
                with recorder.writing() as recording:
                    member = recording.sessions.find(lambda row: row.key == key)
                    if member is None:
                        return None
                    if member.session.now.open_turn or member.session.now.spans or self._request.host:
                        recording.capturer.capture_boundary()
                    recording.sessions.dismiss(member)
                    return member.row
            except WorkspaceGone:  # An agent may well remove its own worktree.
                with store_alone(recorder) as store:
                    end_session(store, key)
                return None


def _summary(store: Store, session: Session, locations: Locations) -> Message:
    turns = [turn.number for turn in store.turns.select("session = ?", [session.number])]
    files, elsewhere = _count_files(store, turns), defaultdict[str, list[int]](list)
    for _, (name, there) in Reach(store).counterparts_of(turns):
        elsewhere[name].append(there)
    for name, theirs in elsewhere.items():
        with (
            suppress(TurndError, sqlite3.Error),
            closing(Store.open_for_reading(locations.stores / name)) as other,
        ):
            files += _count_files(other, theirs)
    return {"session": session.author, "turns": len(turns), "files": files}


def _count_files(store: Store, turns: list[int]) -> int:
    """A file counts if the turns have left it other than they found it. A rename counts once."""
    changes = store.ledger.select("turn IN (SELECT value FROM json_each(?))", [json.dumps(turns)])
    before = {change.path: change.before for change in reversed(changes)}
    last = {change.path: change for change in changes if not change.crosses_file_set}.values()
    return sum(c.after != before[c.path] and (c.after.exists or not c.partner) for c in last)


def _binding(context: Context) -> _Binding:
    binding: _Binding | None = context.state.get("session")
    if binding is None:
        raise BadUsage("This connection has no session")
    return binding


@route
def open_session(context: Context, request: OpenSession) -> Message:
    recorder = context.peer.cleanups.enter_context(context.recorder(request))
    binding = _Binding(context, recorder, request)
    with recorder.writing(context.peer.progress) as recording:
        session = binding.member(recording).session
        session.rename(request.name or "", NameSource.USER)
        if host := recording.sessions.find(lambda row: row.key == request.host):
            host.has_hosted = True
            host.session.apply(GuestArrived(request.key))
        recorder.listeners[request.key] = binding.tell_of_changes
        context.state["session"] = binding
        context.peer.cleanups.callback(binding.close)
        reply = {
            "session": session.row.number,
            "last_event": session.row.last_event,
            "warnings": _warnings(recording) if session.row.number == 1 else [],
        }
    context.registry.follow(recorder)  # The folder in which the agent starts may need a baseline too.
    return reply


def _warnings(recording: Recording) -> list[str]:
    skipped = len(recording.store.files.skipped()) + len(recording.capturer.observer.tree.unreadable)
    return [f"{counted(skipped, 'path')} cannot be recorded; see `turnctl status`"] if skipped else []


class Terminal(Request):
    sequence: Annotated[int, Field(gt=0, lt=1 << 62)]
    event: TerminalEvent
    decided: float | None = None


@route
def terminal(context: Context, request: Terminal) -> Message:
    binding = _binding(context)
    binding.recorder.last_request = time.monotonic()
    with binding.recorder.writing() as recording:
        member = binding.member(recording)
        if request.sequence > member.row.last_event:
            if request.event.kind is EventKind.SUBMITTED:
                member.submitted = time.monotonic()
            held_up = request.decided and time.time() - request.decided > _HELD_UP_SECONDS
            member.session.see(request.event, request.decided if held_up else None)
            member.session.update(last_event=request.sequence)
    binding.recorder.wake.set()
    return {}


@route
def close_session(context: Context, request: Request) -> Message:
    binding = _binding(context)
    session = binding.close()
    del context.state["session"]
    context.registry.follow(binding.recorder)
    if session is None or not binding.recorder.config.run.summary:
        return {}
    with binding.recorder.holding() as recording:
        return _summary(recording.store, session, context.locations)
