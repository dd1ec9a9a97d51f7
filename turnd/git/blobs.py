"""Reading files from a commit or from the index, with how git converts each. Nothing is written."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnd.git.process import Git

_MAX_PATHSPECS = 200  # With more, listing everything is quicker.
_LITERAL = {"GIT_LITERAL_PATHSPECS": "1"}
_FILTERING = ("filter", "ident", "working-tree-encoding")


class GitBlob(NamedTuple):
    git: Git
    path: str  # In its repository.
    name: str
    mode: str
    content: bytes
    filtered: bool
    normalised: bool  # Git turns CRLF into LF on the way in.


def read_blobs(git: Git, paths: list[str], commit: str | None) -> Iterator[GitBlob]:
    """Those of `paths` that a commit has, or with None the index."""
    return read_entries(git, [(path, *entry) for path, entry in _entries(git, paths, commit).items()])


def read_entries(git: Git, entries: Sequence[tuple[str, str, str]]) -> Iterator[GitBlob]:
    """Each is a path, a mode and an object's name."""
    if not entries:
        return
    answers = git.fields(
        "check-attr", "-z", "--stdin", "text", "eol", *_FILTERING,
        stdin=b"".join(os.fsencode(path) + b"\0" for path in {entry[0] for entry in entries}),
    )  # fmt: skip
    attributes = {(answers[i], answers[i + 1]): answers[i + 2] for i in range(0, len(answers), 3)}
    setting = git.run("config", "--get", "core.autocrlf", accept=(0, 1)).strip().lower()
    autocrlf = setting not in (b"", b"false", b"no", b"off", b"0")
    output = git.run("cat-file", "--batch", stdin="".join(f"{name}\n" for _, _, name in entries).encode())
    at = 0
    for path, mode, name in entries:
        start = output.index(b"\n", at) + 1
        size, at = output[at:start].split()[-1], start
        if not size.isdigit():
            continue  # A partial clone that has not fetched it.
        at += int(size) + 1
        is_set = {
            key: attributes[path, key] not in ("unspecified", "unset") for key in ("text", "eol", *_FILTERING)
        }
        normalised = attributes[path, "text"] != "unset" and (autocrlf or is_set["text"] or is_set["eol"])
        filtered = any(is_set[key] for key in _FILTERING)
        yield GitBlob(git, path, name, mode, output[start : at - 1], filtered, normalised)


def _entries(git: Git, paths: list[str], commit: str | None) -> dict[str, tuple[str, str]]:
    """The mode and object name of each of `paths` that git has."""
    index = commit is None
    listing = ("ls-tree", "-r", "-z", commit) if commit else ("ls-files", "--stage", "-z")
    if commit and not git.run("rev-parse", "--quiet", "--verify", commit, accept=(0, 1)):
        return {}
    output = git.run(*listing, "--", *(paths if len(paths) <= _MAX_PATHSPECS else ()), variables=_LITERAL)
    wanted, entries = set(paths), {}
    for entry in os.fsdecode(output).split("\0")[:-1]:
        facts, _, path = entry.partition("\t")
        mode, second, third = facts.split()
        # In a conflict, stage 2 is ours.
        if path in wanted and mode != "160000" and (not index or third in "02"):
            entries[path] = (mode, second if index else third)
    return entries


def last_commit_with(git: Git, path: str, since: float) -> str | None:
    """The parent of the commit that deleted `path`, if HEAD has such a commit from after that time."""
    asked = ("rev-list", "--parents", "--max-count=1", f"--since=@{int(since)}", "HEAD", "--", path)
    commits = git.run(*asked, variables=_LITERAL, accept=(0, 128)).decode().split()
    return commits[-1] if len(commits) > 1 else None
