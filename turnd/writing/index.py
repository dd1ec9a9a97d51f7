"""Putting planned contents into git's index, through git's own filters. The work tree is not touched."""

import os
import tempfile
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from turnd.errors import Conflict
from turnd.git.names import names_in_git
from turnd.git.process import Git
from turnd.model import Kind, Version
from turnd.paths import folders_above, folders_above_any
from turnd.store.store import Store


class Blob(NamedTuple):
    mode: str
    name: str


# What git is to hold at each path, as it would be on disk. The content is None where the store has it.
Entries = Mapping[str, tuple[Version, bytes | None]]
Listing = Mapping[str, Blob | None]  # By path in a repository. None is no entry.

_CONVERSIONS = ("text", "eol", "crlf", "filter", "ident", "working-tree-encoding")
_NOT_SET = ("unspecified", "unset")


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
        entries = self._as_git_names_them(entries)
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
        """Writes the objects for `entries`, with the names and contents that `git add` would give them."""
        entries = self._as_git_names_them(entries)
        modes_count = self._run("config", "--bool", "--default=true", "core.fileMode").strip() == b"true"
        versions = {path: version for path, (version, _) in entries.items() if version.exists}
        attributes = self._attributes(versions)
        names: dict[str, str] = {}
        with tempfile.TemporaryDirectory(prefix="turnd-") as folder:
            verbatim: list[str] = []  # One process takes all of these.
            for path, version in versions.items():
                if (content := entries[path][1]) is None:
                    content = store.ledger.content_to_write(path, version)
                if version.kind is not Kind.SYMLINK and self._may_convert(path, content, attributes[path]):
                    name = self._run("hash-object", "-w", f"--path={path}", "--stdin", stdin=content)
                    names[path] = name.decode().strip()
                else:
                    Path(folder, str(len(verbatim))).write_bytes(content)
                    verbatim.append(path)
            files = os.fsencode("".join(f"{folder}/{number}\n" for number in range(len(verbatim))))
            hashed = self._run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=files)
        names |= zip(verbatim, hashed.decode().split(), strict=True)
        listing: dict[str, Blob | None] = dict.fromkeys(entries)
        for path, version in versions.items():
            old = self.blobs.get(path)
            executable = version.mode & 0o100 if modes_count else old and old.mode == "100755"
            mode = "120000" if version.kind is Kind.SYMLINK else "100755" if executable else "100644"
            listing[path] = Blob(mode, names[path])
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

    def _as_git_names_them(self, entries: Entries) -> Entries:
        """Where two spellings come to one name, the file that arrives wins over the one that leaves."""
        names = names_in_git(self._git, entries, self.blobs.keys)
        return {names[path]: entries[path] for path in sorted(entries, key=lambda p: entries[p][0].exists)}

    def _attributes(self, paths: Collection[str]) -> dict[str, list[str]]:
        """The values of `_CONVERSIONS` for each path."""
        asked = os.fsencode("".join(f"{path}\0" for path in paths))
        values = iter(self._git.fields("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=asked)[2::3])
        return {path: [next(values) for _ in _CONVERSIONS] for path in paths}

    def _may_convert(self, path: str, content: bytes, attributes: list[str]) -> bool:
        text, eol, crlf, *filters = attributes
        if any(value not in _NOT_SET for value in filters):
            return True
        if b"\r\n" not in content or text == "unset":
            return False
        unmarked = text == eol == crlf == "unspecified"
        if unmarked and not self._autocrlf:
            return False
        # Git does not guess at line ends where the index has CRLF already. `hash-object` reads no index.
        old = self.blobs.get(path) if unmarked or text == "auto" else None
        return not (old and b"\r\n" in self._run("cat-file", "blob", old.name))

    @cached_property
    def _autocrlf(self) -> bool:
        setting = self._run("config", "--default=false", "core.autocrlf").strip().lower()
        return setting not in (b"false", b"no", b"off", b"0")

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        return self._git.run(*arguments, stdin=stdin, variables=self._variables)
