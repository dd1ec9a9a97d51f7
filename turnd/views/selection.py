"""SEL: the one way in which every command names recorded work."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from turnd.errors import BadUsage, TurndError
from turnd.locations import SESSION_VARIABLE
from turnd.model import GIT, OUTSIDE, TURNCTL, Change, Evidence, Turn, author_of, session_of
from turnd.store.lineage import Lineage
from turnd.store.store import Store
from turnd.text import headline

if TYPE_CHECKING:
    from turnd.git.commits import Commit
    from turnd.git.process import Git
    from turnd.weave.atoms import Marks

LATEST, PENDING, SELF = "@", "pending", "self"
HOW_TO_BEGIN = "Start an agent with `turnd run -- claude`, or a turn of your own with `turnctl start`."

_AGENT_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_NUMBER = "[0-9]{1,18}"
_TURNS = re.compile(f"({_NUMBER})(?:\\.\\.({_NUMBER}))?")
_SESSION = re.compile(f"s({_NUMBER})(?:\\.({_NUMBER}))?")
_CHANGE = re.compile(f"c({_NUMBER})")
_FORMS = (
    "SEL is one of 7, 3..7, s2, s2.1, s2:3..7, c41, outside, git, turnctl, pending, self and @, "
    "a session's name, a git revision or range such as HEAD or main.., or a list such as 2,4."
)


class Selector(NamedTuple):
    """A SEL as typed, before any history is consulted."""

    author: str | None = None  # A session includes its subagents.
    turns: tuple[int, int] | None = None  # Both ends are included.
    change: int | None = None
    word: str | None = None  # `LATEST`, `PENDING` or `SELF`.


class Selection(NamedTuple):
    selector: Selector  # With `@` replaced by its turn.
    description: str  # What it was taken to mean, safe to print: "turn 7", "s2's uncommitted work in src".
    changes: Sequence[Change]  # Oldest first, with both halves of each rename.
    turns: Sequence[Turn]  # The turns that it names, even empty ones; else those of its changes.
    paths: Sequence[str] = ()
    ambiguous: Sequence[Change] = ()  # Changes of unknown author that are left out, but may belong to it.
    marks: "Marks | None" = None  # Set where only a part of its changes is meant, such as what is pending.
    unfiltered: "Callable[[], Selection] | None" = None  # The selection whose hunk numbers it shares.
    commits: "Sequence[Commit] | None" = None  # If git's revisions name it. Oldest first.
    parts: "Sequence[Selection]" = ()  # If it is a list.

    @property
    def turn(self) -> Turn | None:
        """The turn, if it names exactly one."""
        span = self.selector.turns
        return self.turns[0] if span and span[0] == span[1] else None


def parse_selector(text: str) -> Selector:
    if text in (LATEST, PENDING, SELF):
        return Selector(word=text)
    if text in (OUTSIDE, GIT, TURNCTL):
        return Selector(author=text)
    if match := _CHANGE.fullmatch(text):
        return Selector(change=int(match[1]))
    if match := _TURNS.fullmatch(text):
        return Selector(turns=_span(match))
    who, colon, when = text.partition(":")
    session, turns = _SESSION.fullmatch(who), _TURNS.fullmatch(when)
    if session and (turns or not colon):
        author = author_of(int(session[1]), int(session[2]) if session[2] else None)
        return Selector(author, _span(turns) if turns else None)
    raise BadUsage(f"`{headline(text)}` is not a selection", f"{_FORMS} Paths go after `--`.")


def _span(match: re.Match[str]) -> tuple[int, int]:
    first, last = int(match[1]), int(match[2] or match[1])
    if first > last:
        raise BadUsage(f"The range {match[0]} runs backwards", f"Write it as {last}..{first}.")
    return first, last


def resolve(
    store: Store,
    text: str,
    paths: Sequence[str] = (),
    git: "Callable[[], Git] | None" = None,
    for_writing: bool = False,
    environment: Mapping[str, str] = {},
) -> Selection:
    """The work that `text` names, at or below `paths`.

    `for_writing` narrows a bare author such as `s2` to its uncommitted work. Only that and `pending` call
    `git`. `environment` tells which session `self` is.
    """
    selector = parse_selector(text)
    if selector.word == LATEST:
        selector = Selector(turns=(latest := latest_turn(store, paths), latest))
    elif selector.word == SELF:
        selector = Selector(author=_own_session(store, environment))
    _check_author(store, selector.author)
    turns = _named_turns(store, selector)
    selection = _selection(store, selector, turns, paths, git)
    if for_writing and selector.author and not selector.turns:
        assert git, "uncommitted work needs git"
        return only_uncommitted(store, git(), selection)
    return selection


def only_uncommitted(store: Store, git: "Git", selection: Selection) -> Selection:
    """What the last commit lacks of a selection. Its hunks keep their numbers."""
    from turnd.views.uncommitted import uncommitted_marks

    if selection.marks is not None:
        return selection
    marks, wider = uncommitted_marks(store, git, selection.changes), selection.unfiltered
    changes = store.ledger.with_both_halves([change for change in selection.changes if change.id in marks])
    return selection._replace(
        description=f"the uncommitted work of {selection.description.removeprefix('the work of ')}",
        changes=changes,
        turns=selection.turns if selection.selector.turns else turns_of(store, changes),
        marks=marks,
        unfiltered=lambda: only_uncommitted(store, git, wider()) if wider else selection,
    )


def turns_of(store: Store, changes: Sequence[Change]) -> list[Turn]:
    numbers = sorted({change.credit.turn for change in changes if change.credit.turn})
    return [turn for turn in map(store.turns.find, numbers) if turn]


def _selection(
    store: Store,
    selector: Selector,
    named: Sequence[Turn],
    paths: Sequence[str],
    git: "Callable[[], Git] | None",
) -> Selection:
    marks = None
    if selector.word == PENDING:
        from turnd.views.pending import pending_marks

        assert git, "`pending` needs git"
        marks = pending_marks(store, git(), paths)
        changes = store.ledger.among(marks)
    else:
        changes = _recorded_changes(store, selector, paths)
    changes = store.ledger.with_both_halves([change for change in changes if not change.crosses_file_set])
    turns = named if selector.turns else turns_of(store, changes)
    unfiltered = partial(_selection, store, selector, named, (), git) if paths and "" not in paths else None
    ambiguous = ambiguous_in(store, selector, turns, paths)
    description = _describe(selector, paths)
    return Selection(selector, description, changes, turns, tuple(paths), ambiguous, marks, unfiltered)


def latest_turn(store: Store, paths: Sequence[str] = ()) -> int:
    """The latest turn in which a session changed a file at or below `paths`."""
    if number := store.ledger.latest_turn(paths):
        return number
    if store.turns.latest() is None:
        raise TurndError("No turns are recorded yet", HOW_TO_BEGIN)
    raise TurndError(
        f"No session has changed a file{in_paths(paths)} yet", "List the turns with `turnctl log`."
    )


def _own_session(store: Store, environment: Mapping[str, str]) -> str:
    """The session that ran this command.

    An agent's commands inherit the wrapper's key, or without a wrapper the agent's own id.
    """
    agent_keys = [environment[name] for name in _AGENT_VARIABLES if environment.get(name)]
    sessions = store.sessions.select()[::-1]
    wrapped = (session for session in sessions if session.key == environment.get(SESSION_VARIABLE))
    if own := next(wrapped, None) or next((s for s in sessions if s.agent_key in agent_keys), None):
        return own.author
    raise TurndError(
        "`self` is the session of the agent that runs the command, and no recorded agent runs this one",
        "Name a session, as in `s2`. `turnctl sessions` lists them.",
    )


def _check_author(store: Store, author: str | None) -> None:
    if author is None or (session := session_of(author)) is None:
        return
    store.sessions.get(session)
    known = [subagent.author for subagent in store.sessions.subagents(session)]
    if "." in author and author not in known and not store.ledger.select("author = ?", [author]):
        hint = f"Its subagents are {', '.join(known)}." if known else f"It has none; select s{session}."
        raise TurndError(f"Session s{session} has no subagent {author}", hint)


def _named_turns(store: Store, selector: Selector) -> list[Turn]:
    if selector.turns is None:
        return []
    first, last = selector.turns
    turns = store.turns.select("number BETWEEN ? AND ?", [first, last])
    latest = store.turns.latest()
    if not turns or not latest or last > latest.number:
        store.turns.get(last)  # Raises, saying why there is no such turn.
    if session := session_of(selector.author):
        turns = [turn for turn in turns if turn.session == session]
        if not turns:
            raise TurndError(
                f"Session s{session} has no part in {_turn_words(first, last)}",
                f"List its turns with `turnctl log --session s{session}`.",
            )
    return turns


def _recorded_changes(store: Store, selector: Selector, paths: Sequence[str]) -> list[Change]:
    if selector.change is not None:
        if store.ledger.get(selector.change) is None:
            raise TurndError(
                f"There is no change c{selector.change}", "List a file's with `turnctl file PATH`."
            )
        return store.cached(Lineage).select_at("id = ?", [selector.change], paths)
    conditions: list[str] = []
    values: list[object] = []
    if selector.turns:
        conditions.append("turn BETWEEN ? AND ?")
        values += selector.turns
    if selector.author:
        conditions.append("(author = ? OR (author > ? AND author < ?))")
        values += [selector.author, f"{selector.author}.", f"{selector.author}/"]  # "/" follows ".".
    return store.cached(Lineage).select_at(" AND ".join(conditions), values, paths)


def ambiguous_in(
    store: Store, selector: Selector, turns: Sequence[Turn], paths: Sequence[str]
) -> list[Change]:
    def names(author: str, candidate: str) -> bool:
        return author in (candidate, candidate.partition(".")[0])

    def may_be_ours(change: Change) -> bool:
        authors = [selector.author] if selector.author else []
        if selector.turns:
            during = [
                t
                for t in turns
                if t.session and t.start < change.id <= (change.id if t.end is None else t.end)
            ]
            authors = [selector.author or author_of(turn.session or 0) for turn in during]
        return any(names(author, candidate) for author in authors for candidate in change.credit.candidates)

    if not selector.turns and session_of(selector.author) is None:
        return []
    first, last = 0, store.ledger.position()
    if selector.turns:
        first, last = min(t.start for t in turns), max(last if t.end is None else t.end for t in turns)
    condition = "author = ? AND evidence = ? AND id > ? AND id <= ?"
    found = store.ledger.select(condition, [OUTSIDE, Evidence.AMBIGUOUS, first, last], paths)
    return [change for change in found if may_be_ours(change) and not change.crosses_file_set]


def _describe(selector: Selector, paths: Sequence[str]) -> str:
    if selector.word == PENDING:
        words = "the pending work"
    elif selector.change is not None:
        words = f"change c{selector.change}"
    elif selector.author is None:
        assert selector.turns
        words = _turn_words(*selector.turns)
    else:
        words = f"the work of {selector.author}"
        words += f" in {_turn_words(*selector.turns)}" if selector.turns else ""
    return words + in_paths(paths)


def _turn_words(first: int, last: int) -> str:
    return f"turn {first}" if first == last else f"turns {first} to {last}"


def in_paths(paths: Sequence[str]) -> str:
    return f" in {headline(', '.join(paths))}" if paths and "" not in paths else ""
