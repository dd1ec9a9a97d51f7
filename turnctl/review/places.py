"""Where a line of a diff is in the file as it is now, after later turns have moved it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from turnctl.render.code.listing import Listing
from turnctl.review.comments import Place, Quoted
from turnctl.review.pages import Pages
from turnd.errors import TurndError
from turnd.history.diff import FileDiff
from turnd.history.lineage import onward, text_lines
from turnd.textdiff.lines import matching_pairs


class Now(NamedTuple):
    path: str
    number: int
    exact: bool  # Else the line is gone, and this is where it was.


def line_now(file: FileDiff, listing: Listing | None, index: int | None) -> Now:
    latest = onward(file.store, file.changes[-1])[-1]
    if listing is None or index is None:
        return Now(latest.path, 1, False)
    lines = listing.sheet.lines
    own = sum(bool(line.new) for line in lines[:index])
    current = text_lines(file.store, latest.after)
    if current is None:
        return Now(latest.path, own + 1, False)
    pairs = matching_pairs([line.text for line in lines if line.new], current)
    was, now = max((pair for pair in pairs if pair[0] <= own), default=(-1, -1))
    return Now(latest.path, now + 1 + (was != own), was == own and bool(lines[index].new))


def quoted(pages: Pages, comments: Mapping[Place, str]) -> list[Quoted]:
    return [_quoted(pages, place, text) for place, text in comments.items()]


def _quoted(pages: Pages, place: Place, text: str) -> Quoted:
    with suppress(TurndError):  # The comment outlives a turn that was forgotten.
        for file in pages.work(place.group).files.values():
            listing = pages.listing(file) if file.path == place.path else None
            if listing and (index := place.among(listing.sheet.lines)) is not None:
                path, number, exact = line_now(file, listing, index)
                where = number if exact or place.removed else None
                return Quoted(path, where, listing.sheet.source(index), place.removed, text)
    return Quoted(place.path, None, None, place.removed, text)
