"""The history as JSON. Times are Unix seconds, and bytes that are not UTF-8 appear as \\udcXX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend
from turnd.model import Change, Kind, Turn, Version, author_of
from turnd.store.reach import Reach

if TYPE_CHECKING:
    from turnd.views.file_diff import FileDiff
    from turnd.views.hunks import DiffLine, Hunk

Shape = dict[str, Any]


def line_text(line: bytes) -> str:
    """A line without its end. It is not yet safe for a terminal."""
    return (line[:-2] if line.endswith(b"\r\n") else line.removesuffix(b"\n")).decode(
        errors="surrogateescape"
    )


def turn_shape(turn: Turn, authors: AuthorDirectory) -> Shape:
    session = authors.session(turn.session)
    return {
        "number": turn.number,
        "session": None if turn.session is None else author_of(turn.session),
        "session_name": session.name if session else None,
        "agent": session.agent if session else None,
        "kind": turn.kind,
        "prompt": turn.prompt,
        "outcome": turn.outcome,
        "started": turn.started,
        "ended": turn.ended,
        "dialogs": [dialog._asdict() for dialog in turn.dialogs],
        "warnings": turn.warnings,
    }


def place_shape(backend: Backend, turn: Turn) -> Shape:
    return {"worktree": backend.workspace.root.name, "branch": Reach(backend.store).branch(turn.number)}


def file_shape(file: FileDiff) -> Shape:
    added, removed = file.counts or (None, None)
    shape: Shape = {"path": file.path, "status": file.status, "added": added, "removed": removed}
    if file.path != file.old_path:
        shape["old_path"] = file.old_path
    if not file.captured:
        shape["skipped"] = file.after.reason or file.before.reason
    return shape


def detailed_file_shape(file: FileDiff, numbers: Sequence[int] | None) -> Shape:
    """The hunks are included only if `numbers` is given."""
    shape = file_shape(file) | {
        "old_mode": _mode(file.before),
        "new_mode": _mode(file.after),
        "changes": [change_shape(change) for change in file.changes],
        "built_on": [
            change_shape(change)
            | {"removed": list(map(line_text, removed)), "added": list(map(line_text, added))}
            for change, removed, added in file.built_on
        ],
    }
    if numbers is not None:
        shape["first_hunk"] = numbers[0]
        shape["hunks"] = list(map(_hunk_shape, file.hunks, numbers, file.hunk_ids))
    return shape


def change_shape(change: Change) -> Shape:
    credit = change.credit
    return {
        "change": change.id,
        "path": change.path,
        "time": change.time,
        "author": credit.author,
        "turn": credit.turn,
        "evidence": credit.evidence,
        "inferred": credit.evidence.inferred,
        "candidates": credit.candidates,
        "note": credit.note,
    }


def _hunk_shape(hunk: Hunk, number: int, hunk_id: str) -> Shape:
    return {
        "number": number,
        "id": hunk_id,
        "header": hunk.header,
        "lines": [_line_shape(line) for line in hunk.lines],
    }


def _line_shape(line: DiffLine) -> Shape:
    shape: Shape = {"sign": line.sign, "text": line_text(line.text), "old": line.old, "new": line.new}
    if line.change:
        shape |= {
            "author": line.change.credit.author,
            "turn": line.change.credit.turn,
            "foreign": line.foreign,
        }
    return shape


def _mode(version: Version) -> str | None:
    if version.kind is Kind.SYMLINK:
        return "symlink"
    return f"{version.mode:o}" if version.kind is Kind.FILE else None
