"""The groups that the tree lists, limited to the command line's SEL and paths."""

import math
from collections.abc import Iterable, Sequence
from heapq import merge

from turnctl.invocation import Invocation
from turnctl.render.turns import turn_author
from turnctl.review.content import Group, Grouping, Outline
from turnd.api import Project
from turnd.api.authors import AuthorDirectory
from turnd.api.selectors import LATEST, PENDING
from turnd.api.work import Work
from turnd.model import OUTSIDE, Change, Turn, TurnKind, session_of
from turnd.text import headline


class Outliner:
    def __init__(self, invocation: Invocation, selector: str | None, scope: Work | None) -> None:
        self._invocation = invocation
        self._selector, self._scope = selector, scope
        self._once_pending: set[int] = set()

    @property
    def first_grouping(self) -> Grouping:
        author = self._scope and self._scope.selector.author
        return Grouping.AUTHOR if author and session_of(author) is None else Grouping.TURN

    def outline(self, project: Project, grouping: Grouping) -> Outline:
        paths, scope = self._invocation.paths, self._scope
        if scope and (change := scope.selector.change):
            groups = {f"c{change}": _of_change(each) for each in scope.changes[-1:]}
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
        turns = self._turns(project)
        rows = [
            ((turn.start, turn.number), f"{lead}{turn.number}", Group(turn_author(turn), turn))
            for turn in turns
        ]
        unsure = [
            ((change.id - 1, math.inf), f"c{change.id}", _of_change(change))
            for change in self._unsure(project)
        ]
        return {name: group for _, name, group in reversed(list(merge(rows, unsure, key=lambda row: row[0])))}

    def _unsure(self, project: Project) -> Sequence[Change]:
        """The changes that one of several agents made. They belong to no turn until they are assigned."""
        scope, changes = self._scope, project.review.unassigned(self._invocation.paths)
        if scope is None or scope.selector.word == PENDING or not changes:
            return changes
        near = {
            change.id for change in project.select(self._selector or LATEST, self._invocation.paths).ambiguous
        }
        return [change for change in changes if change.id in near]

    def _turns(self, project: Project) -> list[Turn]:
        paths = self._invocation.paths
        author, span, _, word = self._scope.selector if self._scope else (None, None, None, None)
        turns = [entry.record for entry in project.turns(session=author, paths=paths)]
        if self._scope and not any(self._scope.selector):  # A list, or git's commits.
            named = {turn.number for turn in self._scope.turns}
            return [turn for turn in turns if turn.number in named]
        if word == PENDING:
            # A turn stays listed after it is kept, so that the tree does not shift while the user reads.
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
        if self._scope and not any(self._scope.selector):
            found &= {change.credit.author for change in self._scope.changes}
        authors, when = project.authors, f":{span[0]}..{span[1]}" if span else ""
        return {
            author + when: Group(author, None, "  ".join(filter(None, _about(author, authors))))
            for author in _with_sessions(filter(None, found))
            if only in (None, author, author.partition(".")[0])
        }


def _of_change(change: Change) -> Group:
    return Group(change.credit.author, None, headline(change.path), change)


def _about(author: str, authors: AuthorDirectory) -> list[str]:
    agent = "" if "." in author else authors.label(author).partition(" ")[2]
    return [agent, authors.description(author)]


def _with_sessions(authors: Iterable[str]) -> list[str]:
    """The newest session first, each above its subagents; then the user, and the rest."""
    every = {name for author in authors for name in (author, author.partition(".")[0])}
    return sorted(every, key=lambda name: (-(session_of(name) or 0), name != OUTSIDE, len(name), name))
