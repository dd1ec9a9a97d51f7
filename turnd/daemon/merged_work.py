"""Work that a turn did in another worktree and then merged at home is still that turn's, and not git's."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from turnd.model import Change, Credit, Evidence
from turnd.store.store import Store


def own_merges(
    by_git: Sequence[Change], home: Store, session: int, turn: int, there: Store, its_turn: int
) -> Iterator[tuple[Change, Credit]]:
    """The changes in `by_git` that alter a file exactly as `its_turn` did, each with its new credit."""
    for change in by_git:
        steps = there.ledger.select("turn = ?", [its_turn], [change.path])
        if not steps or any(earlier.after != later.before for earlier, later in pairwise(steps)):
            continue
        if (steps[0].before.digest, steps[-1].after.digest) == (change.before.digest, change.after.digest):
            last = steps[-1].credit
            authors = {_author_at_home(step.credit.author, home, session, there) for step in steps}
            author = authors.pop() if len(authors) == 1 else f"s{session}"
            yield change, Credit(author, Evidence.SHELL, turn, (), last.approval, note=change.credit.note)


def _author_at_home(author: str | None, home: Store, session: int, there: Store) -> str:
    theirs = (one for visitor in there.sessions.select() for one in there.sessions.subagents(visitor.number))
    keys = {subagent.key for subagent in theirs if subagent.author == author}
    return next((one.author for one in home.sessions.subagents(session) if one.key in keys), f"s{session}")
