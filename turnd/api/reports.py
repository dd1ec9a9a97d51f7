"""The audit of some work: its routes, what did not survive, and what was not seen."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from turnd.api.backend import Backend
from turnd.api.elsewhere import NotRecorded, not_recorded, parts_abroad
from turnd.api.shapes import Shape, line_text
from turnd.api.transcripts import transcript_of
from turnd.audit.overwritten import Fate, Finding, findings
from turnd.audit.report import Route, Tally, about_forgotten, build_report, route_of
from turnd.model import Session, Turn, is_subagent
from turnd.text import counted, printable
from turnd.views.selection import Selection

if TYPE_CHECKING:
    from turnd.agents.transcripts.history import ShellWrite

__all__ = ["AuditReport", "Fate", "Finding", "Losses", "Route", "Tally", "route_of"]


class Losses(NamedTuple):
    findings: Sequence[Finding]
    turns: Mapping[int, Turn]  # The turns that lost work, and those that took it.
    unseen: Sequence[str] = ()  # Sentences, safe to print, on what the findings may lack.

    def to_json(self) -> list[Shape]:
        return [self._shape(finding) for finding in self.findings]

    def _shape(self, finding: Finding) -> Shape:
        shape: Shape = {"path": finding.path, "kind": finding.kind, "partly": finding.partly}
        for prefix, change in (("", finding.change), ("by_", finding.by)):
            turn = self.turns.get(change.credit.turn or 0)
            shape |= {
                f"{prefix}turn": change.credit.turn,
                f"{prefix}change": change.id,
                f"{prefix}author": change.credit.author,
                f"{prefix}prompt": turn.prompt if turn else None,
                f"{prefix}time": change.time,
            }
        return shape | {
            "lost": list(map(line_text, finding.lost)),
            "restored": list(map(line_text, finding.restored)),
        }


class AuditReport(NamedTuple):
    description: str
    sessions: Sequence[Session]
    turns: Sequence[Turn]
    total: Tally
    routes: Mapping[Route, Tally]  # Has an entry for every route.
    files: Mapping[str, Mapping[Route, Tally]]  # By path. Only the routes that changed the path are listed.
    losses: Losses
    unseen: Sequence[str]  # Sentences, safe to print, on what the figures may lack.
    has_gaps: bool  # Later work was forgotten, so `losses` may lack something.
    shell_writes: "Sequence[ShellWrite] | None"  # Only from transcripts, which cannot show their effects.
    not_recorded: Sequence[NotRecorded] = ()

    def to_json(self) -> Shape:
        shape = {
            "selection": self.description,
            "sessions": [session.author for session in self.sessions],
            "turns": len(self.turns),
            "routes": _routes_shape(self.routes),
            "files": [{"path": path, "routes": _routes_shape(routes)} for path, routes in self.files.items()],
            "undone": self.losses.to_json(),
            "warnings": [
                {"turn": turn.number, "text": text} for turn in self.turns for text in turn.warnings
            ],
            "unseen": self.unseen,
            "not_recorded": [entry._asdict() for entry in self.not_recorded],
        }
        if self.shell_writes is not None:
            shape["shell_writes"] = [write._asdict() for write in self.shell_writes]
        return shape


def _routes_shape(routes: Mapping[Route, Tally]) -> Shape:
    return {
        route: {
            "changes": tally.changes,
            "added": tally.added,
            "removed": tally.removed,
            "files": len(tally.paths),
            "approved": tally.approved,
        }
        for route, tally in routes.items()
    }


def report(backend: Backend, selection: Selection) -> AuditReport:
    found = build_report(backend.store, selection)
    unseen, commands = found.unseen, None
    if history := transcript_of(backend):
        turns, author = {turn.number for turn in found.turns}, selection.selector.author
        unseen = [*history.unseen(list(turns)), *unseen]
        commands = [
            write
            for write in history.shell_writes
            if write.turn in turns and (write.author == author or not is_subagent(author))
        ]
    for place, part in parts_abroad(backend, selection):
        if files := {change.path for change in part.changes}:
            also = f"It also changed {counted(len(files), 'file')} in {place.folder}"
            unseen = [*unseen, printable(f"{also}; see `turnctl report {place.selector(part.turns)}`.")]
    return AuditReport(
        found.description, found.sessions, found.turns, found.total, found.routes, found.files,
        _with_turns(backend, found.undone), unseen, found.has_gaps, commands,
        not_recorded(backend, selection),
    )  # fmt: skip


def losses(backend: Backend, selection: Selection) -> Losses:
    store, history = backend.store, transcript_of(backend)
    unseen = list(history.unseen([turn.number for turn in selection.turns])) if history else []
    unseen += about_forgotten(store, selection.changes)
    return _with_turns(backend, findings(store, selection.changes))._replace(unseen=unseen)


def _with_turns(backend: Backend, found: Sequence[Finding]) -> Losses:
    numbers = {change.credit.turn for finding in found for change in (finding.change, finding.by)}
    turns = map(backend.store.turns.find, filter(None, numbers))
    return Losses(found, {turn.number: turn for turn in turns if turn})
