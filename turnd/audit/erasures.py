"""Warnings about a turn that erased another author's uncommitted lines.

They are worked out just after the turn, while git still shows what was committed then. A very large turn
is only sampled, and its warnings say so. Files that pass through a git filter cannot be judged.
"""

import io
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnd.audit.moves import HeldWeaves, Moves
from turnd.git.process import Git
from turnd.git.repositories import Repositories
from turnd.model import GIT, OUTSIDE, TURNCTL, Change, Turn, author_of, session_of
from turnd.store.blobs import digest_of
from turnd.store.lineage import path_before
from turnd.store.store import Store
from turnd.text import counted, headline
from turnd.textdiff.lines import split_lines
from turnd.weave.cells import Line
from turnd.weave.replay import Weave

_MOST_FILES = 200
_MOST_BYTES = 16 << 20
_MOST_COMMITS = 20
_QUICK_TO_WEAVE = 20  # Changes to one file.
_EARLIER = "earlier"  # In place of an author, for lines that are older than the ledger.


class _Erased(NamedTuple):
    weave: Weave
    line: Line
    author: str
    change: Change


class Erasures(NamedTuple):
    warnings: Sequence[str] = ()  # A short one for each other author whose uncommitted lines were erased.
    # Such lines were erased or moved. Git shows neither removal, and yet it needs review.
    any_removed: bool = False


def destroyed_work(store: Store, git: Git, turn: Turn) -> Erasures:
    removing = [c for c in store.ledger.of_turn(turn.number) if _may_erase(c)]
    weaves = HeldWeaves(store)
    files = weaves.lineage.by_file(removing)
    sample = list(_affordable(store, files))
    moves = Moves(weaves, _MOST_FILES, _MOST_BYTES)
    erased = [
        loss
        for changes in _worth_weaving(store, git, turn, sample)
        for loss in _erased(weaves.through(changes[0]), changes, turn)
    ]
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    removed = list(_uncommitted(git, turn, erased))
    for loss in removed:
        if loss.line.whole or not moves.heir(loss.weave, loss.line, loss.change):
            tallies[loss.author][loss.weave.path] += not loss.line.whole
    sampled = len(sample) < len(files)
    warnings = [_warning(author, lines, sampled) for author, lines in sorted(tallies.items())]
    return Erasures(warnings, bool(removed))


def _may_erase(change: Change) -> bool:
    return change.removed != 0 and not change.crosses_file_set and change.before.known


def _affordable(store: Store, files: Sequence[Sequence[Change]]) -> Iterator[Sequence[Change]]:
    """Files that others are known to have changed come first, then the smallest."""

    def priority(changes: Sequence[Change]) -> tuple[bool, int]:
        first = changes[0]
        earlier = store.ledger.has("path = ? AND id < ?", [os.fsencode(path_before(first)), first.id])
        return not earlier, first.before.size

    budget = _MOST_BYTES
    for changes in sorted(files, key=priority)[:_MOST_FILES]:
        if changes[0].before.size <= budget:
            budget -= changes[0].before.size
            yield changes


def _worth_weaving(
    store: Store, git: Git, turn: Turn, files: Sequence[Sequence[Change]]
) -> Iterator[Sequence[Change]]:
    """Leaves out a much-edited file if text alone shows that all it lost was committed, or the turn's own."""
    doubts = [(changes, _perhaps_of_others(store, turn, changes)) for changes in files]
    held = _committed(git, turn, {changes[0].path for changes, texts in doubts if texts})
    for changes, texts in doubts:
        if texts is None or texts - held.get(changes[0].path, set()):
            yield changes


def _perhaps_of_others(store: Store, turn: Turn, changes: Sequence[Change]) -> set[bytes] | None:
    """The removed lines whose text another author, or the baseline, once had.

    None if only a weave can tell.
    """
    ledger, path = store.ledger, changes[0].path
    run = ledger.plain_run(path)
    if not (run and run[1] > _QUICK_TO_WEAVE and (first := ledger.get(run[0]))):
        return None
    removed: set[bytes] = set()
    for change in changes:
        old = split_lines(ledger.content(change.before))
        for start, count, _ in ledger.line_edits(change) or ():
            removed.update(line.rstrip(b"\r\n") for line in old[start : start + count] if line.strip())
    texts = ledger.added_by_others(path, [GIT, TURNCTL, author_of(turn.session or 0)])
    if None in texts:
        return removed
    lines = b"\n".join(filter(None, [ledger.content(first.before), *texts])).split(b"\n")
    return removed.intersection(line.rstrip(b"\r") for line in lines)


