"""Requests about the daemon itself, and about keeping up with a workspace."""

import os

from turnd import __version__
from turnd.daemon.abandoning import store_alone
from turnd.daemon.auditor import audit_ended_turns
from turnd.daemon.bursts import Bursts
from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, Request, WorkspaceRequest, route
from turnd.daemon.recorder import Recorder
from turnd.store.meta import MetaKey
from turnd.store.store import Store


@route
def ping(context: Context, request: Request) -> Message:
    """A folder that is gone is listed only if it should be recorded."""
    workspaces = {
        str(recorder.workspace.root): recorder.trouble and [recorder.trouble.message, recorder.trouble.hint]
        for recorder in context.registry.recorders()
        if recorder.watched or recorder.listeners or not recorder.is_gone
    }
    return {
        "pid": os.getpid(),
        "version": __version__,
        "on_demand": context.on_demand,
        "workspaces": workspaces,
    }


@route
def stop(context: Context, request: Request) -> Message:
    context.stop()
    return {}


class Sync(WorkspaceRequest):
    sweep: bool = False


@route
def sync(context: Context, request: Sync) -> Message:
    with context.holding(request) as (recorder, recording), recorder.writing():
        recording.capturer.capture(sweep=request.sweep)
        for member in recording.sessions:
            member.session.follow_transcript()
        return {"position": recording.store.ledger.position()}


@route
def audit(context: Context, request: WorkspaceRequest) -> Message:
    with context.recorder(request) as recorder:
        audit_ended_turns(recorder)
    return {}


class Watch(WorkspaceRequest):
    on: bool


@route
def watch(context: Context, request: Watch) -> Message:
    if not (request.on or os.path.isdir(request.workspace.root)):
        with context.recorder(request) as recorder:
            _unwatch_missing(recorder)
        return {"files": 0}
    with context.holding(request) as (recorder, (store, capturer, _)), recorder.writing():
        capturer.capture()
        capturer.bursts.close()
        store.set_meta(MetaKey.WATCHED, request.on)
        recorder.watched = request.on
        return {"files": capturer.observer.tree.count}


def _unwatch_missing(recorder: Recorder) -> None:
    """With no folder there can be no recording, so this goes straight to the store."""
    if Store.exists(recorder.folder):
        with store_alone(recorder) as store:
            Bursts(store).close()
            store.set_meta(MetaKey.WATCHED, False)
    recorder.watched, recorder.trouble = False, None
