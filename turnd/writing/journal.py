"""Writing an operation's changes to the work tree, all or none.

The changes go into the ledger first, with a journal. Then each new content is written beside its place as a
draft, so a full disk or a locked folder shows before any file has changed. Only then are files deleted and
drafts renamed. `recovery` picks up from any point of this.

No file that a process has open for writing is replaced, and each is checked again just before. A write that
lands between that check and the rename cannot be seen: no system call compares and swaps.
"""

import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from turnd.errors import Conflict, DamagedStore, TurndError
from turnd.model import Version
from turnd.paths import folders_above, parent_of
from turnd.store.operations import Operation, Operations
from turnd.store.store import Store
from turnd.writing.open_files import HeldOpen
from turnd.writing.work_tree import ChangedMeanwhile, WorkTree


class PathStep(NamedTuple):
    """All that an operation does to one path."""

    path: str
    before: Version
    after: Version


class Journal(NamedTuple):
    token: str
    # For each path, the nearest folder above it that exists throughout the operation.
    drafts_in: dict[str, str]
    in_the_way: dict[str, int]  # Folders that must give way to a file, with their modes.
    emptied: list[str]  # Folders to remove afterwards, if they are empty.
    replacing: bool = False  # Every draft is durable, and files may have changed.


def net_steps(moves: Iterable[tuple[str, Version, Version]]) -> list[PathStep]:
    """One step for each path that a series of (path, before, after) leaves different, by path."""
    steps: dict[str, PathStep] = {}
    for path, before, after in moves:
        steps[path] = PathStep(path, steps[path].before if path in steps else before, after)
    return sorted(step for step in steps.values() if step.before != step.after)


def survey(root: Path, steps: Sequence[PathStep], emptied: Collection[str]) -> tuple[Journal, list[str]]:
    """The journal for `steps`, and the folders to make. It writes nothing, and refuses what cannot work."""
    tree = WorkTree(root, [step.path for step in steps])
    _refuse_held(tree, steps)
    deleted = {step.path for step in steps if not step.after.exists}
    journal = Journal(os.urandom(6).hex(), {}, {}, sorted(emptied))
    missing: set[str] = set()
    for path, before, _ in steps:
        with _writing(path):
            if not tree.holds(path, before):
                raise _in_the_way(path, tree.other_spelling(path) if not before.exists else None)
            if not before.exists and tree.is_folder(place := tree.other_spelling(path) or path):
                journal.in_the_way.update(_emptied_folders(tree, path, place, deleted))
    for path, _, after in steps:
        above = folders_above(path)
        with _writing(path):
            there = [
                folder for folder in above if folder not in journal.in_the_way and tree.is_folder(folder)
            ]
            gap = above[len(there) :] if after.exists else []
            if gap and gap[0] not in deleted and (status := tree.status(gap[0])):
                what = "a symlink" if stat.S_ISLNK(status.st_mode) else "a file"
                raise Conflict(
                    f"{path} cannot be written, because {gap[0]} is now {what}; nothing was written",
                    "Move it away, or name the other paths after `--`.",
                )
        journal.drafts_in[path] = there[-1] if there else ""
        missing.update(gap)
    return journal, sorted(missing)


def _in_the_way(path: str, other: str | None) -> Conflict:
    if other is None:
        return ChangedMeanwhile(path)
    return Conflict(
        f"{path} cannot be written, because this disk takes it for {other}; nothing was written",
        "Rename that, or name the other paths after `--`.",
    )


def _refuse_held(tree: WorkTree, steps: Sequence[PathStep]) -> None:
    if holders := tree.holders(step.path for step in steps if step.before.exists):
        raise HeldOpen(holders[0])


def _emptied_folders(tree: WorkTree, top: str, path: str, deleted: set[str]) -> Iterator[tuple[str, int]]:
    status = None if path.lower().endswith("/.git") else tree.status(path)
    if status and stat.S_ISDIR(status.st_mode):
        yield path, stat.S_IMODE(status.st_mode)
        for name in tree.names_in(path):
            yield from _emptied_folders(tree, top, f"{path}/{name}", deleted)
    elif path not in deleted:
        raise Conflict(
            f"{top} cannot be written, because it is now a folder that holds {path}; nothing was written",
            "Move that away, or name the other paths after `--`.",
        )


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TurndError(
            f"Cannot write {path}: {error.strerror}. No file was changed",
            "Check its folder's permissions and its disk, then run the command again.",
        ) from None