def _erased(weave: Weave, changes: Sequence[Change], turn: Turn) -> Iterator[_Erased]:
    for change in changes:
        for line in (line for edit in weave.edits[change.id] for line in edit.removed):
            owner = weave.changes.get(line.owner)  # Even an unsure one: it may be the turn's own session.
            author = (owner and not owner.crosses_file_set and owner.credit.author) or _EARLIER
            if author in (GIT, TURNCTL) or (turn.session and session_of(author) == turn.session):
                continue
            if line.alive or line.events[-1] != change.id or not (line.whole or line.text.strip()):
                continue
            yield _Erased(weave, line, author, change)


def _uncommitted(git: Git, turn: Turn, erased: Sequence[_Erased]) -> Iterator[_Erased]:
    repositories = Repositories(git)
    names = {weave: _names(weave) for weave in {loss.weave for loss in erased}}
    held = _committed(git, turn, {name for own in names.values() for name in own})
    for loss in erased:
        if (folder := repositories.around(path_before(loss.change))) is None:
            # With no repository, the start of the ledger stands for the last commit.
            if loss.author != _EARLIER:
                yield loss
            continue
        mark = loss.line.whole.digest if loss.line.whole else loss.line.text.rstrip(b"\r\n")
        there = (name for name in names[loss.weave] if repositories.around(name) == folder)
        if all(name in held and mark not in held[name] for name in there):
            yield loss


def _committed(git: Git, turn: Turn, paths: set[str]) -> dict[str, set[bytes]]:
    """As `_contents`, for those of a workspace's paths that can be compared with their repositories."""
    repositories, held = Repositories(git), dict[str, set[bytes]]()
    for folder, inner in repositories.shares({path: path for path in paths}).items():
        repository = repositories.git(folder)
        commits, comparable = _commits_since(repository, turn.started), _comparable(repository, set(inner))
        held |= {inner[name]: marks for name, marks in _contents(repository, commits, comparable).items()}
    return held


def _names(weave: Weave) -> set[str]:
    return {weave.first_path, *(change.path for change in weave.changes.values())}


def _comparable(git: Git, paths: set[str]) -> list[str]:
    """The paths that git stores as they are on disk, apart from line ends.

    Filtered ones are left out, since no filter may run while recording.
    """
    asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
    answers = git.fields(
        "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding", stdin=asked
    )
    filtered = {
        path
        for path, value in zip(answers[::3], answers[2::3], strict=True)
        if value not in ("unspecified", "unset")
    }
    return [path for path in paths - filtered if "\n" not in path]


def _commits_since(git: Git, moment: float) -> list[str]:
    """The commits that HEAD has been at since `moment`.

    A turn may commit its own edit, and so hide what it started from.
    """
    listing = git.run(
        "log", "--walk-reflogs", "-n", str(_MOST_COMMITS), "--date=unix", "--no-show-signature",
        "--format=%H %gd", "HEAD", "--", accept=(0, 128),
    )  # fmt: skip
    commits = []
    for entry in listing.decode().splitlines():
        commits.append(entry.split()[0])
        if int(entry.rpartition("{")[2].rstrip("}")) < int(moment):
            break
    return list(dict.fromkeys(commits)) or ["HEAD"]


def _contents(git: Git, commits: Sequence[str], paths: Sequence[str]) -> dict[str, set[bytes]]:
    """For each path, its lines in these commits and the digests of the whole."""
    held: dict[str, set[bytes]] = {path: set() for path in paths}
    for commit in commits:
        asked = b"".join(os.fsencode(f"{commit}:{path}\n") for path in paths)
        output = io.BytesIO(git.run("cat-file", "--batch", stdin=asked))
        for path in paths:
            if (size := output.readline().split()[-1]).isdigit():
                content = output.read(int(size) + 1)[:-1]
                held[path] |= {digest_of(content), *(line.rstrip(b"\r\n") for line in split_lines(content))}
    return held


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
