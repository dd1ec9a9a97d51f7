"""The hook client's request: one event of an agent that may or may not be wrapped."""

import time
from contextlib import suppress
from pathlib import Path

import psutil

from turnd.agents.hooks.adapters import ADAPTERS
from turnd.daemon.client import Message
from turnd.daemon.effects import monotonic_of
from turnd.daemon.places import was_told_to_make_a_worktree
from turnd.daemon.protocol import Context, route
from turnd.daemon.recorder import Recorder
from turnd.daemon.sessions import Caller, LiveSessions, caller_of
from turnd.daemon.spool import HookMessage
from turnd.errors import BadInput
from turnd.git_dirs import made_at
from turnd.model import Session
from turnd.relatives import relatives_of
from turnd.store.from_disk import FINE_TICK
from turnd.store.store import Store
from turnd.workspace import Workspace, find_workspace

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "fish", "env"})
_TERMINAL_LAG = 0.4
_CLIENT_SECONDS = 1.6  # After this long the hook client has given up, and the agent has gone on.


@route
def hook(context: Context, request: HookMessage) -> Message:
    caller = caller_of(request)
    workspace = caller and _workspace(context, caller)
    if caller is None or workspace is None:
        return {}
    with context.registry.using(workspace) as recorder:
        ancestors = [] if _knows(recorder, caller.key, with_process=True) else _ancestors(context.peer.pid)
        caller = caller._replace(
            # A server that several runs share may descend from one wrapper, yet send the hooks of another.
            ancestors=[pid for pid, _ in ancestors if ADAPTERS[request.agent].trusts_token],
            pid=next((pid for pid, name in ancestors if name not in _SHELLS), None),
        )
        _let_terminal_catch_up(recorder, caller)
        with recorder.writing() as (_, _, sessions):
            if request.time and time.time() - request.time > _CLIENT_SECONDS:
                sessions.hear(caller, request, monotonic_of(request.time))
                return {}
            sessions.hear(caller, request, None)
            return sessions.reply(caller, request.payload)


def _sessions(recorder: Recorder) -> LiveSessions | tuple[()]:
    recording = recorder.recording
    return recording.sessions if recording else ()


def _knows(recorder: Recorder, key: str, with_process: bool = False) -> bool:
    return any(m.row.agent_key == key and (m.row.pid or not with_process) for m in _sessions(recorder))


def _workspace(context: Context, caller: Caller) -> Workspace | None:
    """The workspace of the hook's live session, wherever the agent has gone since.

    Otherwise that of the hook's folder, if it has a history.
    """
    recorders = context.registry.recorders()
    for recorder in recorders:
        if _knows(recorder, caller.key):
            return recorder.workspace
    for recorder in recorders:
        if caller.token in recorder.listeners:
            return recorder.workspace
    with suppress(BadInput, OSError, ValueError):
        workspace = find_workspace(Path(caller.cwd), context.locations, {})
        made = made_at(workspace.root)
        relatives = {one.store for one in relatives_of(workspace.root, context.locations)} if made else set()
        has_own = any(x.workspace == workspace and _wrapped(x, caller.agent) for x in recorders)
        for recorder in (one for one in recorders if one.folder in relatives and not has_own):
            makers = (
                row for row in _wrapped(recorder, caller.agent) if row.started < (made or 0) + FINE_TICK
            )
            if any(was_told_to_make_a_worktree(row.pid) for row in makers):
                return recorder.workspace
        # A new worktree of a repository that is being recorded is recorded too.
        if relatives or Store.exists(context.locations.store(workspace.root)):
            return workspace
    return None


def _wrapped(recorder: Recorder, agent: str) -> list[Session]:
    return [member.row for member in _sessions(recorder) if member.row.wrapped and member.row.agent == agent]


def _ancestors(pid: int) -> list[tuple[int, str]]:
    try:
        return [(parent.pid, parent.name()) for parent in psutil.Process(pid).parents()]
    except psutil.Error:
        return []


def _let_terminal_catch_up(recorder: Recorder, caller: Caller) -> None:
    """Waits for wrapped terminals, which may lag.

    Their events decide which session a hook with no token belongs to.
    """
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
