"""Files as git's commits have them, and whether a file on disk is the same."""

import hashlib
import os
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from turnd.git.process import Git, GitFailed

_CONVERSIONS = ("filter", "ident", "working-tree-encoding")
_INDEX_ENTRY = re.compile(
    rb"\d+ (\w+) 0\t([^\0]*)\0 *ctime: (\d+):(\d+)\n *mtime: (\d+):(\d+)\n.*\n.*\n *size: (\d+)"
)


class TreeEntry(NamedTuple):
    """A file as git has it. No `object` means that it is absent."""

    object: str | None
    mode: str
    filtered: bool = False  # A filter gives it other bytes on disk. None may run while turnd records.
    on_disk: bytes | None = None  # The SHA-256 of those bytes, where it is known.
    presumed: bool = False  # Whatever was on disk is presumed to be this entry.

    def holds(self, content: bytes | None) -> bool:
        """Whether a file with `content` on disk is this entry, also through autocrlf or LFS."""
        if content is None or self.object is None:
            return content is None and self.object is None
        if self.presumed or self._names(content) or self._names(content.replace(b"\r\n", b"\n")):
            return True
        digest = hashlib.sha256(content)
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest.hexdigest()}\n"
        return digest.digest() == self.on_disk or self._names(f"{pointer}size {len(content)}\n".encode())

    def _names(self, blob: bytes) -> bool:
        return _object_name(b"blob", blob, self.object or "") == self.object


Difference = dict[str, tuple[TreeEntry, TreeEntry]]  # By path in the repository: before and after.


def difference(git: Git, old: str, new: str) -> Difference:
    if old == new:
        return {}
    try:
        fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new, "--")
    except GitFailed:
        return {}  # Pruned since.
    files = {}
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_object, new_object, _ = summary[1:].split()
        files[path] = (_entry(old_object, old_mode), _entry(new_object, new_mode))
    return files


def brought_by(git: Git, ours: str, other: str) -> Difference:
    """What `other` has done since it parted from `ours`."""
    try:
        base = git.run("merge-base", ours, other).decode().strip()
    except GitFailed:
        return {}
    return difference(git, base, other)


def through_filters(git: Git, files: Difference, as_before: Collection[str]) -> Difference:
    """`files`, which git has just checked out, with what can be known of those behind a filter.

    Git refuses to replace an edited file, so those of `as_before` are presumed to have been the old entry.
    """
    try:
        filtered = _filtered(git, files)
        untouched = _untouched(git, filtered) if filtered else {}
    except GitFailed:
        return files
    return files | {
        path: (
            files[path][0]._replace(filtered=True, presumed=path in as_before),
            files[path][1]._replace(filtered=True, on_disk=untouched.get((path, files[path][1].object))),
        )
        for path in filtered
    }


def _filtered(git: Git, paths: Collection[str]) -> set[str]:
    if not paths:
        return set()
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    fields = git.fields("check-attr", "-z", "--stdin", *_CONVERSIONS, stdin=asked)
    plain = ("unspecified", "unset", "lfs")
    return {path for path, value in zip(fields[::3], fields[2::3], strict=True) if value not in plain}


def _untouched(git: Git, paths: Collection[str]) -> dict[tuple[str, str | None], bytes]:
    """By path and object, the SHA-256 of each file that still has the times and size that the index noted."""
    digests: dict[tuple[str, str | None], bytes] = {}
    for name, raw_path, *noted in _INDEX_ENTRY.findall(git.run("ls-files", "--stage", "--debug", "-z")):
        if (path := os.fsdecode(raw_path)) in paths:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with suppress(OSError), open(os.open(git.root / path, flags), "rb") as file:
                digest, status = hashlib.file_digest(file, "sha256").digest(), os.fstat(file.fileno())
                found = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
                if [*found, status.st_size] == list(map(int, noted)):
                    digests[path, name.decode()] = digest
    return digests


def blob_name(content: bytes, like: str) -> str:
    """`like` is any object's name in the repository."""
    return _object_name(b"blob", content, like)


def empty_tree(like: str) -> str:
    return _object_name(b"tree", b"", like)


def _object_name(kind: bytes, data: bytes, like: str) -> str:
    return hashlib.new(
        "sha1" if len(like) == 40 else "sha256", b"%s %d\0" % (kind, len(data)) + data
    ).hexdigest()


def _entry(name: str, mode: str) -> TreeEntry:
    return TreeEntry(name if name.strip("0") and mode != "160000" else None, mode)
