"""Marking work as reviewed, and asking what has become of it."""

from collections.abc import Collection, Iterable

from turnctl.actions import work_of
from turnctl.invocation import Invocation
from turnd.history.diff import FileDiff
from turnd.history.pending import Standings, marks_after
from turnd.history.selection import Selection
from turnd.store.marks import Lines, Marks


def standings(invocation: Invocation, files: Iterable[FileDiff] = ()) -> Standings:
    """Ask it `of_hunks(file)`. Naming the `files` here saves runs of git."""
    return Standings(invocation.store, invocation.git, (file.path for file in files))


def keep(
    invocation: Invocation,
    selection: Selection,
    hunks: Collection[int] | None = None,
    *,
    kept: bool = True,
    dry_run: bool = False,
) -> list[str]:
    """Marks the work as kept, or with `kept=False` as not. Returns the paths whose marks that changes."""
    store = invocation.store
    marks: dict[int, Lines] = {}
    if hunks is None:
        marks = {change.id: None if kept else frozenset() for change in selection.changes}
    else:
        work = work_of(invocation, selection, hunks)
        for piece in work.pieces:
            marks |= marks_after(store, *work.part(piece), kept)
    before = Marks(store).kept(marks)
    fresh = {change: lines for change, lines in marks.items() if before.get(change, frozenset()) != lines}
    if fresh and not dry_run:
        wire = [(change, None if lines is None else sorted(lines)) for change, lines in fresh.items()]
        invocation.ask_daemon("set_marks", marks=wire)
        store.refresh()
    return sorted({c.path for c in selection.changes if c.id in fresh and (c.after.exists or not c.partner)})