class Writer:
    """Carries out, or takes back, an operation that is in the ledger with its journal."""

    def __init__(self, store: Store, root: Path, operation: Operation) -> None:
        assert operation.journal
        self._store = store
        self._operations = Operations(store)
        self._operation = operation
        self.journal = Journal(*json.loads(operation.journal))
        changes = self._operations.changes(operation)
        self.steps = net_steps((change.path, change.before, change.after) for change in changes)
        self.tree = WorkTree(root, [step.path for step in self.steps])
        self._moved_from = {c.path: c.partner for c in changes if c.partner and c.after.exists}
        self._remade: set[str] = set()  # Folders.
        self._numbers = {path: number for number, path in enumerate(self.journal.drafts_in)}

    def draft(self, path: str, back: bool = False) -> str:
        name = f".turnd-{self.journal.token}-{self._numbers[path]}{'-back' * back}"
        return f"{self.journal.drafts_in[path]}/{name}".lstrip("/")

    def write(self) -> None:
        """Raises a TurndError, having put everything back, if any step fails."""
        done: list[PathStep] = []
        try:
            self._refuse_split_folders()
            self._write_drafts()
            self.go_forward(self.steps, done)
        except TurndError:
            if stuck := self.go_back(done):
                raise TurndError(
                    f"The {self._operation.action} failed, and {stuck[0]} could not be put back as it was",
                    "Nothing is lost. Check its folder's permissions and its disk, then run `turnctl redo`.",
                ) from None
            raise

    def go_forward(self, steps: Sequence[PathStep], done: list[PathStep]) -> None:
        """Takes `steps`, whose drafts exist, adds each to `done`, and finishes the operation."""
        _refuse_held(self.tree, steps)
        for step in (step for step in steps if not step.after.exists):
            with _writing(step.path):
                self.tree.delete(step.path, step.before)
            done.append(step)
        self.tree.prune(self.journal.in_the_way)
        for step in (step for step in steps if step.after.exists):
            with _writing(step.path):
                self._put(step.path, step.before, self.draft(step.path))
            done.append(step)
        self.tree.prune(self.journal.emptied)
        for folder in reversed(self._operation.folders):
            with _writing(folder):
                self._set_mode(folder)
        self._close(kept=True)

    def go_back(self, done: Sequence[PathStep]) -> list[str]:
        """Puts back each of `done` that nobody has written or opened since. Returns where that failed.

        If any did, the operation stays in the ledger, so that `redo` can finish the job.
        """
        held = {holder.path for holder in self.tree.holders(step.path for step in done)}
        stuck, done = [], [step for step in done if step.path not in held]
        self._remade.clear()
        for step in self.steps:
            self.tree.drop_draft(self.draft(step.path, back=True))
        for path, _, after in (step for step in done if not step.before.exists):
            try:
                with suppress(ChangedMeanwhile, FileNotFoundError, NotADirectoryError):
                    self.tree.delete(path, after)
            except OSError:
                stuck.append(path)
        self.tree.prune(self._operation.folders if self.journal.replacing else ())
        for folder in sorted(self.journal.in_the_way) if self.journal.replacing else ():
            with suppress(OSError):
                self._make_folders([folder])
        stuck += [step.path for step in done if step.before.exists and not self._put_back(step)]
        for step in self.steps:
            self.tree.drop_draft(self.draft(step.path))
        for folder in sorted(self._remade, reverse=True):
            with suppress(OSError):
                self._set_mode(folder)
        self._close(kept=bool(stuck))
        return stuck

    def _refuse_split_folders(self) -> None:
        """Refuses to change the case of a folder's name while a recorded file is to stay in it, since
        renaming takes all its files along."""
        for folder in self._operation.folders:
            other = self.tree.other_spelling(folder)
            staying = self._store.files.tree([other]) if other else {}
            if staying := {path: version for path, version in staying.items() if version.known}:
                raise _in_the_way(folder, f"{other}, which also holds {min(staying)}")

    def _make_folders(self, folders: Iterable[str]) -> None:
        self._remade.update(filter(self.tree.make_folder, folders))

    def _set_mode(self, folder: str) -> None:
        """Last of all, since a folder's mode may forbid writing in it."""
        mode = self.journal.in_the_way.get(folder) or self._store.files.folder_mode(folder)
        self.tree.set_mode(folder, mode or self._usual_mode, inherit=not mode)

    @cached_property
    def _usual_mode(self) -> int:
        return self._store.files.usual_folder_mode()

    def _write_drafts(self) -> None:
        for path, _, after in (step for step in self.steps if step.after.exists):
            with _writing(path):
                content, like = (
                    self._store.ledger.content_to_write(path, after),
                    self._moved_from.get(path, path),
                )
                self.tree.write_draft(self.draft(path), after, content, like)
        self.tree.sync(set(self.journal.drafts_in.values()))
        self.journal = self.journal._replace(replacing=True)
        with self._store.transaction():
            self._operations.save(self._operation._replace(journal=json.dumps(self.journal)))

    def _put(self, path: str, expected: Version, draft: str) -> None:
        self._make_folders(folders_above(path) if not expected.exists else ())
        self.tree.replace(path, expected, draft)

    def _put_back(self, step: PathStep) -> bool:
        path, before, after = step
        draft = self.draft(path, back=True)
        try:
            if self.tree.holds(path, after) and not self.tree.is_folder(path):
                self._make_folders(folders_above(draft))
                self.tree.write_draft(draft, before, self._store.ledger.content(before), path)
                with suppress(ChangedMeanwhile):
                    self._put(path, after, draft)
        except (OSError, DamagedStore):
            return False
        finally:
            self.tree.drop_draft(draft)
        return True

    def _close(self, kept: bool) -> None:
        self.tree.sync({parent_of(path) for s in self.steps for path in (*folders_above(s.path), s.path)})
        with self._store.transaction():
            if kept:
                self._operations.finish(self._operation)
            else:
                self._operations.erase(self._operation)
