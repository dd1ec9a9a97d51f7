"""What a command that writes will do, or has done."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from turnctl.render.authors import caveat
from turnctl.render.stats import file_name, name_width, status_letter
from turnctl.render.styles import Painter, Style, padded
from turnd.history.clashes import describe, maker
from turnd.history.diff import status_of
from turnd.history.plans import LeftOut, Plan
from turnd.model import MANUAL_AGENT, OUTSIDE, Change, Evidence, session_of
from turnd.store.store import Store
from turnd.text import printable


class FileRow(NamedTuple):
    old_path: str
    path: str
    existed: bool
    exists: bool
    changes: Sequence[Change]


def file_lines(store: Store, rows: Sequence[FileRow], paint: Painter) -> Iterator[str]:
    """One line a file, marked where it holds the user's edits, or work whose author is not certain."""
    manual = {session.number for session in store.sessions.select("agent = ?", [MANUAL_AGENT])}
    names = [file_name(row.path, row.old_path) for row in rows]
    width = name_width(names)
    for name, row in zip(names, rows, strict=True):
        letter = status_letter(status_of(row.existed, row.exists, row.path != row.old_path), paint)
        marks = "; ".join(dict.fromkeys(filter(None, (_mark(change, manual) for change in row.changes))))
        yield (
            f"  {letter} {padded(name, width)}  {paint(f'({marks})', Style.YELLOW)}"
            if marks
            else f"  {letter} {name}"
        )


def _mark(change: Change, manual: set[int]) -> str | None:
    credit = change.credit
    if credit.author == OUTSIDE and credit.evidence is not Evidence.AMBIGUOUS:
        return "outside edits"
    # What a manual turn holds is the user's own word.
    return None if session_of(credit.author) in manual else caveat(credit)


def write_lines(store: Store, plan: Plan, paint: Painter) -> Iterator[str]:
    rows = [FileRow(w.old_path, w.path, w.before.exists, w.after.exists, w.changes) for w in plan.writes]
    return file_lines(store, rows, paint)


def exception_lines(plan: Plan) -> Iterator[str]:
    """Where a plan does more, or less, than was asked."""
    yield from taken_along_lines(plan.taken_along)
    yield from left_out_lines(plan.left_out)
    if plan.skipped:
        yield from ("Skipped, because later work depends on it:", *describe(plan.skipped))
    yield from (f"Warning: {warning}" for warning in plan.warnings)


def taken_along_lines(changes: Sequence[Change]) -> Iterator[str]:
    return (f"Taken along: {maker(change)} in {printable(change.path)}" for change in dict.fromkeys(changes))


def left_out_lines(left_out: Sequence[LeftOut]) -> Iterator[str]:
    return (f"Warning: {printable(path)} is left as it is: {reason}." for path, reason in left_out)
