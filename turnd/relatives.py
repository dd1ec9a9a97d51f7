"""The histories of one repository's worktrees, including those of worktrees that have been removed."""

from pathlib import Path
from typing import NamedTuple

from turnd.folder_marks import folder_mark
from turnd.git_dirs import common_dir_of, git_dir_of, linked_worktrees
from turnd.identity import Identity
from turnd.locations import DATABASE, Locations


class Relative(NamedTuple):
    store: Path  # Its history's folder.
    root: Path  # Where it is, or was last.
    present: bool


def relatives_of(root: Path, locations: Locations, store: Path | None = None) -> list[Relative]:
    """The other histories of the repository at `root`, whose own is `store`. The newest comes first."""
    identities = locations.identities()
    store = store or locations.store(root, identities)
    own = identities.get(store)
    repositories = set(own.repositories if own else ())
    found: dict[Path, Path] = {}
    if git_dir := git_dir_of(root):
        common = common_dir_of(git_dir)
        repositories.add(folder_mark(common) or "")
        # Git knows where they are now, and also those whose histories an earlier release made.
        tops = [*([common.parent] if common.name == ".git" else []), *linked_worktrees(git_dir)]
        found = {locations.store(top, identities): top for top in tops}
    known = {
        f: Path(one.root) for f, one in identities.items() if repositories.intersection(one.repositories)
    }
    return [
        Relative(folder, top, is_present(folder, top, locations, identities))
        for folder, top in (known | found).items()
        if folder != store and (folder / DATABASE).exists()
    ]


def is_present(
    store: Path, root: Path, locations: Locations, identities: dict[Path, Identity] | None = None
) -> bool:
    """Whether what is at `root` now is the folder whose history is in `store`."""
    return root.is_dir() and locations.store(root, identities) == store
