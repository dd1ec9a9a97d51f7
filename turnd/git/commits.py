"""Commits, and the files that each changed. Only git's plumbing is used, so no setting alters the answers."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnd.git.process import Git, GitFailed

_DIFF = ("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--find-renames")


class BlobName(NamedTuple):
    mode: str
    name: str


class ChangedPath(NamedTuple):
    path: str
    moved: bool
    before: Sequence[BlobName | None]  # One for each parent. A first commit has one, None.
    after: BlobName | None


class Commit(NamedTuple):
    id: str
    time: int  # The committer's.
    author: str
    subject: str
    parents: tuple[str, ...]


def list_commits(git: Git, *revisions: str) -> list[Commit]:
    """Oldest first. The arguments are `git rev-list`'s. The list is empty if git does not know a name."""
    asked = ("rev-list", "--topo-order", "--reverse", "--format=%ct%x00%aN%x00%s%x00%P%x00")
    fields = git.run(*asked, *revisions, "--", accept=(0, 128, 129)).decode(errors="replace").split("\0")
    commits = []
    for start in range(0, len(fields) - 1, 4):
        heading, author, subject, parents = fields[start : start + 4]
        _, name, time = heading.split()
        commits.append(Commit(name, int(time), author, subject, tuple(parents.split())))
    return commits


def named_commits(git: Git, revision: str) -> list[Commit] | None:
    """One commit, or a range's, which may be none. None if git knows no such revision."""
    if not revision or revision.startswith(("-", "^")) or "\0" in revision:
        return None
    try:
        names = git.run("rev-parse", "--revs-only", "--end-of-options", revision, "--").decode().split()
    except GitFailed:
        return None
    names = [name for name in names if not name.startswith("-")]
    if len(names) == 1:
        return list_commits(git, "--max-count=1", names[0]) or None
    return list_commits(git, *names) if names else None


def changed_paths(git: Git, commits: Sequence[str]) -> dict[str, list[ChangedPath]]:
    """By commit. A merge has what differs from all of its parents."""
    stdin = "".join(f"{commit}\n" for commit in commits).encode()
    return _parsed(iter(git.fields(*_DIFF, "--stdin", "-c", "--root", stdin=stdin) if commits else ()))


def changed_together(git: Git, commits: Sequence[Commit]) -> list[ChangedPath]:
    """How the last of a branch's commits differs from where the branch left, or last merged, its base."""
    own = {commit.id for commit in commits}
    bases = [parent for commit in commits for parent in commit.parents if parent not in own]
    base = bases[-1] if bases else git.run("hash-object", "-t", "tree", "--stdin").decode().strip()
    return _parsed(iter(["", *git.fields(*_DIFF, base, commits[-1].id, "--")]))[""]


def _parsed(fields: Iterator[str]) -> dict[str, list[ChangedPath]]:
    found: dict[str, list[ChangedPath]] = {}
    paths: list[ChangedPath] = []
    for field in fields:
        if not field.startswith(":"):
            paths = found.setdefault(field, [])
            continue
        *facts, status = field.lstrip(":").split()
        moved = status[0] == "R" and len(facts) == 4
        path = [next(fields) for _ in range(1 + moved)][-1]
        *before, after = _blobs(facts)
        paths.append(ChangedPath(path, moved, before, after))
    return found


def _blobs(facts: list[str]) -> Iterator[BlobName | None]:
    sides = len(facts) // 2
    for mode, name in zip(facts[:sides], facts[sides:], strict=True):
        yield None if mode in ("000000", "160000") else BlobName(mode, name)


class BlamedInGit(NamedTuple):
    commit: str
    path: str  # As they were in that commit.
    line: int


def git_blame(git: Git, path: str, content: bytes, lines: range | None = None) -> dict[int, BlamedInGit]:
    """By their numbers, the lines of `content` that a commit has given the file at `path`."""
    part = [f"-L{lines.start},{lines.stop - 1}"] if lines else []
    asked = ("blame", "--incremental", "--no-textconv", *part, "--contents", "-", "--", path)
    found: dict[int, BlamedInGit] = {}
    heading = None
    for row in git.run(*asked, stdin=content, accept=(0, 128)).split(b"\n")[:-1]:
        if heading is None:
            heading = row.decode().split()
        elif row.startswith(b"filename "):
            commit, (old, new, count) = heading[0], map(int, heading[1:])
            name, heading = _unquoted(row.removeprefix(b"filename ")), None
            if commit.strip("0"):
                found |= {new + n: BlamedInGit(commit, name, old + n) for n in range(count)}
    return found


def _unquoted(name: bytes) -> str:
    """Git quotes an unusual name as C does."""
    is_quoted = name.startswith(b'"')
    return os.fsdecode(name[1:-1].decode("unicode_escape").encode("latin-1") if is_quoted else name)
