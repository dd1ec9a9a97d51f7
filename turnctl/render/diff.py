"""A selection's diff: laid out for a person, or plain for a pipe."""

from collections.abc import Iterator, Sequence
from itertools import chain

from turnctl.render.authors import Authors
from turnctl.render.caveats import Caveats
from turnctl.render.code.cells import spread
from turnctl.render.code.ink import PLAIN, escaped, text_of
from turnctl.render.code.layout import NO_NEWLINE, Layout
from turnctl.render.code.listing import Listing, hunk_rule, listing_of
from turnctl.render.code.palette import row_of
from turnctl.render.code.sheet import Sheet
from turnctl.render.file_heading import built_on_lines, doubts_by_author, file_heading, maker
from turnctl.render.styles import Painter, Style, columns
from turnctl.render.view import View
from turnd.api.work import Diff
from turnd.model import TurnKind
from turnd.text import printable

_PIPED_CELLS = 80  # For rules, where lines may be as long as they like.
_PIPED_SIDES_CELLS = 160


def diff_lines(diff: Diff, authors: Authors, paint: Painter, view: View) -> Iterator[str]:
    manual = [turn for turn in diff.work.turns if turn.kind is TurnKind.MANUAL]
    caveats = Caveats([chain(*doubts_by_author(file, manual).values()) for file in diff.files])
    yield from (row for line in caveats.legend for row in view.prose(paint(line, Style.DIM)))
    for numbers, file in diff.numbered():
        folded = view.folding and view.folding.reason(file)
        listing = None if folded else listing_of(file)
        heading = file_heading(file, diff.work.turns, listing, authors, paint, caveats)
        if folded or not file.hunks:
            first, last = numbers[0], numbers[-1]
            heading += "  " + paint(
                f"hunks {first} to {last}" if last > first else f"hunk {first}", Style.CYAN
            )
        yield ""
        yield from _heading_lines(heading, view)
        if folded:
            yield from view.prose(paint(f"Folded: {folded}. To see it, add `--unfold`.", Style.DIM))
        elif listing:
            if view.is_plain:
                yield from _plain_lines(listing, numbers, authors, view.full)
            else:
                yield from _laid_out_lines(listing, numbers, view)
            for edit in file.built_on:
                yield from (row for line in built_on_lines(edit, authors, paint) for row in view.prose(line))


def _heading_lines(heading: str, view: View) -> list[str]:
    row, width = [*row_of(heading, view.palette), (" ", PLAIN)], view.width or _PIPED_CELLS
    if view.is_plain or columns(text_of(row)) > width:
        return view.prose(heading)
    return [escaped(spread(row, [], width, "━", view.palette.faint))]


def _stretches(
    listing: Listing, numbers: Sequence[int], full: bool
) -> Iterator[tuple[range, int | None, str]]:
    """The lines to show, each stretch with its hunk's index and label."""
    done = 0
    for index, span in enumerate(listing.spans):
        yield range(done if full else span.start, span.start), None, ""
        yield span, index, f"hunk {numbers[index]}" if listing.divisible else ""
        done = span.stop
    yield range(done, len(listing.sheet.lines) if full else done), None, ""


def _laid_out_lines(listing: Listing, numbers: Sequence[int], view: View) -> Iterator[str]:
    width = view.width or (_PIPED_SIDES_CELLS if view.side_by_side else None)
    layout = Layout(listing.sheet, view.palette, width, view.side_by_side)
    for span, hunk, label in _stretches(listing, numbers, view.full):
        if hunk is not None and (label or len(listing.spans) > 1):
            place = listing.sheet.enclosing(span)
            yield escaped(hunk_rule(label or "…", place, [], width or _PIPED_CELLS, view.palette))
        yield from (escaped(row) for pair in layout.pairs(span) for row in layout.rows(pair))


def _plain_lines(listing: Listing, numbers: Sequence[int], authors: Authors, full: bool) -> Iterator[str]:
    sheet = listing.sheet
    shared = len({line.change.credit.author for line in sheet.lines if line.change and not line.foreign}) > 1
    for span, hunk, label in _stretches(listing, numbers, full):
        if hunk is not None:
            place = sheet.enclosing(span)
            yield f"{listing.headers[hunk]} {label}".rstrip() + (f"  {place}" if place else "")
        for index in span:
            yield _plain_line(sheet, index, shared, authors)
            if sheet.lacks_end(index):
                yield NO_NEWLINE


def _plain_line(sheet: Sheet, index: int, shared: bool, authors: Authors) -> str:
    line = sheet.lines[index]
    text = line.sign + printable(sheet.source(index) + sheet.visible_end(index), keep="\t")
    if line.change and (line.foreign or shared):
        return f"{text}  ← {maker(line.change, authors) if line.foreign else line.change.credit.author}"
    return text
