"""Planning a keep: which marks of review change."""

from turnd.store.marks import KeptMarks
from turnd.store.store import Store
from turnd.views.diff import HunkChoice, SelectionDiff
from turnd.views.selection import Selection
from turnd.weave.atoms import Marks, by_change, changes_in


def plan_keep(store: Store, selection: Selection, choice: HunkChoice | None, kept: bool) -> Marks:
    """The marks to set, by change. With `kept` false, the work loses its marks."""
    stored = KeptMarks(store)
    if choice is None:
        marked = stored.wholly_kept([change.id for change in selection.changes])
        ids = (change.id for change in selection.changes)
        if kept:
            return dict.fromkeys(number for number in ids if not marked.get(number))
        return dict.fromkeys(marked, frozenset())
    marks: dict[int, frozenset[int | str] | None] = {}
    for file, picks in SelectionDiff(store, selection).choose(choice):
        weave, work = file.work(picks)
        before = stored.atoms(weave)
        after = by_change(before | work if kept else before - work)
        for number in changes_in(work - before if kept else work & before):
            some = after[number]
            # A rename or a change of mode counts as kept once all of that change's lines are.
            whole = kept and all(n in some for n in weave.cells(number) if isinstance(n, int))
            marks[number] = None if whole else frozenset(some)
            if weave.changes[number].partner:
                marks[number - 1] = None if whole else frozenset()
    return marks
