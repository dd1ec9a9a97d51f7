"""The groups of the tree, within what the command line asked for."""

import os
import re
from collections.abc import Iterable

from turnctl.invocation import Invocation
from turnctl.render.authors import Authors
from turnctl.render.styles import Painter
from turnctl.render.turns import turn_author
from turnctl.review.content import Group, Grouping, Outline
from turnd.errors import TurndError
from turnd.history.live import live_sessions
from turnd.history.selection import PENDING, Selection, latest_turn, resolve
from turnd.history.timeline import TurnFilter, find_turns
from turnd.history.uncommitted import uncommitted_files
from turnd.model import OUTSIDE, Turn, TurnKind, author_of, session_of
from turnd.store.store import Store
from turnd.text import headline


class Outliner:
    def __init__(self, invocation: Invocation, scope: Selection | None) -> None:
        self._invocation = invocation
        self._scope = scope
        self._once_pending: set[int] = set()

    @property
    def first_grouping(self) -> Grouping:
        author = self._scope and self._scope.selector.author
        return Grouping.AUTHOR if author and session_of(author) is None else Grouping.TURN

    def outline(self, store: Store, grouping: Grouping) -> Outline:
        paths, scope = self._invocation.paths, self._scope
        if scope and (change := scope.selector.change):
            groups = {
                f"c{change}": Group(next((c.credit.author for c in scope.changes), None), None, f"c{change}")
            }
        else:
            groups = self._by_turn(store) if grouping is Grouping.TURN else self._by_author(store)
        try:
            newest = latest_turn(store, paths)
        except TurndError:
            newest = None
        latest = (name for name, group in groups.items() if group.turn and group.turn.number == newest)
        manual = (turn for turn in store.turns.open() if turn.kind is TurnKind.MANUAL)
        return Outline(
            grouping,
            groups,
            live_sessions(store),
            next(manual, None),
            next(latest, next(iter(groups), None)),
            scope.description if scope else headline(", ".join(paths)) or None,
            is_empty=not (store.turns.latest() or store.db.execute("SELECT 1 FROM changes").fetchone()),
        )

    def _by_turn(self, store: Store) -> dict[str, Group]:
        author = self._scope.selector.author if self._scope else None
        if author and session_of(author) is None:
            return {}
        lead = f"{author}:" if author else ""
        return {
            f"{lead}{turn.number}": Group(turn_author(turn), turn) for turn in reversed(self._turns(store))
        }

    def _turns(self, store: Store) -> list[Turn]:
        paths = self._invocation.paths
        if self._scope is None:
            return find_turns(store, TurnFilter(paths=paths))
        author, span, _, word = self._scope.selector
        session = session_of(author)
        subagent = author if session and author != author_of(session) else None
        turns = find_turns(store, TurnFilter([session] if session else None, subagent, paths=paths))
        if word == PENDING:
            # A turn stays once it has been kept, or the tree would shift under the reader's hands.
            pending = resolve(store, PENDING, paths, lambda: self._invocation.git)
            self._once_pending.update(turn.number for turn in pending.turns)
            return [turn for turn in turns if turn.number in self._once_pending]
        return [turn for turn in turns if not span or span[0] <= turn.number <= span[1]]

    def _by_author(self, store: Store) -> dict[str, Group]:
        only, span = self._scope.selector[:2] if self._scope else (None, None)
        if span:
            changes = store.ledger.select("turn BETWEEN ? AND ?", span, self._invocation.paths)
            found = {change.credit.author for change in changes if session_of(change.credit.author)}
        elif store.ledger.position():
            files = uncommitted_files(store, self._invocation.git, self._invocation.paths)
            found = {author for file in files for author in file.shares}
        else:
            found = set()
        authors, when = Authors(store, Painter(False)), f":{span[0]}..{span[1]}" if span else ""
        return {
            author + when: Group(author, None, "  ".join(filter(None, _about(author, authors))))
            for author in _with_sessions(filter(None, found))
            if only in (None, author, author.partition(".")[0])
        }


def turns_with_path(store: Store, pattern: re.Pattern[str]) -> set[int]:
    rows = store.db.execute("SELECT DISTINCT turn, path FROM changes WHERE turn IS NOT NULL")
    return {turn for turn, path in rows if pattern.search(os.fsdecode(path))}


def _about(author: str, authors: Authors) -> list[str]:
    agent = "" if "." in author else authors.label(author).partition(" ")[2]
    return [agent, authors.description(author)]


def _with_sessions(authors: Iterable[str]) -> list[str]:
    """The newest session first, each above its subagents; then the user, and the rest."""
    every = {name for author in authors for name in (author, author.partition(".")[0])}
    return sorted(every, key=lambda name: (-(session_of(name) or 0), name != OUTSIDE, len(name), name))
