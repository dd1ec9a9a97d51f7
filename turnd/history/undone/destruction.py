"""Warnings about a turn that erased another author's uncommitted lines.

They are worked out just after the turn, while git still shows what was committed then. A very large turn
is only sampled, and its warnings say so.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnd.history.committed import GitSide
from turnd.history.lineage import by_file, path_before
from turnd.history.lines import split_lines
from turnd.history.strands import Line
from turnd.history.undone.moves import Moves, Weaves
from turnd.history.weave import Weave
from turnd.model import GIT, OUTSIDE, TURNCTL, Change, Turn, session_of
from turnd.store.blobs import digest_of
from turnd.store.store import Store
from turnd.text import counted, headline
from turnd.workspace.git import Git

_MOST_FILES = 200
_MOST_BYTES = 16 << 20
_MOST_COMMITS = 20
_EARLIER = "earlier"  # In place of an author, for lines that are older than the ledger.


class _Erased(NamedTuple):
    weave: Weave
    line: Line
    author: str
    change: Change


def destroyed_work(store: Store, git: Git, turn: Turn) -> list[str]:
    """A short warning for each other author whose uncommitted lines `turn` erased."""
    removing = [c for c in store.ledger.of_turn(turn.number) if _may_erase(c)]
    files = by_file(store, removing)
    sample = list(_affordable(store, files))
    weaves = Weaves(store)
    moves = Moves(weaves, _MOST_FILES)
    erased = [
        loss for changes in sample for loss in _erased(weaves.through(changes[0]), changes, turn, moves)
    ]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for loss in _uncommitted(store, git, turn, erased) if erased else ():
        tallies[loss.author][loss.weave.path] += not loss.line.whole
    sampled = len(sample) < len(files)
    return [_warning(author, lines, sampled) for author, lines in sorted(tallies.items())]


def _may_erase(change: Change) -> bool:
    return change.removed != 0 and not change.crosses_file_set and change.before.known


def _affordable(store: Store, files: Sequence[Sequence[Change]]) -> Iterator[Sequence[Change]]:
    """Files that others are known to have changed come first, then the smallest."""

    def priority(changes: Sequence[Change]) -> tuple[bool, int]:
        query = "SELECT 1 FROM changes WHERE path = ? AND id < ? LIMIT 1"
        first = changes[0]
        earlier = store.db.execute(query, (os.fsencode(path_before(first)), first.id)).fetchone()
        return earlier is None, first.before.size

    budget = _MOST_BYTES
    for changes in sorted(files, key=priority)[:_MOST_FILES]:
        if changes[0].before.size <= budget:
            budget -= changes[0].before.size
            yield changes


def _erased(weave: Weave, changes: Sequence[Change], turn: Turn, moves: Moves) -> Iterator[_Erased]:
    for change in changes:
        for line in (line for edit in weave.edits[change.id] for line in edit.removed):
            owner = weave.owner(line)
            author = (owner and owner.credit.author) or _EARLIER
            if author in (GIT, TURNCTL) or (turn.session and session_of(author) == turn.session):
                continue
            if line.alive or line.events[-1] != change.id or not (line.whole or line.text.strip()):
                continue
            if line.whole or not moves.heir(weave, line, change):
                yield _Erased(weave, line, author, change)


def _uncommitted(store: Store, git: Git, turn: Turn, erased: Sequence[_Erased]) -> Iterator[_Erased]:
    head = GitSide(store, git)
    head.load(loss.weave.path for loss in erased)
    committed = {line for weave in {loss.weave for loss in erased} for line in head.state(weave).lines}
    commits: dict[str, list[str]] = {}
    held: dict[str, set[bytes]] = {}
    for loss in (loss for loss in erased if loss.line not in committed):
        # The turn may have committed its own edit since, and so moved the last commit on.
        path = path_before(loss.change)
        if path not in held and (folder := head.repositories.around(path)) is not None:
            repository = head.repositories.git(folder)
            if folder not in commits:
                commits[folder] = _commits_left(repository, turn.started)
            names = {path, loss.weave.first_path}
            inner = [name[len(folder) :].lstrip("/") for name in names if name.startswith(folder)]
            held[path] = _contents(repository, commits[folder], inner)
        mark = loss.line.whole.digest if loss.line.whole else loss.line.text.rstrip(b"\r\n")
        if mark not in held.get(path, ()):
            yield loss


def _commits_left(git: Git, since: float) -> list[str]:
    """The commits that HEAD has been at since a time, but for the one that it is at."""
    listing = git.run(
        "log", "--walk-reflogs", "-n", str(_MOST_COMMITS), "--date=unix", "--no-show-signature",
        "--format=%H %gd", "HEAD", "--", accept=(0, 128),
    )  # fmt: skip
    commits = []
    for entry in listing.decode().splitlines():
        commits.append(entry.split()[0])
        if int(entry.rpartition("{")[2].rstrip("}")) < int(since):
            break
    return [commit for commit in dict.fromkeys(commits) if commit != commits[0]]


def _contents(git: Git, commits: Sequence[str], paths: Sequence[str]) -> set[bytes]:
    """The lines of these files in these commits, and the digests of the whole."""
    found: set[bytes] = set()
    for name in (f"{commit}:{path}" for commit in commits for path in paths):
        content = git.run(
            "cat-file", "--filters", name, accept=(0, 128), variables={"GIT_LFS_SKIP_SMUDGE": "1"}
        )
        found.add(digest_of(content))
        found.update(line.rstrip(b"\r\n") for line in split_lines(content))
    return found


def _warning(author: str, lines: Counter[str], sampled: bool) -> str:
    total = lines.total()
    amount = counted(total, "uncommitted line") if total else "uncommitted content"
    whose = {_EARLIER: "from before recording began", OUTSIDE: "written outside any agent"}.get(
        author, f"written by {author}"
    )
    where = headline(min(lines, key=lambda path: (-lines[path], path)))
    if len(lines) > 1:
        where += f" and {counted(len(lines) - 1, 'other file')}"
    return f"erased {'at least ' if sampled and total else ''}{amount} {whose}, in {where}"
