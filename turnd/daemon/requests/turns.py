"""Turns that the user starts and ends by hand."""

from turnd.daemon.capturer import Capturer
from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, WorkspaceRequest, route
from turnd.daemon.sessions import LiveSessions, Member
from turnd.errors import BadUsage, TurndError
from turnd.model import (
    MANUAL_AGENT,
    NOBODY,
    Evidence,
    Turn,
    TurnKind,
)
from turnd.turns.session_events import ManualEnd, ManualStart, ModeSet


class AboutSession(WorkspaceRequest):
    session: str | None = None  # As the user named it.
    token: str | None = None  # Of the wrapper that the command runs under.
    dry_run: bool = False


def _named(sessions: LiveSessions, name: str) -> Member | None:
    """None stands for the manual session, which exists only while it has a turn open."""
    if name == MANUAL_AGENT:
        return sessions.find(lambda row: row.agent == MANUAL_AGENT)
    found = [member for member in sessions if name in (member.row.author, member.row.name)]
    if len(found) != 1:
        problem = "Several live sessions are" if found else "No live session is"
        raise TurndError(f"{problem} called {name}", "See their numbers with `turnctl status`.")
    return found[0]


def _choose(sessions: LiveSessions, request: AboutSession, candidates: list[Member]) -> Member | None:
    if request.session:
        return _named(sessions, request.session)
    if inside := next((member for member in candidates if member.row.key == request.token), None):
        return inside
    if len(candidates) > 1:
        names = ", ".join(f"{member.row.author} ({member.row.agent})" for member in candidates)
        raise BadUsage(f"Several sessions are live: {names}", "Name one, as in `--session s1`.")
    return next(iter(candidates), None)


def _with_open_turn(sessions: LiveSessions, request: AboutSession) -> tuple[Member, Turn]:
    working = [member for member in sessions if member.session.turn]
    manual = [m for m in working if (turn := m.session.turn) and turn.kind is TurnKind.MANUAL]
    member = _choose(sessions, request, manual or working)
    if member is None or (turn := member.session.turn) is None:
        raise TurndError("No turn is open", "Start one with `turnctl start`.")
    return member, turn


class StartTurn(AboutSession):
    prompt: str | None = None


@route
def start_turn(context: Context, request: StartTurn) -> Message:
    with context.holding(request) as (recorder, (_, capturer, sessions)):
        manual = _named(sessions, MANUAL_AGENT)
        member = _choose(sessions, request, [m for m in sessions if m.row.wrapped]) or manual
        if member and (turn := member.session.turn) and turn.kind is TurnKind.MANUAL:
            raise TurndError(f"Turn {turn.number} is still open", "Run `turnctl end`, or `turnctl cancel`.")
        if request.dry_run:
            return {"turn": None, "session": member and member.row.author}
        with recorder.writing():
            capturer.capture_boundary()
            session = (member or sessions.manual()).session
            session.apply(ManualStart(request.prompt))
            assert session.turn
            return {"turn": session.turn.number, "session": session.row.author}


@route
def end_turn(context: Context, request: AboutSession) -> Message:
    with context.holding(request) as (recorder, (store, capturer, sessions)):
        member, turn = _with_open_turn(sessions, request)
        if not request.dry_run:
            with recorder.writing():
                _close(capturer, sessions, member)
        return {"turn": turn.number, "files": store.ledger.count_files(turn.number)}


@route
def cancel_turn(context: Context, request: AboutSession) -> Message:
    with context.holding(request) as (recorder, (store, capturer, sessions)):
        member, turn = _with_open_turn(sessions, request)
        if not request.dry_run:
            with recorder.writing():
                _close(capturer, sessions, member)
                for change in store.ledger.of_turn(turn.number):
                    # A change that was credited only because the turn was open has no author again.
                    timed = change.credit.evidence is Evidence.TIMING
                    store.ledger.recredit([change.id], NOBODY if timed else change.credit._replace(turn=None))
                store.turns.delete(turn.number)
                sessions.move_turn(turn.number, None)
        return {"turn": turn.number}


def _close(capturer: Capturer, sessions: LiveSessions, member: Member) -> None:
    capturer.capture_boundary()
    member.session.apply(ManualEnd())
    if member.row.agent == MANUAL_AGENT:
        sessions.dismiss(member)


class SetMode(AboutSession):
    manual: bool


@route
def set_mode(context: Context, request: SetMode) -> Message:
    with context.holding(request) as (recorder, (_, capturer, sessions)):
        member = _choose(sessions, request, [m for m in sessions if m.row.agent != MANUAL_AGENT])
        if member is None:
            raise TurndError("No agent is running here", "Start one with `turnd run -- COMMAND`.")
        if not request.dry_run:
            with recorder.writing():
                capturer.capture_boundary()
                member.session.apply(ModeSet(request.manual))
        return {"session": member.row.author}
