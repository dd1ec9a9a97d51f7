"""The groups of the tree, within what the command line asked for."""

from collections.abc import Iterable

from turnctl.invocation import Invocation
from turnctl.render.turns import turn_author
from turnctl.review.content import Group, Grouping, Outline
from turnd.api import Project
from turnd.api.authors import AuthorDirectory
from turnd.api.selectors import PENDING
from turnd.api.work import Work
from turnd.model import OUTSIDE, Turn, TurnKind, session_of
from turnd.text import headline


class Outliner:
    def __init__(self, invocation: Invocation, scope: Work | None) -> None:
        self._invocation = invocation
        self._scope = scope
        self._once_pending: set[int] = set()

    @property
    def first_grouping(self) -> Grouping:
        author = self._scope and self._scope.selector.author
        return Grouping.AUTHOR if author and session_of(author) is None else Grouping.TURN

    def outline(self, project: Project, grouping: Grouping) -> Outline:
        paths, scope = self._invocation.paths, self._scope
        if scope and (change := scope.selector.change):
            groups = {
                f"c{change}": Group(next((c.credit.author for c in scope.changes), None), None, f"c{change}")
            }
        else:
            groups = self._by_turn(project) if grouping is Grouping.TURN else self._by_author(project)
        newest = project.timeline.latest_working_turn(paths)
        latest = (name for name, group in groups.items() if group.turn and group.turn.number == newest)
        manual = (turn for turn in project.timeline.open_turns() if turn.kind is TurnKind.MANUAL)
        return Outline(
            grouping,
            groups,
            [live.session for live in project.live_sessions()],
            next(manual, None),
            next(latest, next(iter(groups), None)),
            scope.description if scope else headline(", ".join(paths)) or None,
            is_empty=not (project.turn() or project.timeline.latest_change()),
        )

    def _by_turn(self, project: Project) -> dict[str, Group]:
        author = self._scope.selector.author if self._scope else None
        if author and session_of(author) is None:
            return {}
        lead = f"{author}:" if author else ""
        return {
            f"{lead}{turn.number}": Group(turn_author(turn), turn) for turn in reversed(self._turns(project))
        }

    def _turns(self, project: Project) -> list[Turn]:
        paths = self._invocation.paths
        author, span, _, word = self._scope.selector if self._scope else (None, None, None, None)
        turns = [entry.record for entry in project.turns(session=author, paths=paths)]
        if word == PENDING:
            # A turn stays once it has been kept, or the tree would shift under the reader's hands.
            pending = project.select(PENDING, paths)
            self._once_pending.update(turn.number for turn in pending.turns)
            return [turn for turn in turns if turn.number in self._once_pending]
        return [turn for turn in turns if not span or span[0] <= turn.number <= span[1]]

    def _by_author(self, project: Project) -> dict[str, Group]:
        only, span = self._scope.selector[:2] if self._scope else (None, None)
        if span:
            changes = project.select(f"{span[0]}..{span[1]}", self._invocation.paths).changes
            found = {change.credit.author for change in changes if session_of(change.credit.author)}
        elif project.timeline.latest_change():
            found = {each.author for each in project.changes(self._invocation.paths)}
        else:
            found = set()
        authors, when = project.authors, f":{span[0]}..{span[1]}" if span else ""
        return {
            author + when: Group(author, None, "  ".join(filter(None, _about(author, authors))))
            for author in _with_sessions(filter(None, found))
            if only in (None, author, author.partition(".")[0])
        }


def _about(author: str, authors: AuthorDirectory) -> list[str]:
    agent = "" if "." in author else authors.label(author).partition(" ")[2]
    return [agent, authors.description(author)]


def _with_sessions(authors: Iterable[str]) -> list[str]:
    """The newest session first, each above its subagents; then the user, and the rest."""
    every = {name for author in authors for name in (author, author.partition(".")[0])}
    return sorted(every, key=lambda name: (-(session_of(name) or 0), name != OUTSIDE, len(name), name))
