"""Who wrote each line that a file has now."""

from collections.abc import Sequence
from typing import NamedTuple

from turnd.errors import TurndError
from turnd.history.lineage import weave_of
from turnd.history.strands import Line
from turnd.history.weave import Weave
from turnd.model import Change, Skip
from turnd.store.store import Store
from turnd.textdiff.lines import matching_pairs

# What formatters add, drop and exchange, besides white space.
_LAYOUT = b" \t\r\n\f\v"
_PUNCTUATION = b",;()"
_ONE_QUOTE = bytes.maketrans(b"'", b'"')


class BlamedLine(NamedTuple):
    number: int
    text: bytes | None  # None for content that has no lines, which is blamed whole.
    change: Change | None  # None if it is older than the ledger.


def blame(store: Store, path: str, through_layout: bool = False) -> list[BlamedLine]:
    """With `through_layout`, a line that was only reindented, rewrapped or requoted keeps its writer."""
    version = store.files.version(path)
    if not version.exists or version.reason is Skip.IGNORED:
        raise _nothing_at(store, path)
    weave = weave_of(store, path)
    sources = _layout_sources(weave) if through_layout else {}
    return [
        BlamedLine(number, None if line.whole else line.latest_text, weave.owner(sources.get(line, line)))
        for number, line in enumerate(weave.living, 1)
    ]


def _nothing_at(store: Store, path: str) -> TurndError:
    last = store.ledger.latest_of(path)
    if last and not last.crosses_file_set:
        fate = f"renamed to {last.partner}" if last.partner else "deleted"
        return TurndError(
            f"{path} was {fate} by change c{last.id}", f"See it with `turnctl show c{last.id}`."
        )
    if not last and store.files.tree([path]):
        return TurndError(f"{path or '.'} is a folder", "Name one file in it.")
    return TurndError(
        f"There is no recorded file {path}",
        "Check the name. Files that git ignores are recorded only if `files.include` names them.",
    )


def _layout_sources(weave: Weave) -> dict[Line, Line]:
    """For each line that only lays out an older one anew, the oldest such line."""
    sources: dict[Line, Line] = {}
    for change, edits in weave.edits.items():
        # All of a change's edits together: reindenting makes a diff pair the wrong braces and blanks.
        removed = [line for edit in edits for line in edit.removed if not line.whole]
        added = [line for edit in edits for line in edit.added if not line.whole]
        for old, new in _same_but_for_layout(removed, added) if removed and added else ():
            if new.owner == change:
                sources[new] = sources.get(old, old)
    return sources


def _same_but_for_layout(removed: Sequence[Line], added: Sequence[Line]) -> list[tuple[Line, Line]]:
    old, new = ([line.text.translate(None, _LAYOUT) for line in side] for side in (removed, added))
    pairs: list[tuple[int, int]] = []
    i = j = 0
    for a, b in [*matching_pairs(old, new), (len(old), len(new))]:
        pairs += [(i + x, j + y) for x, y in _rewrapped(old[i:a], new[j:b])]
        pairs.append((a, b))
        i, j = a + 1, b + 1
    return [(removed[a], added[b]) for a, b in pairs[:-1]]


def _rewrapped(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int]]:
    """Pairs each new line with the old one that it starts in, for as long as both spell the same."""
    old, new = ([text.translate(_ONE_QUOTE, _PUNCTUATION) for text in side] for side in (old, new))
    whole, pairs = b"".join(old), []
    at = source = 0
    source_end = len(old[0]) if old else 0
    for index, text in enumerate(new if whole else ()):
        if not whole.startswith(text, at):
            break
        while text and source_end <= at:
            source += 1
            source_end += len(old[source])
        pairs.append((index, source))
        at += len(text)
    # Only where both sides end a line together is it the same text, and not merely a shortened one.
    ends, total = set(), 0
    for text in old:
        ends.add(total := total + len(text))
    while pairs and at not in ends:
        at -= len(new[pairs.pop()[0]])
    return [(source, index) for index, source in pairs]
