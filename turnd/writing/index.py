"""Putting planned contents into git's index, through git's own filters. The work tree is not touched."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from turnd.errors import Conflict
from turnd.git.process import Git
from turnd.model import Kind, Version
from turnd.paths import folders_above, folders_above_any
from turnd.store.store import Store
from turnd.writing.journal import stored_content


class IndexEntry(NamedTuple):
    """What git is to hold at a path, as it would be on disk."""

    version: Version
    content: bytes | None  # None where the store has it.


class Blob(NamedTuple):
    mode: str
    name: str


Entries = Mapping[str, tuple[Version, bytes | None]]  # An `IndexEntry` for each path in a repository.
Listing = Mapping[str, Blob | None]  # By path in a repository. None is no entry.


class Index:
    def __init__(self, git: Git, file: str | None = None) -> None:
        """The repository's own index, or another in `file`."""
        self._git = git
        self._variables = {"GIT_INDEX_FILE": file} if file else {}
        self.blobs: dict[str, Blob] = {}
        self.unmerged: set[str] = set()
        self._flagged: dict[str, set[str]] = {"--skip-worktree": set(), "--assume-unchanged": set()}
        for line in os.fsdecode(self._run("ls-files", "--stage", "-v", "-z")).split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            tag, mode, name, stage = facts.split()
            if tag in "Ss":
                self._flagged["--skip-worktree"].add(path)
            if tag.islower():
                self._flagged["--assume-unchanged"].add(path)
            self.blobs[path] = Blob(mode, name)
            if stage != "0":
                self.unmerged.add(path)

    def refuse_unmerged(self, paths: Iterable[str]) -> None:
        if unmerged := sorted(self.unmerged.intersection(paths)):
            raise Conflict(
                f"{unmerged[0]} has an unresolved merge conflict, so nothing was written",
                "Resolve it, and `git add` it.",
            )

    def check(self, entries: Entries, may_displace: bool) -> None:
        """Refuses entries that would settle a merge conflict, or push other entries out."""
        self.refuse_unmerged(entries)
        new = {path for path, (version, _) in entries.items() if version.exists and path not in self.blobs}
        above = folders_above_any(new)
        for path in self.blobs if new and not may_displace else ():
            if path not in entries and (path in above or not new.isdisjoint(folders_above(path))):
                raise Conflict(
                    f"Git still has {path}, which a new file or folder would replace; nothing was written",
                    "Add `--with-dependencies` to take its deletion along.",
                )

    def store_blobs(self, store: Store, entries: Entries) -> Listing:
        """Writes the objects for `entries`, as `git add` would make them."""
        modes_count = self._run("config", "--bool", "--default=true", "core.fileMode").strip() == b"true"
        listing: dict[str, Blob | None] = dict.fromkeys(entries)
        for path, (version, content) in entries.items():
            if not version.exists:
                continue
            content = stored_content(store, path, version) if content is None else content
            if version.kind is Kind.SYMLINK:
                listing[path] = Blob("120000", self._hash(content, "--no-filters"))
                continue
            old = self.blobs.get(path)
            executable = version.mode & 0o100 if modes_count else old and old.mode == "100755"
            listing[path] = Blob("100755" if executable else "100644", self._cleaned(path, content))
        return listing

    def update(self, listing: Listing) -> None:
        """The contents change in one step, under git's lock."""
        lines = [
            f"0 {self.blobs[p].name}\t{p}\0" for p, blob in listing.items() if not blob and p in self.blobs
        ]
        lines += [f"{blob.mode} {blob.name}\t{path}\0" for path, blob in listing.items() if blob]
        if lines:
            self._run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)))
        # A new entry has no flags, and these hide the user's private edits from git.
        for flag, paths in self._flagged.items():
            if replaced := "".join(f"{path}\0" for path in paths if listing.get(path)):
                self._run("update-index", "-z", flag, "--stdin", stdin=os.fsencode(replaced))

    def _cleaned(self, path: str, content: bytes) -> str:
        if b"\r\n" in content and self._keeps_crlf(path):
            return self._hash(content, "--no-filters")
        return self._hash(content, f"--path={path}")

    def _keeps_crlf(self, path: str) -> bool:
        """Git does not guess at line ends where the index has CRLF already. `hash-object` reads no index."""
        if path not in self.blobs:
            return False
        text, eol, *others = self._git.fields(
            "check-attr", "-z", "text", "eol", "filter", "ident", "working-tree-encoding", "--", path
        )[2::3]
        guessing = text == "auto" or text == eol == "unspecified"
        if not guessing or any(value not in ("unspecified", "unset") for value in others):
            return False
        return b"\r\n" in self._run("cat-file", "blob", self.blobs[path].name)

    def _hash(self, content: bytes, how: str) -> str:
        return self._run("hash-object", "-w", how, "--stdin", stdin=content).decode().strip()

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._git.run(*arguments, stdin=stdin, variables=self._variables)
