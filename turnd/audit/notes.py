"""A commit's line authorship, in git-ai's format `authorship/3.0.0`.

Only lines that the commit adds, and that a session is known to have written, are attested. The format has a
place for the conversation, which is left empty.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from turnd.errors import TurndError
from turnd.git.process import Git
from turnd.model import OUTSIDE, Change, Kind, Session, Version, session_of
from turnd.store.blobs import digest_of
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.textdiff.lines import diff_lines, is_text, split_lines
from turnd.views.blame import writers_of
from turnd.weave.in_git import locate
from turnd.weave.replay import Weave

NOTES_REF = "refs/notes/ai"
_SCHEMA = "authorship/3.0.0"
_RECORDING_LAG = 60  # Seconds. An agent may edit and commit in one command, before the edit is recorded.


@dataclass
class SessionLines:
    """One session's part of a commit."""

    lines: dict[str, list[int]] = field(default_factory=dict)  # By path; counted from 1.
    changes: set[Change] = field(default_factory=set)
    overridden: int = 0  # Lines of those changes that were then changed outside any session.
    inferred: int = 0

    @property
    def accepted(self) -> int:
        return sum(map(len, self.lines.values()))


class Authorship(NamedTuple):
    commit: str
    shares: dict[Session, SessionLines]
    unnamable: Sequence[str]  # Paths that the format cannot spell.


class _Timing(NamedTuple):
    """When and where a commit was made."""

    store: Store
    second: int
    here: bool

    def follows(self, change: Change, was_on_disk: bool) -> bool:
        """Whether the change had been made by then. If not, the commit's line only reads the same."""
        if change.time < self.second + 1:
            return True
        turn = self.store.turns.find(change.credit.turn) if change.credit.turn else None
        under_way = self.here and turn is not None and turn.started < self.second + 1
        return under_way and (was_on_disk or change.time <= self.second + _RECORDING_LAG)


def find_commit(git: Git, name: str) -> str:
    asked = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")
    if commit := git.run(*asked, accept=(0, 1, 128)).decode().strip():
        return commit
    raise TurndError(f"There is no commit {name}", "List the commits with `git log --oneline`.")


def has_note(git: Git, commit: str) -> bool:
    return bool(git.run("notes", f"--ref={NOTES_REF}", "list", commit, accept=(0, 1)))


def add_note(git: Git, commit: str, note: str) -> None:
    """Git itself refuses if there is one already."""
    git.run("notes", f"--ref={NOTES_REF}", "add", "--file=-", commit, stdin=note.encode())


def authorship_of(store: Store, git: Git, commit: str) -> Authorship:
    made, _, *parents = git.run("rev-list", "--no-walk", "--timestamp", "--parents", commit).decode().split()
    sides = [_changed_blobs(git, parent, commit) for parent in parents] or [_changed_blobs(git, None, commit)]
    timing = _Timing(store, int(made), _was_made_here(git, commit))
    shares: dict[int, SessionLines] = {}
    unnamable = []
    for path, (_, blob) in sorted(sides[0].items()):
        # In a merge, only what differs from every parent is the commit's own.
        if not all(path in side for side in sides) or store.ledger.latest_of(path) is None:
            continue
        texts = _lines(store, git, blob)
        added = set.intersection(*(_added(_lines(store, git, side[path][0]), texts) for side in sides))
        weave = store.cached(Weaves).of_path(path)
        written = list(_writers(weave, path, texts, added, timing))
        if written and not (path.isprintable() and '"' not in path):
            unnamable.append(path)
            continue
        for number, session, change in written:
            share = shares.setdefault(session, SessionLines())
            share.lines.setdefault(path, []).append(number)
            share.inferred += change.credit.evidence.inferred
            if change not in share.changes:
                share.changes.add(change)
                share.overridden += _overridden(weave, change, int(made))
    return Authorship(
        commit, {store.sessions.get(n): share for n, share in sorted(shares.items())}, unnamable
    )


