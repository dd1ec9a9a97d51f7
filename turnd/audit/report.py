"""An audit of agents' work: by which route each change came, what did not survive, and what was not seen."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from turnd.audit.overwritten import Finding, findings
from turnd.errors import TurndError
from turnd.model import (
    MANUAL_AGENT,
    Approval,
    Change,
    Evidence,
    Outcome,
    Session,
    Turn,
    is_subagent,
    session_of,
)
from turnd.store.lineage import Lineage
from turnd.store.store import Store
from turnd.text import counted, headline
from turnd.views.selection import Selection


class Route(StrEnum):
    DECIDED = "decided"
    AUTO = "auto"
    SUBAGENT = "subagent"
    UNKNOWN = "unknown"


def route_of(change: Change) -> Route | None:
    """None for what no session made."""
    if session_of(change.credit.author) is None:
        return None
    return Route.SUBAGENT if is_subagent(change.credit.author) else Route(change.credit.approval)


@dataclass
class Tally:
    changes: int = 0
    added: int = 0
    removed: int = 0
    approved: int = 0  # Changes that a dialog was shown for, on whatever route.
    paths: set[str] = field(default_factory=set)

    def count(self, change: Change) -> None:
        self.changes += 1
        self.added += change.added or 0
        self.removed += change.removed or 0
        self.approved += change.credit.approval is Approval.DECIDED
        self.paths.add(change.path)


class Report(NamedTuple):
    description: str
    sessions: Sequence[Session]
    turns: Sequence[Turn]
    total: Tally
    routes: dict[Route, Tally]  # Every route is there.
    files: dict[str, dict[Route, Tally]]  # By path; only the routes that changed it.
    undone: Sequence[Finding]
    unseen: Sequence[str]  # Sentences, safe to print, on what the figures may lack.
    has_gaps: bool  # Later work was forgotten, so `undone` may lack something.


def latest_session(store: Store) -> str:
    """The SEL of the session that most recently began a turn."""
    for turn in store.turns.select("session IS NOT NULL", last=1):
        return f"s{turn.session}"
    raise TurndError(
        "No session has had a turn yet",
        "Start an agent with `turnd run -- claude`, or read Claude Code's own records with `--transcripts`.",
    )


def once_each(changes: Sequence[Change]) -> list[Change]:
    """The changes to count: each rename once, no path that merely entered the file set, and no file that one
    turn both created and deleted."""
    lives: dict[tuple[int | None, str], list[Change]] = {}
    for change in sorted(changes):
        lives.setdefault((change.credit.turn, change.path), []).append(change)
    passing = {
        change.id
        for (turn, _), own in lives.items()
        if turn and not (own[0].before.exists or own[-1].after.exists or any(c.partner for c in own))
        for change in own
    }
    counting = (c for c in changes if not c.crosses_file_set and c.id not in passing)
    return [c for c in counting if not (c.partner and not c.after.exists)]


def build_report(store: Store, selection: Selection) -> Report:
    total, routes = Tally(), {route: Tally() for route in Route}
    files: dict[str, dict[Route, Tally]] = {}
    for change in once_each(selection.changes):
        if route := route_of(change):
            for tally in (total, routes[route], files.setdefault(change.path, {}).setdefault(route, Tally())):
                tally.count(change)
    turns = _turns_of(store, selection)
    numbers = {turn.session for turn in turns} | {session_of(selection.selector.author)}
    sessions = [store.sessions.get(number) for number in sorted(filter(None, numbers))]
    gaps = about_forgotten(store, selection.changes)
    unseen = [*_about_sessions(sessions, turns), *_about_changes(store, selection), *gaps]
    undone = findings(store, once_each(selection.changes))
    files = dict(sorted(files.items()))
    return Report(selection.description, sessions, turns, total, routes, files, undone, unseen, bool(gaps))


def about_forgotten(store: Store, changes: Sequence[Change]) -> list[str]:
    """A sentence, if work that came after `changes` in their files has been forgotten."""
    if not changes or not store.ledger.has("author IS NULL AND id > ?", [min(changes).id]):
        return []
    lineage = store.cached(Lineage)
    later = (change for group in lineage.by_file(changes) for change in lineage.onward(group[0])[1:])
    lost = {change.path: change for change in later if change.credit.evidence is Evidence.FORGOTTEN}
    if not lost:
        return []
    names = _names(list(lost.values()))
    return [f"Later work was forgotten, so what it reverted or overwrote is not known ({names})."]


def _turns_of(store: Store, selection: Selection) -> Sequence[Turn]:
    """The selection's turns. For a whole session, that includes turns that changed nothing."""
    author = selection.selector.author
    if session_of(author) and not (is_subagent(author) or selection.selector.turns or selection.paths):
        return store.turns.select("session = ?", [session_of(author)])
    return selection.turns


def _about_sessions(sessions: Sequence[Session], turns: Sequence[Turn]) -> Iterator[str]:
    for session in sessions:
        if session.agent == MANUAL_AGENT:
            yield f"{session.author}'s turns were marked by hand, so no dialog or subagent could be seen."
        elif not session.hooked:
            dialogs = "dialogs were read from its screen" if session.profiled else "its dialogs are not known"
            yield f"{session.author} had no hooks: {dialogs}, and subagents' work counts as its own."
    for turn in turns:
        if turn.outcome is Outcome.OPEN:
            yield f"Turn {turn.number} is still open."


def _about_changes(store: Store, selection: Selection) -> Iterator[str]:
    changes = once_each(selection.changes)
    if others := sum(route_of(change) is None for change in changes):
        yield f"Not counted: {counted(others, 'change')} that no session made."
    if unsure := selection.ambiguous:
        yield f"Not counted: {counted(len(unsure), 'ambiguous change')} ({_names(unsure)})."
    if inferred := [change for change in changes if change.credit.evidence.inferred]:
        yield f"Credited by time alone, so perhaps a save of yours: {counted(len(inferred), 'change')}."
    if whole := [change for change in changes if change.added is None]:
        yield f"No lines are counted in binary, very large or uncaptured files ({_names(whole)})."
    if skipped := sorted(store.files.skipped()):
        yield f"Not captured: {counted(len(skipped), 'file')} ({headline(', '.join(skipped[:20]))})."


def _names(changes: Sequence[Change]) -> str:
    return headline(", ".join(dict.fromkeys(change.path for change in changes[:20])))


class SessionSummary(NamedTuple):
    session: Session
    turns: int
    last_active: float
    total: Tally
    routes: dict[Route, int]  # How many of the session's changes came by each route.


def summarise_sessions(store: Store, since: float = 0, until: float = math.inf) -> list[SessionSummary]:
    """The sessions that began or had a turn within a period, oldest first, each counted whole."""
    summaries = []
    for session in store.sessions.select():
        turns = store.turns.select("session = ?", [session.number])
        spans = [(turn.started, math.inf if turn.ended is None else turn.ended) for turn in turns]
        spans.append((session.started, session.started))
        if not any(started <= until and ended >= since for started, ended in spans):
            continue
        total, routes = Tally(), dict.fromkeys(Route, 0)
        for change in once_each(
            store.ledger.select("author = ? OR author GLOB ?", [session.author, f"{session.author}.*"])
        ):
            total.count(change)
            routes[route_of(change) or Route.UNKNOWN] += 1
        last_active = max(started if ended == math.inf else ended for started, ended in spans)
        summaries.append(SessionSummary(session, len(spans) - 1, last_active, total, routes))
    return summaries
