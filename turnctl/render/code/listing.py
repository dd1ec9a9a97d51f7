"""The lines and hunks that are shown for a file's diff."""

from typing import NamedTuple

from turnctl.render.code.cells import spread
from turnctl.render.code.ink import PLAIN, Row
from turnctl.render.code.palette import Palette
from turnctl.render.code.sheet import Sheet
from turnd.api.diffs import DiffLine, FileDiff, Sign, cut_hunks, exceeds_line_limit
from turnd.model import Kind
from turnd.text import encoding_of
from turnd.textdiff.lines import diff_lines, split_lines


class Listing(NamedTuple):
    sheet: Sheet
    spans: list[range]  # Each hunk's lines.
    headers: list[str]  # Each hunk's `@@` line.
    divisible: bool  # Whether the hunks are the file's own, which can be undone one by one.
    encoding: str | None = None  # If it is not UTF-8.


def listing_of(file: FileDiff) -> Listing | None:
    """None for a binary, a file above the line limit and one that was not captured."""
    lines, encoding = file.lines, None
    if lines is None and file.captured and not exceeds_line_limit(file):
        lines, encoding = _readable_lines(file)
    if lines is None:
        return None
    sheet, hunks = Sheet(file.path, lines), file.hunks or cut_hunks(lines)
    needs_decoding = not all(line.text.isascii() for hunk in hunks for line in hunk.lines)
    if needs_decoding and set(sheet.encodings) != {"utf-8"}:
        encoding = " → ".join(
            dict.fromkeys(sheet.encodings[: 2 if file.after.exists else 1][not file.before.exists :])
        )
    spans, headers = list(map(sheet.span_of, hunks)), [hunk.header for hunk in hunks]
    return Listing(sheet, spans, headers, bool(file.hunks), encoding)


def _readable_lines(file: FileDiff) -> tuple[list[DiffLine] | None, str | None]:
    """The ledger keeps symlinks and UTF-16 whole, but a reader wants their lines."""
    sides, encoding = [], None
    for version, content in ((file.before, file.old_content()), (file.after, file.new_content())):
        if version.kind is Kind.SYMLINK:
            sides.append(["→ ".encode() + content + b"\n"])
        elif (wide := encoding_of(content)).startswith(("utf-16", "utf-32")):
            sides.append(split_lines(content.decode(wide, "replace").encode()))
            encoding = wide
        elif b"\0" in content:
            return None, None
        else:
            sides.append(split_lines(content))
    old, change = sides[0], file.changes[-1]
    lines: list[DiffLine] = []
    done = shift = 0
    for start, removed, added in [*diff_lines(*sides), (len(old), 0, ())]:
        lines += [DiffLine(Sign.KEPT, old[i], i + 1, i + 1 + shift) for i in range(done, start)]
        done = start + removed
        lines += [DiffLine(Sign.REMOVED, old[i], i + 1, None, change) for i in range(start, done)]
        lines += [
            DiffLine(Sign.ADDED, text, None, n, change) for n, text in enumerate(added, start + shift + 1)
        ]
        shift += len(added) - removed
    return lines, encoding


def hunk_rule(label: str, place: str, marks: Row, width: int, palette: Palette) -> Row:
    """The rule above a hunk, with the definition that holds it."""
    left = [("── ", palette.rule), (label, palette.accent), (" ", PLAIN)]
    left += [("─ ", palette.rule), (place, palette.faint), (" ", PLAIN)] if place else []
    right = [(" ", PLAIN), *marks, (" ──", palette.rule)] if marks else []
    return spread(left, right, width, "─", palette.rule)
