"""Who wrote each line that a file has now."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from turnd.errors import TurndError
from turnd.model import Change, Skip
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.textdiff.layout import layout_origins
from turnd.weave.atoms import BASELINE
from turnd.weave.cells import Line
from turnd.weave.replay import Weave, is_answerable
from turnd.weave.states import state_at


class BlamedLine(NamedTuple):
    number: int
    text: bytes | None  # None for content that has no lines, which is blamed whole.
    change: Change | None  # None if it is older than the ledger.


def blame(store: Store, path: str, through_layout: bool = False) -> list[BlamedLine]:
    """With `through_layout`, a line that was only reindented, rewrapped or requoted keeps its writer."""
    version = store.files.version(path)
    if not version.exists or version.reason is Skip.IGNORED:
        raise _nothing_at(store, path)
    weave = store.cached(Weaves).of_path(path)
    sources = layout_sources(weave) if through_layout else {}
    now = state_at(weave)
    writers = writers_of(store, weave, [sources.get(line, line) for line in now.lines])
    return [
        BlamedLine(number, None if now.whole else text, writer)
        for number, (text, writer) in enumerate(zip(now.texts, writers, strict=True), 1)
    ]


def writers_of(store: Store, weave: Weave, lines: Sequence[Line]) -> list[Change | None]:
    """The change that wrote each line; None if it is older than the ledger, or its writer is not known.

    A file that came back as a copy has lines that were written in its original.
    """
    elsewhere = {line.owner for line in lines} - weave.changes.keys() - {BASELINE}
    changes = weave.changes | {change.id: change for change in store.ledger.among(elsewhere)}

    def writer(line: Line) -> Change | None:
        if line.owner == BASELINE or not line.events:
            return None
        # Forgotten changes are squashed into one, so the line's owner may no longer exist under its id.
        change = changes.get(line.owner) or changes.get(line.events[0])
        known = (
            change and is_answerable(change, line) and (change.id == line.owner or not change.credit.author)
        )
        return change if known else None

    return list(map(writer, lines))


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


def layout_sources(weave: Weave) -> dict[Line, Line]:
    """Maps each line that is only a reformatting of older lines to the oldest of them."""
    sources: dict[Line, Line] = {}
    for change, edits in weave.edits.items():
        # Take all of a change's edits together, since reindenting makes a diff pair the wrong braces and
        # blanks.
        removed = [line for edit in edits for line in edit.removed if not line.whole]
        added = [line for edit in edits for line in edit.added if not line.whole]
        if removed and added:
            origins = _origins(weave.path, tuple(x.text for x in removed), tuple(x.text for x in added))
            for new, old in origins.items():
                if added[new].owner == change:
                    sources[added[new]] = sources.get(removed[old], removed[old])
    return sources


def _origins(path: str, old: tuple[bytes, ...], new: tuple[bytes, ...]) -> dict[int, int]:
    """An editor blames a file again after each change, so the answers for small edits are remembered."""
    return (_remembered_origins if sum(map(len, old + new)) < 4000 else layout_origins)(path, old, new)


_remembered_origins = lru_cache(4096)(layout_origins)
