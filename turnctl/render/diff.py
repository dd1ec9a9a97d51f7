"""A selection's diff, in colour."""

from collections.abc import Iterator

from turnctl.render.authors import Authors, caveat
from turnctl.render.shapes import line_text
from turnctl.render.stats import file_name, file_summary, status_letter
from turnctl.render.styles import Painter, Style
from turnd.history.diff import BuiltOn, FileDiff, SelectionDiff
from turnd.history.hunks import Hunk, Sign
from turnd.model import Change, Kind, TurnKind
from turnd.text import printable

_STYLES = {Sign.KEPT: (), Sign.REMOVED: (Style.RED,), Sign.ADDED: (Style.GREEN,)}


def diff_lines(diff: SelectionDiff, authors: Authors, paint: Painter) -> Iterator[str]:
    manual = {turn.number for turn in diff.selection.turns if turn.kind is TurnKind.MANUAL}
    for first, file in diff.numbered():
        name = paint(file_name(file.path, file.old_path), Style.BOLD)
        yield ""
        heading = [
            f"{status_letter(file.status, paint)} {name}",
            file_summary(file, paint),
            _credits(file, manual, authors, paint),
        ]
        yield "  ".join([*heading, *([] if file.hunks else [paint(f"hunk {first}", Style.CYAN)])])
        yield from _link_lines(file, paint)
        shared = len({change.credit.author for change in file.changes}) > 1
        for number, hunk in enumerate(file.hunks, first):
            yield paint(f"{hunk.header} hunk {number}", Style.CYAN)
            yield from _hunk_lines(hunk, shared, authors, paint)
        for edit in file.built_on:
            yield from _built_on_lines(edit, authors, paint)


def _credits(file: FileDiff, manual: set[int], authors: Authors, paint: Painter) -> str:
    """Who changed the file. What a manual turn holds is the user's own word, and needs no caveat."""
    found: dict[str | None, dict[str, None]] = {}
    for credit in (change.credit for change in file.changes):
        doubts = found.setdefault(credit.author, {})
        if credit.turn not in manual and (doubt := caveat(credit)):
            doubts[doubt] = None
    return ", ".join(
        authors.painted(author, author) + (paint(f" ({'; '.join(doubts)})", Style.DIM) if doubts else "")
        for author, doubts in found.items()
    )


def _link_lines(file: FileDiff, paint: Painter) -> Iterator[str]:
    if file.before.kind is Kind.SYMLINK:
        yield paint(f"-→ {_shown(file.old_content())}", Style.RED)
    if file.after.kind is Kind.SYMLINK:
        yield paint(f"+→ {_shown(file.new_content())}", Style.GREEN)


def _hunk_lines(hunk: Hunk, shared: bool, authors: Authors, paint: Painter) -> Iterator[str]:
    # A carriage return is worth showing only where it may be the whole difference.
    mixed = len({line.text.endswith(b"\r\n") for line in hunk.lines if line.text.endswith(b"\n")}) > 1
    for line in hunk.lines:
        end = "\\r" if mixed and line.text.endswith(b"\r\n") else ""
        text = paint(f"{line.sign}{_shown(line.text)}{end}", *_STYLES[line.sign])
        if line.change and (line.foreign or shared):
            author = line.change.credit.author
            text += "  " + authors.painted(
                author, f"← {_maker(line.change, authors) if line.foreign else author}"
            )
        yield text
        if not line.text.endswith(b"\n"):
            yield paint("\\ No newline at end of file", Style.DIM)


def _built_on_lines(edit: BuiltOn, authors: Authors, paint: Painter) -> Iterator[str]:
    yield authors.painted(
        edit.change.credit.author, f"Built on another's edit: {_maker(edit.change, authors)}"
    )
    for sign, lines in ((Sign.REMOVED, edit.removed), (Sign.ADDED, edit.added)):
        yield from (paint(f"│ {sign}{_shown(line)}", Style.DIM) for line in lines)


def _maker(change: Change, authors: Authors) -> str:
    turn = change.credit.turn
    return f"{authors.label(change.credit.author)}, {f'turn {turn}' if turn else f'c{change.id}'}"


def _shown(line: bytes) -> str:
    return printable(line_text(line), keep="\t")
