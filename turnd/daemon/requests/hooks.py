"""The hook client's request: one event of an agent that may or may not be wrapped."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from turnd.agents.hooks.adapters import ADAPTERS
from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, Request, route
from turnd.daemon.recorder import Recorder
from turnd.daemon.sessions import Caller, LiveSessions
from turnd.errors import BadInput
from turnd.store.store import Store
from turnd.text import storable
from turnd.workspace import Workspace, find_workspace

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "fish", "env"})
_TERMINAL_LAG = 0.4


class Hook(Request):
    agent: str
    token: str | None = None
    payload: dict[str, Any]


@route
def hook(context: Context, request: Hook) -> Message:
    adapter = ADAPTERS.get(request.agent)
    origin = adapter.origin(request.payload) if adapter else None
    if adapter is None or origin is None:
        return {}
    token = request.token if adapter.trusts_token else None
    workspace = _workspace(context, origin.key, origin.cwd, token)
    if workspace is None:
        return {}
    with context.registry.using(workspace) as recorder:
        ancestors = [] if _knows(recorder, origin.key) else _ancestors(context.peer.pid)
        caller = Caller(
            request.agent,
            storable(origin.key),
            token,
            # A shared server may descend from one wrapper and serve another.
            [pid for pid, _ in ancestors if adapter.trusts_token],
            next((pid for pid, name in ancestors if name not in _SHELLS), None),
            adapter().takes_note(request.payload),
        )
        _let_terminal_catch_up(recorder, caller)
        with recorder.writing() as (_, capturer, sessions):
            member, feed = sessions.hear(caller)
            reply = feed.apply(request.payload)
            if feed.ended and not member.row.wrapped:
                capturer.capture_boundary()
                sessions.dismiss(member)
            return reply


def _sessions(recorder: Recorder) -> LiveSessions | tuple[()]:
    recording = recorder.recording
    return recording.sessions if recording else ()


def _knows(recorder: Recorder, key: str) -> bool:
    return any(member.row.agent_key == key for member in _sessions(recorder))


def _workspace(context: Context, key: str, cwd: str, token: str | None) -> Workspace | None:
    """A live session's own, wherever the agent has gone since; else the folder's, if it has a history."""
    recorders = context.registry.recorders()
    for recorder in recorders:
        if _knows(recorder, key):
            return recorder.workspace
    for recorder in recorders:
        if token in recorder.listeners:
            return recorder.workspace
    with suppress(BadInput, OSError, ValueError):
        workspace = find_workspace(Path(cwd), context.locations, {})
        if Store.exists(context.locations.store(workspace.root)):
            return workspace
    return None


def _ancestors(pid: int) -> list[tuple[int, str]]:
    try:
        return [(parent.pid, parent.name()) for parent in psutil.Process(pid).parents()]
    except psutil.Error:
        return []


def _let_terminal_catch_up(recorder: Recorder, caller: Caller) -> None:
    """A hook with no token is told from a wrapped session's by that session's terminal, which may lag."""
    deadline = time.monotonic() + _TERMINAL_LAG
    while time.monotonic() < deadline:
        with recorder.lock:
            sessions = _sessions(recorder)
            unbound = any(
                m.row.wrapped and m.row.agent == caller.agent and not m.row.agent_key for m in sessions
            )
            member = sessions.of_hook(caller) if sessions and unbound else None
            if not unbound or (member and (member.row.wrapped or not caller.prompting)):
                return
        time.sleep(0.02)
