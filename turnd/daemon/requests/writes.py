"""Writing to the work tree, and marking work as kept. `turnctl` plans; only the daemon writes."""

import base64
from contextlib import suppress
from typing import Annotated

from pydantic import Field

from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, Number, Request, WorkspaceRequest, route
from turnd.errors import BadUsage, StalePlan, TurndError
from turnd.model import Kind, Version
from turnd.plans.plan import Plan, Write
from turnd.store.blobs import digest_of
from turnd.store.label import workspace_of
from turnd.store.links import marks_from_json
from turnd.store.marks import KeptMarks
from turnd.store.operations import Action, Operations
from turnd.store.reach import Joint, Reach, home_of
from turnd.store.store import Store
from turnd.writing.operation import check, perform

Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
WireVersion = tuple[Kind, Digest | None, Annotated[int, Field(ge=0, le=0o7777)], Number]
LineIndex = Annotated[int, Field(ge=-(1 << 26), le=1 << 26)]
WireMarks = list[tuple[Number, list[tuple[LineIndex, LineIndex] | str] | None]]
WireWrite = tuple[str, str, WireVersion, WireVersion, WireMarks | None]


class Offer(Request):
    """One piece of a plan, which may be too large for one request.

    Pieces are kept until the connection ends.
    """

    writes: list[WireWrite] = Field(default_factory=list)
    contents: list[tuple[Digest, str]] = Field(default_factory=list)  # The next piece of each, in base64.


@route
def offer(context: Context, request: Offer) -> Message:
    context.state.setdefault("writes", []).extend(request.writes)
    contents = context.state.setdefault("contents", {})
    for digest, piece in request.contents:
        contents.setdefault(digest, []).append(base64.b64decode(piece))
    return {}


class WritePlan(WorkspaceRequest):
    action: Action
    subject: str
    folders: list[str]
    sessions: dict[Number, str]
    takes_back: Number | None = None
    joint: Joint | None = None
    force: bool = False
    dry_run: bool = False


@route
def write_plan(context: Context, request: WritePlan) -> Message:
    """Writes what was offered. Replies with the sessions that turnd will tell, so that the user need not."""
    contents = {digest: b"".join(pieces) for digest, pieces in context.state.pop("contents", {}).items()}
    if any(digest_of(content).hex() != digest for digest, content in contents.items()):
        raise BadUsage("A content reached the daemon damaged", "Run the command again.")
    writes = [
        Write(
            old,
            new,
            _version(before),
            _version(after),
            contents.get(after[1]),
            (),
            None if taken_out is None else marks_from_json(taken_out),
        )
        for old, new, before, after, taken_out in context.state.pop("writes", [])
    ]
    plan = Plan(request.action, request.subject, writes, folders=set(request.folders))
    plan.takes_back, plan.sessions = request.takes_back, request.sessions
    with context.holding(request) as (recorder, (store, capturer, _)):
        with recorder.writing():
            capturer.capture(sweep=True)
        operations, root = Operations(store), recorder.workspace.root
        if plan.takes_back and plan.takes_back not in [op.id for op in operations.redoable()[:1]]:
            raise StalePlan("Another undo or redo came in between, so nothing was written", "Run it again.")
        unaware = operations.yet_to_hear(plan.takes_back)
        hooked = _hooked(store, plan) if recorder.config.recording.tell_agent_of_undo else {}
        notes = {session: plan.sessions[session] for session in hooked.keys() - unaware}
        if request.dry_run:
            check(store, root, plan, request.force)
        else:
            try:
                perform(store, root, plan, notes, request.force)
                if request.joint and not plan.takes_back:
                    for written in operations.redoable()[:1]:
                        Reach(store).set_joint(written.id, request.joint)
            finally:
                capturer.adopt(path for write in writes for path in (write.old_path, write.path))
                if operations.unfinished():
                    recorder.close()  # Opening it again settles the journal before anything is captured.
        # The user may already have told a session that has ended.
        running = {session for session in hooked if hooked[session]}
        visitors = {number: home for number in notes if (home := home_of(store.sessions.get(number)))}
        with recorder.writing():
            passed_on = [
                (home, note)
                for number, home in visitors.items()
                for note in store.sessions.take_notes(number)
            ]
    for (name, session), note in passed_on:
        _leave_note_at_home(context, name, session, f"In {root}: {note}")
    return {"told": sorted(running & notes.keys()), "unaware": sorted(running & unaware)}


def _leave_note_at_home(context: Context, name: str, session: int, note: str) -> None:
    """An agent that came from another workspace gets its notes there."""
    folder = context.locations.stores / name
    if (workspace := workspace_of(folder)) and Store.exists(folder):
        with (
            suppress(TurndError),
            context.registry.using(workspace, folder) as home,
            home.writing() as recording,
        ):
            recording.store.sessions.leave_note(session, note)


def _version(wire: WireVersion) -> Version:
    kind, digest, mode, size = wire
    if kind is Kind.NOT_CAPTURED or (kind is Kind.ABSENT) != (digest is None):
        raise BadUsage("A plan may hold only versions that are captured")
    return Version(kind, bytes.fromhex(digest) if digest else None, mode, size)


def _hooked(store: Store, plan: Plan) -> dict[int, bool]:
    """The plan's sessions that take notes, each with whether it is still running."""
    sessions = filter(None, map(store.sessions.find, plan.sessions))
    return {session.number: session.ended is None for session in sessions if session.hooked}


class SetMarks(WorkspaceRequest):
    marks: WireMarks


@route
def set_marks(context: Context, request: SetMarks) -> Message:
    with context.holding(request) as (recorder, (store, _, _)), recorder.writing():
        KeptMarks(store).set(marks_from_json(request.marks))
        return {}
