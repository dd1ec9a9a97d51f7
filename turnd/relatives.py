"""The histories of one repository's worktrees, including those of worktrees that have been removed."""

from pathlib import Path
from typing import NamedTuple

from turnd.folder_marks import folder_mark
from turnd.git_dirs import all_worktrees, common_dir_of, git_dir_of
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
        repositories.add(folder_mark(common_dir_of(git_dir)) or "")
        # Git knows where they are now, and also those whose histories an earlier release made.
        found = {locations.store(top, identities): top for top in all_worktrees(git_dir)}
    known = {
        f: Path(one.root) for f, one in identities.items() if repositories.intersection(one.repositories)
    }
    return [
        Relative(folder, top, is_present(folder, top, locations, identities))
        for folder, top in (known | found).items()
        if folder != store and (folder / DATABASE).exists()
    ]


def recorded_in(store: Path, locations: Locations) -> Relative | None:
    """Whose history a store is. None if it has been removed."""
    identity = Identity.load(store) if (store / DATABASE).exists() else None
    if identity is None:
        return None
    root = Path(identity.root)
    if is_present(store, root, locations):
        return Relative(store, root, True)
    moved = identity.moved_to()
    return Relative(store, moved or root, moved is not None)


def is_present(
    store: Path, root: Path, locations: Locations, identities: dict[Path, Identity] | None = None
) -> bool:
    """Whether what is at `root` now is the folder whose history is in `store`."""
    return root.is_dir() and locations.store(root, identities) == store
