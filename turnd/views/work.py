"""The work that a command acts on: a selection, or some of its hunks or lines, file by file."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from turnd.errors import TurndError
from turnd.store.store import Store
from turnd.views.diff import HunkChoice, SelectionDiff
from turnd.views.file_diff import FileDiff, Picks
from turnd.views.selection import Selection
from turnd.weave.atoms import Atoms
from turnd.weave.replay import Weave

if TYPE_CHECKING:
    from turnd.git.process import Git


class ChosenFile(NamedTuple):
    file: FileDiff
    picks: Picks | None  # None is all of it.

    def work(self) -> tuple[Weave, Atoms]:
        return self.file.work(self.picks)


class ChosenWork:
    def __init__(
        self, store: Store, git: "Callable[[], Git]", selection: Selection, choice: HunkChoice | None = None
    ) -> None:
        self.store = store
        self.git = git
        self.selection = selection
        self.choice = choice
        self.description = described(selection, choice)
        diff = SelectionDiff(store, selection)
        chosen = ((file, None) for file in diff.files) if choice is None else diff.choose(choice)
        self.files = [ChosenFile(file, picks) for file, picks in chosen]
        if choice is None and not self.stands:
            # Changes that cancel out no longer do once some of them are undone.
            self.files += [ChosenFile(f, None) for f in diff.touched if f.is_empty and f.is_partly_undone]

    @property
    def stands(self) -> bool:
        """Whether the work is taken as it stands now, without any line that has since been deleted."""
        return self.selection.marks is not None


def described(selection: Selection, choice: HunkChoice | None) -> str:
    if not choice:
        return selection.description
    numbers = sorted(name for name in choice if isinstance(name, int))
    if len(numbers) == len(choice):
        hunks = f"hunk{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
    else:
        hunks = "a hunk" if len(choice) == 1 else f"{len(choice)} hunks"
    in_part = any(lines is not None for lines in choice.values())
    return f"{'part of ' * in_part}{hunks} of {selection.description}"


def require_known(store: Store, paths: Sequence[str]) -> None:
    """Keeps a mistyped path from passing as "nothing to do"."""
    for path in filter(None, paths):
        if not store.files.tree([path]) and not store.ledger.select(paths=[path]):
            raise TurndError(
                f"The history knows no file at {path}", "Paths are not globs; check the spelling."
            )
