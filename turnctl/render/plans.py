"""What a command that writes will do, or has done."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from turnctl.render.caveats import Caveats
from turnctl.render.places import not_recorded_lines
from turnctl.render.stats import file_name, name_width, status_letter
from turnctl.render.styles import Painter, Style, padded
from turnd.api import Project
from turnd.api.authors import AuthorDirectory, caveat
from turnd.api.plans import LeftOut, PlannedFile, describe, maker
from turnd.model import MANUAL_AGENT, OUTSIDE, Change, Evidence
from turnd.text import listed, printable

if TYPE_CHECKING:
    from turnd.api.undoing import TreePlan

_PLAIN = Painter(color=False)


def file_lines(project: Project, rows: Sequence[PlannedFile], paint: Painter) -> Iterator[str]:
    """One line a file, marked where it holds the user's edits, or work whose author is not certain."""
    authors = project.authors
    names = [file_name(row.path, row.old_path, paint) for row in rows]
    width = name_width(names)
    doubts = [[_mark(change, authors) for change in row.changes] for row in rows]
    caveats = Caveats(doubts)
    for name, row, own in zip(names, rows, doubts, strict=True):
        letter = status_letter(row.status, paint)
        marks = "; ".join(caveats.shown(own))
        yield (
            f"  {letter} {padded(name, width)}  {paint(f'({marks})', Style.YELLOW)}"
            if marks
            else f"  {letter} {name}"
        )
    yield from (f"  {paint(line, Style.YELLOW)}" for line in caveats.legend)


def _mark(change: Change, authors: AuthorDirectory) -> str | None:
    credit = change.credit
    if credit.author == OUTSIDE and credit.evidence is not Evidence.AMBIGUOUS:
        return "outside edits"
    # A manual turn needs no caveat, since the user marked it.
    return None if authors.agent(credit.author) == MANUAL_AGENT else caveat(credit)


def exception_lines(plan: "TreePlan", paint: Painter = _PLAIN) -> Iterator[str]:
    """Where a plan does more, or less, than was asked."""
    yield from taken_along_lines(plan.taken_along, paint)
    if plan.laid_out:
        makers, paths = (
            listed(map(maker, plan.laid_out), 3),
            listed((paint.path(c.path) for c in plan.laid_out), 3),
        )
        yield f"Later work on these lines was only layout, so it was no conflict: {makers} in {paths}."
    yield from left_out_lines(plan.left_out, paint)
    yield from not_recorded_lines(plan.not_recorded, paint.plain)
    if plan.skipped:
        skipped = [clash._replace(path=paint.path(clash.path)) for clash in plan.skipped]
        yield from ("Skipped, because later work depends on it:", *describe(skipped))
    yield from (f"Warning: {warning}" for warning in plan.warnings)


def taken_along_lines(changes: Sequence[Change], paint: Painter = _PLAIN) -> Iterator[str]:
    return (
        f"Taken along: {maker(change)} in {printable(paint.path(change.path))}"
        for change in dict.fromkeys(changes)
    )


def left_out_lines(left_out: Sequence[LeftOut], paint: Painter = _PLAIN) -> Iterator[str]:
    return (
        f"Warning: {printable(paint.path(path))} is left as it is: {reason}." for path, reason in left_out
    )
