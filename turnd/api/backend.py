"""How the API reaches a workspace's store, git and the daemon. Front ends do not use this.

Each of the three is imported on first use: `turnctl end`, for one, never opens the store.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from turnd.errors import BadInput, BadUsage, NoHistory, TurndError
from turnd.git_dirs import git_dir_of
from turnd.identity import Identity
from turnd.locations import DATABASE, Locations
from turnd.progress import ProgressBar
from turnd.store.faults import explain
from turnd.workspace import Workspace, find_recorded

if TYPE_CHECKING:
    from turnd.daemon.client import Message
    from turnd.git.process import Git
    from turnd.relatives import Relative
    from turnd.store.store import Store

_Result = TypeVar("_Result")
_Method = TypeVar("_Method", bound=Callable[..., object])

Progress = Callable[[str], ProgressBar]  # Makes a bar with this label.


class Backend:
    def __init__(
        self,
        folder: Path,
        environment: Mapping[str, str],
        progress: Progress | None = None,
        store: Store | None = None,
    ) -> None:
        """A given `store` takes the place of the workspace's own."""
        self.folder = folder
        self.environment = dict(environment)
        self.locations = Locations.from_environment(environment)
        self.progress = progress
        self.origin: Backend | None = None  # Set by `other`: the backend that opened this one.
        self._place: Relative | None = None
        self._others: dict[Path, Backend] = {}
        self._store_folder: Path | None = None  # Cached for the length of one snapshot.
        self._store = store
        self._store_is_given = store is not None
        self._inode: int | None = None
        self._snapshots = 0
        self._syncing = False

    @cached_property
    def workspace(self) -> Workspace:
        if self._place:
            return Workspace(self._place.root)
        if self.folder_is_gone:
            if not self.folder.is_absolute():
                raise BadInput("The current folder no longer exists", "Change to a project's folder.")
            if not self.locations.has_history(self.folder.resolve()):
                raise BadUsage(f"There is no folder {self.folder}", "Correct `-C`.")
            return Workspace(self.folder.resolve())
        return find_recorded(self.folder, self.locations, self.environment)

    @property
    def is_present(self) -> bool:
        """False if the workspace has been removed, and only its history is left."""
        return self._place.present if self._place else self.workspace.root.is_dir()

    def require_present(self) -> None:
        if not self.is_present:
            raise TurndError(
                f"{self.workspace.root} has been removed, so its history can only be read",
                "Read it with `turnctl show`, or get its files with `turnctl export -C FOLDER`.",
            )

    @property
    def branch(self) -> str | None:
        from turnd.git.branches import current_branch

        git_dir = self.workspace.git_dir or git_dir_of(self.workspace.root)
        return current_branch(self.git, git_dir) if git_dir and self.is_present else None

    def other(self, place: Relative) -> Backend:
        """A backend for another worktree or repository.

        Paths that the user types still start at our folder.
        """
        origin = self.origin or self
        if place.store == origin.store_folder:
            return origin
        known = origin._others.get(place.store)
        if known is None or known._place != place:
            known = origin._others[place.store] = Backend(self.folder, self.environment, self.progress)
            known.origin, known._place = origin, place
        return known

    def again(self) -> Backend:
        """A second backend of the same workspace, for another thread. It draws no progress bars."""
        fresh = Backend(self.folder, self.environment)
        return fresh.other(self._place) if self._place else fresh

    def to_wire(self) -> dict[str, str | None]:
        return self.workspace.to_wire() | ({} if self.is_present else {"store": self.store_folder.name})

    @property
    def folder_is_gone(self) -> bool:
        """`folder` is relative only where the current folder was deleted."""
        return not (self.folder.is_absolute() and self.folder.exists())

    @cached_property
    def git(self) -> Git:
        from turnd.git.process import Git

        if not self.is_present:  # The worktree is gone, but the repository still has its commits.
            from turnd.relatives import relatives_of

            relatives = relatives_of(self.workspace.root, self.locations, self.store_folder)
            if root := next((one.root for one in relatives if one.present), None):
                return Git(Workspace(root), self.environment)
        return Git(self.workspace, self.environment)

    def path(self, path: str | os.PathLike[str], start: Path | None = None) -> str:
        """`path` as the history spells it. A relative one starts at `start`, or else at the root."""
        root = self.workspace.root
        place = Path(os.path.normpath((start or root) / path))
        if not place.is_relative_to(root):  # A symlink names itself, not its target.
            place = place.parent.resolve() / place.name
        if place.is_relative_to(root):
            return "/".join(place.relative_to(root).parts)
        if self.origin and place.is_relative_to(self.origin.workspace.root):
            return self.origin.path(place)  # A path in the first worktree means the same file in this one.
        if not any(map(place.is_relative_to, self._visited_roots())):
            raise BadUsage(f"{path} is outside the workspace {root}")
        return os.path.relpath(place, root)

    def _visited_roots(self) -> Iterator[Path]:
        from turnd.store.reach import Reach

        for name in Reach(self.store).visited() if self.has_history else ():
            if identity := Identity.load(self.locations.stores / name):
                yield Path(identity.root)

    # The store.

    @property
    def store_folder(self) -> Path:
        if self._place:
            return self._place.store
        # Look again each time, since a different workspace may have been put at the same path.
        if self._store_folder is None or not self._snapshots:
            self._store_folder = self.locations.store(self.workspace.root)
        return self._store_folder

    @property
    def has_history(self) -> bool:
        """Also true if the database was deleted, so that the loss is not reported as "nothing recorded"."""
        return self._store is not None or self.database_inode() is not None or bool(self._loss())

    def require_history(self) -> None:
        if not self.has_history:
            raise NoHistory(
                f"Nothing has been recorded in {self.workspace.root}",
                "Start an agent with `turnd run -- claude`, or a turn of your own with `turnctl start`.",
            )

    def _require_database(self) -> None:
        self.require_history()
        if not self._store_is_given and self.database_inode() is None and (loss := self._loss()):
            raise loss

    def _loss(self) -> TurndError | None:
        from turnd.store.label import has_lost_its_database, missing_database

        return missing_database(self.store_folder) if has_lost_its_database(self.store_folder) else None

    @property
    def store(self) -> Store:
        """The workspace's history, for reading."""
        if self._store is None:
            from turnd.store.operations import Operations
            from turnd.store.store import Store

            self._require_database()
            self._inode = self.database_inode()
            self._store = Store.open_for_reading(self.store_folder)
            if not self._snapshots:
                self._store.end_snapshot()
            # An undo or the like was cut short. The daemon completes it or rolls it back.
            if Operations(self._store).unfinished():
                self.sync()
        return self._store

    @property
    def store_or_empty(self) -> Store:
        return self.store if self.has_history else self._empty_store

    @cached_property
    def _empty_store(self) -> Store:
        from turnd.store.store import Store

        return Store.temporary()

    def database_inode(self) -> int | None:
        """The inode changes when `reset` or a repair replaces the database."""
        with suppress(OSError):
            return (self.store_folder / DATABASE).stat().st_ino
        return None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All reads in the block see one state of the history.

        A nested snapshot shares the outer one's state.
        """
        outermost = not (self._snapshots or self._store_is_given)
        self._store_folder = self._store_folder if self._snapshots else None
        self._snapshots += 1
        try:
            if outermost and self._store and self._inode != self.database_inode():
                self._store = None  # Not closed, since values that were handed out may still read it.
            if outermost and self._store:
                self._store.begin_snapshot()
            yield
        except sqlite3.DatabaseError as error:
            raise explain(error) from None
        finally:
            self._snapshots -= 1
            if outermost and self._store:
                self._store.end_snapshot()

    def refresh(self) -> None:
        """Ends the current read transaction, so that the next read sees the history as it is then."""
        if self._store:
            self._store.refresh()

    def close(self) -> None:
        for store in (self._store, vars(self).pop("_empty_store", None)):
            if store:
                store.close()
        self._store = None
        for other in self._others.values():
            other.close()

    # The daemon.

    def ask(self, op: str, **fields: Any) -> Message:
        """Makes a request about this workspace, starting the daemon if need be."""
        from turnd.daemon.client import request

        self.refresh()
        with self.progress("turnd: saving the baseline") if self.progress else nullcontext() as bar:
            workspace, on_progress = self.to_wire(), bar.update if bar else None
            return request(self.locations, self.environment, op, on_progress, workspace=workspace, **fields)

    def sync(self, sweep: bool = False) -> None:
        """Records what is on disk now.

        `sweep` checks every file instead of trusting file events, as a command must before it writes.
        """
        if self.is_present and not self._syncing:
            self._require_database()
            self.ask("sync", sweep=sweep)

    def synced(self, think: Callable[[], _Result]) -> _Result:
        """Sweeps and returns `think()`.

        To save time, `think` runs during the sweep, and again if the sweep recorded a change.
        """
        self.require_present()
        if self._syncing:
            return think()
        self.sync()
        store = self.store
        self._syncing = True
        try:
            return self._during_sweep(store, think)
        finally:
            self._syncing = False

    def _during_sweep(self, store: Store, think: Callable[[], _Result]) -> _Result:
        from turnd.daemon.client import connect

        with connect(self.locations, self.environment) as connection:
            connection.send("sync", workspace=self.workspace.to_wire(), sweep=True)
            store.refresh()
            position = store.ledger.position()
            try:
                result = think()
            except TurndError:
                if connection.reply()["position"] == position:
                    raise
            else:
                if connection.reply()["position"] == position:
                    store.refresh()
                    return result
        store.refresh()
        return think()

    def await_audit(self) -> None:
        """Makes sure that a turn which has only just ended has its warnings."""
        if self.has_history and self.store.turns.unaudited() and self.is_present:
            with suppress(TurndError):
                self.ask("audit")


def in_snapshot(method: _Method) -> _Method:
    """Runs a method inside one snapshot of the history. The method's object must have a `_backend`."""

    @wraps(method)
    def wrapper(self: Any, *arguments: object, **options: object) -> object:
        with self._backend.snapshot():
            return method(self, *arguments, **options)

    return cast(_Method, wrapper)
