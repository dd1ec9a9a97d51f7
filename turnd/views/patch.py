"""A selection's diff as a patch that `git apply` accepts.

A patch cannot hold a file that was not captured, nor more of a mode than whether the file is executable.
"""

import base64
import hashlib
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence

from turnd.model import ABSENT, Kind, Version
from turnd.textdiff.lines import split_lines
from turnd.views.file_diff import FileDiff
from turnd.views.hunks import DiffLine, Hunk, Sign, cut_hunks

_ESCAPES = {ord('"'): b'\\"', ord("\\"): b"\\\\", ord("\n"): b"\\n", ord("\t"): b"\\t"}
_NO_NEWLINE = b"\n\\ No newline at end of file\n"
_BINARY_LINE = 52  # Bytes, before base 85.


def patch(files: Iterable[FileDiff]) -> Iterator[bytes]:
    """The patch, a file at a time. Files that are not `captured` are left out."""
    # Each with whether it includes the old side, and the new.
    sections: list[tuple[FileDiff, bool, bool]] = []
    for file in (file for file in files if file.captured):
        kinds = {file.before.kind, file.after.kind}
        # Git changes no file's kind in place, and lets no folder replace a symlink that is only renamed.
        apart = Kind.SYMLINK in kinds and (Kind.FILE in kinds or file.path != file.old_path)
        sections += (
            [(file, True, False), (file, False, True)]
            if apart
            else [(file, file.before.exists, file.after.exists)]
        )
    # Deletions first and creations last: a name may be given up and taken again.
    for file, has_old, has_new in sorted(sections, key=lambda section: section[2] - section[1]):
        old = (file.old_path, file.before, file.old_content()) if has_old else (file.path, ABSENT, b"")
        new = (file.path, file.after, file.new_content()) if has_new else (file.old_path, ABSENT, b"")
        yield _section(old, new, None if file.counts is None else file.hunks)
        file.drop_lines()


def git_mode(version: Version) -> str:
    if version.kind is Kind.SYMLINK:
        return "120000"
    return "100755" if version.mode & 0o100 else "100644"


_Side = tuple[str, Version, bytes]


def _section(old_side: _Side, new_side: _Side, hunks: Sequence[Hunk] | None) -> bytes:
    (old_path, before, old), (new_path, after, new) = old_side, new_side
    head = list(_facts(old_path, before, new_path, after))
    if old == new and not head:
        return b""
    old_name, new_name = _quoted(f"a/{old_path}"), _quoted(f"b/{new_path}")
    head.insert(0, b"diff --git %s %s" % (old_name, new_name))
    if old == new:
        return b"\n".join(head) + b"\n"
    same_mode = before.exists and after.exists and git_mode(before) == git_mode(after)
    index = f"index {_object_name(before, old)}..{_object_name(after, new)}"
    head.append((f"{index} {git_mode(after)}" if same_mode else index).encode())
    if hunks is None and Kind.SYMLINK not in (before.kind, after.kind):
        return b"\n".join([*head, b"GIT binary patch", _literal(new), _literal(old), b""])
    head.append(b"--- " + (_terminated(old_name) if before.exists else b"/dev/null"))
    head.append(b"+++ " + (_terminated(new_name) if after.exists else b"/dev/null"))
    return b"\n".join(head) + b"\n" + b"".join(_hunk_text(_replacing(old, new) if hunks is None else hunks))


def _facts(old_path: str, before: Version, new_path: str, after: Version) -> Iterator[bytes]:
    if not before.exists:
        yield from [f"new file mode {git_mode(after)}".encode()] if after.exists else ()
    elif not after.exists:
        yield f"deleted file mode {git_mode(before)}".encode()
    else:
        if git_mode(before) != git_mode(after):
            yield f"old mode {git_mode(before)}\nnew mode {git_mode(after)}".encode()
        if old_path != new_path:
            yield b"rename from %s\nrename to %s" % (_quoted(old_path), _quoted(new_path))


def _replacing(old: bytes, new: bytes) -> list[Hunk]:
    removed = [DiffLine(Sign.REMOVED, text, n, None) for n, text in enumerate(split_lines(old), 1)]
    added = [DiffLine(Sign.ADDED, text, None, n) for n, text in enumerate(split_lines(new), 1)]
    return cut_hunks(removed + added)


def _hunk_text(hunks: Iterable[Hunk]) -> Iterator[bytes]:
    for hunk in hunks:
        yield hunk.header.encode() + b"\n"
        for line in hunk.lines:
            yield line.sign.encode() + line.text + (b"" if line.text.endswith(b"\n") else _NO_NEWLINE)


def _literal(content: bytes) -> bytes:
    packed = zlib.compress(content, 1)
    lines = [b"literal %d" % len(content)]
    for start in range(0, len(packed), _BINARY_LINE):
        piece = packed[start : start + _BINARY_LINE]
        length = ord("A") + len(piece) - 1 if len(piece) <= 26 else ord("a") + len(piece) - 27
        lines.append(bytes([length]) + base64.b85encode(piece, pad=True))
    return b"\n".join(lines) + b"\n"


def _object_name(version: Version, content: bytes) -> str:
    """Git's id of this content, against which git checks a binary patch."""
    if not version.exists:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _quoted(path: str) -> bytes:
    name = os.fsencode(path)
    spelled = b"".join(
        _ESCAPES.get(byte) or (bytes([byte]) if 32 <= byte < 127 else b"\\%03o" % byte) for byte in name
    )
    return name if spelled == name else b'"' + spelled + b'"'


def _terminated(name: bytes) -> bytes:
    """A tab tells patch tools where a name with spaces ends."""
    return name + b"\t" if b" " in name else name
