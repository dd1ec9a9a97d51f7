"""A new worktree as git first checked it out, for a baseline that is taken after work has begun there."""

import os
from collections.abc import Collection
from pathlib import Path

from turnd.git.head_log import HeadLog
from turnd.git.process import Git
from turnd.git.trees import TreeEntry
from turnd.model import ABSENT, Kind, Version
from turnd.store.blobs import digest_of
from turnd.store.from_disk import Reading
from turnd.textdiff.lines import is_text

_CONVERSIONS = ("filter", "ident", "working-tree-encoding")


class FirstCheckout:
    def __init__(self, git: Git, git_dir: Path, size_limit: int) -> None:
        self._git = git
        self._size_limit = size_limit
        self._umask = os.stat(git_dir / "HEAD").st_mode & 0o666
        self._entries: dict[str, TreeEntry] = {}
        self._submodules: list[str] = []
        self.bookmark = [entry for _, entry in HeadLog(git, git_dir).new_entries()[:1]]
        commit = self.bookmark[0].commit if self.bookmark else "HEAD"
        for line in git.fields("ls-tree", "-r", "-z", commit):
            summary, _, path = line.partition("\t")
            mode, kind, name = summary.split()
            if kind == "blob":
                self._entries[path] = TreeEntry(name, mode)
            else:
                self._submodules.append(f"{path}/")
        for line in git.fields("ls-files", "-t", "-z"):
            if line.startswith("S "):  # A sparse checkout never had it.
                self._entries.pop(line[2:], None)
        self.differing: set[str] = set()  # The paths that have changed since.

    def paths(self, present: Collection[str]) -> list[str]:
        """The baseline's paths, given the file set as it is now."""
        root = self._git.root
        missing = self._entries.keys() - set(present)
        return [*present, *(path for path in missing if not os.path.lexists(root / path))]

    def as_it_was(self, path: str, now: Reading) -> Reading:
        """A path as git checked it out. If that would need one of git's filters, it is taken as it is now."""
        entry = self._entries.get(path)
        if not now.version.known or path.startswith(tuple(self._submodules)):
            return now
        if entry is None or entry.object is None:
            self.differing.add(path)
            return Reading(ABSENT)
        is_link, runs = entry.mode == "120000", entry.mode == "100755"
        same_kind = is_link == (now.version.kind is Kind.SYMLINK) and runs == bool(now.version.mode & 0o100)
        if now.version.exists and same_kind and entry.holds(now.content):
            return now
        attributes = self._git.fields("check-attr", "-z", *_CONVERSIONS, "eol", "--", path)[2::3]
        if set(attributes[:-1]) - {"unspecified", "unset"}:
            return now
        content = self._git.run("cat-file", "blob", entry.object)
        if len(content) > self._size_limit:
            return now
        if not is_link and is_text(content) and b"\r" not in content and self._has_crlf(attributes[-1]):
            content = content.replace(b"\n", b"\r\n")
        mode = 0 if is_link else self._umask | (runs * (self._umask & 0o444) >> 2)
        if same_kind and now.version.kind is Kind.FILE:
            mode = now.version.mode
        self.differing.add(path)
        kind = Kind.SYMLINK if is_link else Kind.FILE
        return Reading(Version(kind, digest_of(content), mode, len(content)), content)

    def _has_crlf(self, eol: str) -> bool:
        if eol in ("crlf", "lf"):
            return eol == "crlf"
        return self._git.run("config", "--type=bool-or-str", "core.autocrlf", accept=(0, 1)) == b"true\n"
