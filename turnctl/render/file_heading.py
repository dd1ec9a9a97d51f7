"""What is said above and below a file's hunks, in `show` and in `review`."""

from collections.abc import Iterator, Sequence

from turnctl.render.authors import Authors
from turnctl.render.caveats import Caveats
from turnctl.render.code.listing import Listing
from turnctl.render.stats import file_name, file_summary, status_letter
from turnctl.render.styles import Painter, Style
from turnd.api.authors import caveat
from turnd.api.diffs import BuiltOn, FileDiff, Sign
from turnd.api.shapes import line_text
from turnd.model import UNATTRIBUTED, Change, Turn, TurnKind, session_of
from turnd.text import printable


def file_heading(
    file: FileDiff,
    turns: Sequence[Turn],
    listing: Listing | None,
    authors: Authors,
    paint: Painter,
    caveats: Caveats | None = None,
) -> str:
    name = paint(file_name(file.path, file.old_path, paint), Style.BOLD)
    encoding = paint(f"read as {listing.encoding}", Style.DIM) if listing and listing.encoding else ""
    parts = [
        file_summary(file, paint),
        encoding,
        _credits(file, turns, authors, paint, caveats or Caveats([])),
    ]
    return "  ".join([f"{status_letter(file.status, paint)} {name}", *filter(None, parts)])


def doubts_by_author(file: FileDiff, turns: Sequence[Turn]) -> dict[str | None, dict[str, None]]:
    """Who changed the file, and the doubts about each author.

    A manual turn has none, since the user marked it.
    """
    manual = {turn.number for turn in turns if turn.kind is TurnKind.MANUAL}
    found: dict[str | None, dict[str, None]] = {}
    # A comparison of two trees has no author, which differs from a forgotten one.
    for credit in (change.credit for change in file.changes if change.credit != UNATTRIBUTED):
        doubts = found.setdefault(credit.author, {})
        if credit.turn not in manual and (doubt := caveat(credit)):
            doubts[doubt] = None
        if credit.note and session_of(credit.author):
            doubts[printable(credit.note)] = None
    return found


def _credits(
    file: FileDiff, turns: Sequence[Turn], authors: Authors, paint: Painter, caveats: Caveats
) -> str:
    found = {author: caveats.shown(doubts) for author, doubts in doubts_by_author(file, turns).items()}
    return ", ".join(
        authors.painted(author, author) + (paint(f" ({'; '.join(doubts)})", Style.DIM) if doubts else "")
        for author, doubts in found.items()
    )


def built_on_lines(edit: BuiltOn, authors: Authors, paint: Painter) -> Iterator[str]:
    yield authors.painted(
        edit.change.credit.author, f"Built on another's edit: {maker(edit.change, authors)}"
    )
    for sign, lines in ((Sign.REMOVED, edit.removed), (Sign.ADDED, edit.added)):
        yield from (paint(f"│ {sign}{printable(line_text(line), keep=chr(9))}", Style.DIM) for line in lines)


def maker(change: Change, authors: Authors) -> str:
    turn = change.credit.turn
    return f"{authors.label(change.credit.author)}, {f'turn {turn}' if turn else f'c{change.id}'}"