def _was_made_here(git: Git, commit: str) -> bool:
    """Whether `git commit` made it in this work tree, as far as the reflog tells."""
    asked = ("log", "--walk-reflogs", "--no-show-signature", "--grep-reflog=^commit", "--format=%H", "HEAD")
    return commit.encode() in git.run(*asked, "--", accept=(0, 128)).split()


def _changed_blobs(git: Git, parent: str | None, commit: str) -> dict[str, tuple[str | None, str]]:
    """Each regular file that differs from the parent, with its blob there, if any, and here."""
    sides = [parent, commit] if parent else ["--root", "--no-commit-id", commit]
    fields = iter(git.fields("diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--find-renames", *sides))
    blobs = {}
    for entry in fields:
        old_mode, mode, old, new, status = entry.removeprefix(":").split()
        path = [next(fields) for _ in range(2 if status[0] in "RC" else 1)][-1]
        if mode.startswith("100"):
            blobs[path] = (old if old_mode.startswith("100") else None, new)
    return blobs


def _lines(store: Store, git: Git, blob: str | None) -> list[bytes]:
    content = git.run("cat-file", "blob", blob) if blob else b""
    return split_lines(content) if len(content) <= store.ledger.line_limit and is_text(content) else []


def _added(old: list[bytes], new: list[bytes]) -> set[int]:
    indexes: set[int] = set()
    shift = 0
    for start, removed, added in diff_lines(old, new):
        indexes.update(range(start + shift, start + shift + len(added)))
        shift += len(added) - removed
    return indexes


def _writers(
    weave: Weave, path: str, texts: list[bytes], added: set[int], timing: _Timing
) -> Iterator[tuple[int, int, Change]]:
    """The number of each added line that a session wrote, with that session and its change."""
    held = {line.text for line in weave.lines}
    # Git may have turned CRLF into LF.
    texts = [t[:-1] + b"\r\n" if t not in held and t[:-1] + b"\r\n" in held else t for t in texts]
    version = Version(Kind.FILE, digest_of(b"".join(texts)))
    was_on_disk = any(change.after.digest == version.digest for change in weave.changes.values())
    for index, change in enumerate(
        writers_of(timing.store, weave, locate(weave, [path], version, texts).lines)
    ):
        session = session_of(change.credit.author) if change and index in added else None
        if change and session and timing.follows(change, was_on_disk):
            yield index + 1, session, change


def _overridden(weave: Weave, change: Change, made: int) -> int:
    removers = (
        weave.changes.get(x.maker) for edit in weave.edits[change.id] for x in edit.added if not x.alive
    )
    return sum(bool(by and by.credit.author == OUTSIDE and by.time < made + 1) for by in removers)


def note_text(authorship: Authorship) -> str:
    records: dict[str, dict[str, object]] = {}
    files: dict[str, list[str]] = {}
    for session, share in authorship.shares.items():
        # The wrapper's key stays private, and an agent's id may recur when a conversation is resumed.
        identity = session.agent_key or _short_hash(f"{session.key}:{session.started}")
        if _short_hash(f"{session.agent}:{identity}") in records:
            identity += f"-{session.author}"
        key = _short_hash(f"{session.agent}:{identity}")
        records[key] = {
            "agent_id": {"tool": session.agent, "id": identity, "model": "unknown"},
            "messages": [],
            "total_additions": sum(change.added or 0 for change in share.changes),
            "total_deletions": sum(change.removed or 0 for change in share.changes),
            "accepted_lines": share.accepted,
            "overriden_lines": share.overridden,  # Spelled so by the format's erratum E-001.
        }
        for path, numbers in share.lines.items():
            files.setdefault(path, []).append(f"  {key} {_ranges(numbers)}")
    lines = []
    for path, entries in sorted(files.items()):
        lines += [f'"{path}"' if " " in path or path == "---" else path, *entries]
    metadata = {"schema_version": _SCHEMA, "base_commit_sha": authorship.commit, "prompts": records}
    return "\n".join([*lines, "---", json.dumps(metadata, indent=2), ""])


def _short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _ranges(numbers: Sequence[int]) -> str:
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
