"""The other worktrees of a repository, and the other places in which a workspace's turns have worked."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Protocol

from turnd.api.backend import Backend
from turnd.api.shapes import Shape
from turnd.errors import BadUsage, StoreFault
from turnd.git_dirs import all_worktrees, git_dir_of
from turnd.relatives import Relative, recorded_in, relatives_of
from turnd.store.faults import explain
from turnd.store.reach import Reach
from turnd.text import headline, printable


class _HasBackend(Protocol):
    @property
    def _backend(self) -> Backend: ...


@dataclass(frozen=True, eq=False)
class Worktree:
    """A worktree or other place with a history of its own, which `Project.in_place` opens."""

    label: str  # Its name in a SEL, as in `try-b/3`. That is its folder's name, unless two folders share it.
    root: Path
    present: bool  # False if it has been removed. Its history can then only be read.
    is_current: bool
    is_of_repository: bool  # False for another repository or folder in which one of our turns has worked.
    _backend: Backend = field(repr=False)

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def branch(self) -> str | None:
        return self._backend.branch

    def to_json(self) -> Shape:
        return {
            "worktree": self.name,
            "label": self.label,
            "path": str(self.root),
            "branch": self.branch,
            "removed": not self.present,
        }


class Worktrees:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.unreadable: list[str] = []  # Sentences, safe to print, on the histories that were left out.

    @cached_property
    def all(self) -> list[Worktree]:
        """Every worktree, including this one and those with no history.

        The main one is first, removed ones last.
        """
        backend = self._backend
        root, locations = backend.workspace.root, backend.locations
        own = Relative(backend.store_folder, root, backend.is_present)
        found = {one.store: one for one in (*relatives_of(root, locations, own.store), own)}
        tops = all_worktrees(git_dir) if own.present and (git_dir := git_dir_of(root)) else []
        for top in set(tops).difference(one.root for one in found.values() if one.present):
            if top.is_dir():
                store = locations.store(top)
                found[store] = Relative(store, top, True)
        order = {top: place for place, top in enumerate(tops)}
        places = sorted(found.values(), key=lambda one: (not one.present, order.get(one.root, len(order))))
        visited = Reach(backend.store).visited() if backend.has_history else []
        others = (recorded_in(locations.stores / name, locations) for name in visited)
        labelled: dict[str, Worktree] = {}
        for place in [*places, *(one for one in others if one and one.store not in found)]:
            label = next(label for label in _labels(place, places) if label not in labelled)
            is_current = place.store == own.store
            labelled[label] = Worktree(
                label,
                place.root,
                place.present,
                is_current,
                place.store in found,
                backend if is_current else backend.other(place),
            )
        return list(labelled.values())

    @property
    def recorded(self) -> list[Worktree]:
        return [one for one in self.all if one._backend.has_history]

    def find(self, label: str) -> Worktree | None:
        """By its label, or by a path to it."""
        path = Path(os.path.realpath(self._backend.folder / label))
        found = [one for one in self.all if one.label == label] or [w for w in self.all if w.root == path]
        return next(iter(found), None)

    def named(self, label: str) -> Worktree:
        if worktree := self.find(label):
            return worktree
        known = headline(", ".join(one.label for one in self.all), 200)
        raise BadUsage(f"There is no worktree {headline(label)}", f"Choose one of {known}.")

    def holding(self, typed: str) -> Worktree | None:
        """The other worktree or repository that contains a path. None for a path of this workspace."""
        backend = self._backend
        path, root = Path(os.path.normpath(backend.folder.resolve() / typed)), backend.workspace.root
        if path.is_relative_to(root) and not backend.store_or_empty.files.is_ignored(backend.path(path)):
            return None
        around = [one for one in self.recorded if path.is_relative_to(one.root)]
        return max(around, key=lambda one: (len(one.root.parts), one.present), default=None)

    def of(self, thing: _HasBackend) -> Worktree | None:
        """The worktree or repository in which some work was done."""
        return next((one for one in self.all if one._backend is thing._backend), None)

    @contextmanager
    def reading(self, worktree: Worktree) -> Iterator[None]:
        """If the block finds that worktree's history damaged, notes it in `unreadable` instead of raising."""
        try:
            with worktree._backend.snapshot():
                yield
        except (StoreFault, sqlite3.DatabaseError) as error:
            if worktree.is_current:
                raise
            fault = error if isinstance(error, StoreFault) else explain(error)
            self.unreadable.append(printable(f"The history of {worktree.root} is left out: {fault.message}"))


def _labels(place: Relative, places: list[Relative]) -> Iterator[str]:
    name = place.root.name
    yield name
    if any(other.root.name == name and other.root != place.root for other in places):
        yield f"{place.root.parent.name}/{name}"  # Some agents name every worktree after the repository.
    yield from (f"{name}~{number}" for number in range(2, len(places) + 1000))
