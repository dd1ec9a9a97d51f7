"""Correcting the author of recorded changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from turnd.api.backend import Backend
from turnd.api.shapes import Shape, change_shape
from turnd.api.work import Work
from turnd.errors import BadUsage, TurndError
from turnd.model import OUTSIDE, TURNCTL, Change, author_of, is_subagent, session_of
from turnd.store.store import Store
from turnd.views.selection import parse_selector


@dataclass(frozen=True, eq=False)
class Assignment:
    subject: str
    changes: Sequence[Change]  # As they were credited before.
    author: str
    # The turn that the changes join. Unless the user named it, it is known only after applying.
    turn: int | None
    _backend: Backend = field(repr=False)

    def to_json(self) -> Shape:
        changes = [change_shape(change) for change in self.changes]
        return {"subject": self.subject, "author": self.author, "turn": self.turn, "changes": changes}

    def _apply(self) -> Self:
        ids = [change.id for change in self.changes]
        turns = self._backend.ask("assign", changes=ids, author=self.author, turn=self.turn)["turns"]
        return replace(self, turn=turns[0] if len(turns) == 1 else None)


def assign_plan(backend: Backend, work: Work, to: str) -> Assignment:
    author, turn = _target(backend.store, to)
    if work.hunk_choice is not None:
        raise BadUsage("Only whole changes can be assigned, not hunks", "Select a change, as in `c41`.")
    changes = [change for change in work.changes if change.credit.author != TURNCTL]
    if not changes:
        raise TurndError(
            f"{work.description} has no changes to assign", "See what there is with `turnctl log`."
        )
    return Assignment(work.description, changes, author, turn, backend)


def _target(store: Store, text: str) -> tuple[str, int | None]:
    """The author that `text` names, and the turn if it names one."""
    named = parse_selector(text)
    author, turn = named.author, None
    if named.turns and named.turns[0] == named.turns[1]:
        turn = store.turns.get(named.turns[0])
        owner = OUTSIDE if turn.session is None else author_of(turn.session)
        if author and session_of(author) != turn.session:
            raise BadUsage(f"Turn {turn.number} is {owner}'s, not {author}'s")
        author = author or owner
    if author in (None, TURNCTL) or (named.turns and turn is None):
        raise BadUsage(
            f"`{text}` is not one author", "Name one as `s2`, `s2.1`, `outside` or `git`, or by a turn."
        )
    assert author
    if (session := session_of(author)) is not None:
        store.sessions.get(session)
        if is_subagent(author) and author not in (one.author for one in store.sessions.subagents(session)):
            raise TurndError(f"There is no subagent {author}", f"`turnctl show s{session}` lists them.")
    return author, turn.number if turn else None
