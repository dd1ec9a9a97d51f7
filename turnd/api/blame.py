"""Who wrote each line of a file."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend
from turnd.api.shapes import Shape, line_text
from turnd.errors import BadUsage, TurndError
from turnd.model import GIT, Change, Credit, Evidence, Turn
from turnd.text import counted, headline, printable
from turnd.textdiff.lines import is_text, split_lines
from turnd.views import blame as blaming

if TYPE_CHECKING:
    from turnd.api.worktrees import Worktree
    from turnd.notes.format import Attester

_OLDER = Credit(None, Evidence.NONE)


class LineOrigin(NamedTuple):
    line: int  # From 1.
    text: str | None  # Without its line ending. None for content that has no lines, which is blamed whole.
    change: int | None  # None if it is older than the history.
    credit: Credit
    agent: str | None
    prompt: str | None  # The start of the prompt, on one line.
    # For a line that turnd did not see written: its author by the commit's git note.
    noted: "Attester | None" = None
    model: str | None = None
    turn_record: Turn | None = None
    # The other worktree from which git brought the line, if any. `change` and `credit` then use that
    # worktree's numbers.
    worktree: "Worktree | None" = None

    @property
    def author(self) -> str | None:
        return self.credit.author

    @property
    def turn(self) -> int | None:
        return self.credit.turn

    @property
    def evidence(self) -> Evidence | None:
        return self.credit.evidence if self.credit.author else None

    def to_json(self) -> Shape:
        return {
            "line": self.line,
            "text": self.text,
            "change": self.change,
            "author": self.author,
            "turn": self.turn,
            "agent": self.agent,
            "prompt": self.prompt,
            "evidence": self.evidence,
            "model": self.model,
            "worktree": self.worktree and self.worktree.name,
            "from_note": self.noted is not None,
        }


def blame(
    backend: Backend,
    path: str,
    through_layout: bool,
    with_notes: bool = False,
    across_worktrees: bool = False,
) -> list[LineOrigin]:
    noted_commits = _noted_commits(backend) if with_notes else {}
    if noted_commits and not backend.has_history:
        lines = unrecorded_lines(backend, path)
    else:
        lines = blaming.blame(backend.store, path, through_layout)
    facts = _about(backend, {None: _OLDER, **{x.change.id: x.change.credit for x in lines if x.change}})
    origins = [
        LineOrigin(line.number, None if line.text is None else line_text(line.text), change, *facts[change])
        for line in lines
        for change in [line.change.id if line.change else None]
    ]
    carried = lines_from_other_worktrees(backend, path, through_layout) if across_worktrees else {}
    theirs = {
        (place, c): _about(place._backend, {c.id: c.credit})[c.id] for place, c in set(carried.values())
    }
    for number, source in carried.items():
        origins[number - 1] = LineOrigin(
            number, origins[number - 1].text, source[1].id, *theirs[source], source[0]
        )
    if noted_commits and any(origin.author in (None, GIT) for origin in origins):
        from turnd.git.commits import git_blame
        from turnd.notes.git_notes import attesters_in

        blamed = git_blame(backend.git, path, b"".join(line.text or b"" for line in lines))
        for number, who in attesters_in(backend.git, blamed, noted_commits).items():
            if (origin := origins[number - 1]).author in (None, GIT):
                origins[number - 1] = origin._replace(agent=who.agent, noted=who, model=who.model)
    return origins


_About = tuple[Credit, str | None, str | None, None, str | None, Turn | None]


def _about(backend: Backend, credits: Mapping[int | None, Credit]) -> dict[int | None, _About]:
    """For each change, the fields of a `LineOrigin` from `credit` to `turn_record`."""
    store, authors = backend.store_or_empty, AuthorDirectory(backend)
    turns = {turn.number: turn for turn in store.turns.among({c.turn for c in credits.values() if c.turn})}
    models = store.conversations.models_of(turns)

    def about(credit: Credit) -> _About:
        turn = turns.get(credit.turn or 0)
        prompt = headline(turn.prompt, 200) if turn and turn.prompt else None
        return credit, authors.agent(credit.author), prompt, None, models.get(credit.turn or 0), turn

    return {change: about(credit) for change, credit in credits.items()}


def lines_from_other_worktrees(
    backend: Backend, path: str, through_layout: bool
) -> "dict[int, tuple[Worktree, Change]]":
    """Maps a line number to the worktree from which git brought the line, and the change that wrote it."""
    from turnd.api.worktrees import Worktrees

    if not (backend.has_history and backend.workspace.is_git):
        return {}
    worktrees, attempts = Worktrees(backend), {}
    if not (others := [one for one in worktrees.recorded if one.is_of_repository and not one.is_current]):
        return {}
    from turnd.views.carried import FileElsewhere, carried_lines

    for worktree in others:
        with worktrees.reading(worktree):
            there = worktree._backend
            if there.store.ledger.latest_of(path):
                its_git = there.git if worktree.present else None
                attempts[worktree.label] = FileElsewhere(there.store, path, backend.git, its_git)
    carried = carried_lines(backend.store, path, attempts, through_layout) if attempts else {}
    places = {label: worktrees.named(label) for label in attempts}
    return {number: (places[line.worktree], line.change) for number, line in carried.items()}


def _noted_commits(backend: Backend) -> dict[str, str]:
    from turnd.notes.git_notes import noted_commits

    with suppress(TurndError):
        return noted_commits(backend.git) if backend.workspace.is_git else {}
    return {}


def unrecorded_lines(backend: Backend, path: str) -> list[blaming.BlamedLine]:
    """A file as it is on disk, in a workspace that has no history."""
    try:
        content = (backend.workspace.root / path).read_bytes()
    except OSError as error:
        raise TurndError(
            f"Cannot read {printable(path or '.')}: {error.strerror}", "Name one file."
        ) from None
    texts = split_lines(content) if is_text(content) else [None]
    return [blaming.BlamedLine(number, text, None) for number, text in enumerate(texts, 1)]


def line_span(path: str, count: int, first: int, last: int | None) -> range:
    """Lines count from 1. `last` may be None, or past the end, for the rest of the file."""
    if first < 1 or (last is not None and last < first):
        raise BadUsage(
            f"There are no lines from {first} to {last or 'the end'}", "Count from 1, and upwards."
        )
    if first > count:
        raise TurndError(f"There is no line {first}; {printable(path)} has {counted(count, 'line')}")
    return range(first, min(count, last or count) + 1)
