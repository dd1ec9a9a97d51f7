"""Writing an operation's changes to the work tree, all or none.

The changes go into the ledger first, with a journal. Then each new content is written beside its place as a
draft, so a full disk or a locked folder shows before any file has changed. Only then are files deleted and
drafts renamed. `recovery` picks up from any point of this.

A file is checked just before it is replaced. A write that lands between that check and the rename, or that
comes later through a descriptor opened earlier, cannot be seen: no system call compares and swaps.
"""

import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from turnd.errors import Conflict, DamagedStore, TurndError
from turnd.model import Version
from turnd.paths import folders_above, parent_of
from turnd.store.operations import Operation, Operations
from turnd.store.store import Store
from turnd.writing.work_tree import ChangedMeanwhile, WorkTree


class Step(NamedTuple):
    """All that an operation does to one path."""

    path: str
    before: Version
    after: Version


class Journal(NamedTuple):
    token: str
    drafts_in: dict[str, str]  # For each path, the nearest folder above it that is there throughout.
    in_the_way: dict[str, int]  # Folders that must give way to a file, with their modes.
    emptied: list[str]  # Folders to remove afterwards, if they are empty.
    replacing: bool = False  # Every draft is durable, and files may have changed.


def net_steps(moves: Iterable[tuple[str, Version, Version]]) -> list[Step]:
    """One step for each path that a series of (path, before, after) leaves different, by path."""
    steps: dict[str, Step] = {}
    for path, before, after in moves:
        steps[path] = Step(path, steps[path].before if path in steps else before, after)
    return sorted(step for step in steps.values() if step.before != step.after)


def survey(root: Path, steps: Sequence[Step], emptied: Collection[str]) -> tuple[Journal, list[str]]:
    """The journal for `steps`, and the folders to make. It writes nothing, and refuses what cannot work."""
    tree = WorkTree(root)
    deleted = {step.path for step in steps if not step.after.exists}
    journal = Journal(os.urandom(6).hex(), {}, {}, sorted(emptied))
    missing: set[str] = set()
    for path, before, after in steps:
        with _writing(path):
            if not tree.holds(path, before):
                raise ChangedMeanwhile(path)
            if after.exists and tree.is_folder(path):
                journal.in_the_way.update(_emptied_folders(tree, path, path, deleted))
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


def stored_content(store: Store, path: str, version: Version) -> bytes:
    try:
        return store.ledger.content(version)
    except DamagedStore as error:
        raise DamagedStore(f"{error.message}, and {path} needs it; nothing was written") from None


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
        self.tree = WorkTree(root)
        self.journal = Journal(*json.loads(operation.journal))
        self.steps = net_steps((c.path, c.before, c.after) for c in self._operations.changes(operation))
        self._numbers = {path: number for number, path in enumerate(self.journal.drafts_in)}

    def draft(self, path: str, back: bool = False) -> str:
        name = f".turnd-{self.journal.token}-{self._numbers[path]}{'-back' * back}"
        return f"{self.journal.drafts_in[path]}/{name}".lstrip("/")

    def write(self) -> None:
        """Raises a TurndError, having put everything back, if any step fails."""
        done: list[Step] = []
        try:
            self._write_drafts()
            self.go_forward(self.steps, done)
        except TurndError:
            if stuck := self.go_back(done):
                raise TurndError(
                    f"The {self._operation.action} failed, and {stuck[0]} could not be put back as it was",
                    "Nothing is lost. Check its folder's permissions and its disk, then run `turnctl redo`.",
                ) from None
            raise

    def go_forward(self, steps: Sequence[Step], done: list[Step]) -> None:
        """Takes `steps`, whose drafts exist, adds each to `done`, and finishes the operation."""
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
        self._close(kept=True)

    def go_back(self, done: Sequence[Step]) -> list[str]:
        """Puts back each of `done` that nobody has written since. Returns the paths where that failed.

        If any did, the operation stays in the ledger, so that `redo` can finish the job.
        """
        stuck = []
        for step in self.steps:
            self.tree.drop_draft(self.draft(step.path, back=True))
        for path, _, after in (step for step in done if not step.before.exists):
            try:
                with suppress(ChangedMeanwhile, FileNotFoundError, NotADirectoryError):
                    self.tree.delete(path, after)
            except OSError:
                stuck.append(path)
        self.tree.prune(self._operation.folders if self.journal.replacing else ())
        for folder, mode in sorted(self.journal.in_the_way.items()) if self.journal.replacing else ():
            with suppress(OSError):
                self.tree.make_folder(folder, mode)
        stuck += [step.path for step in done if step.before.exists and not self._put_back(step)]
        for step in self.steps:
            self.tree.drop_draft(self.draft(step.path))
        self._close(kept=bool(stuck))
        return stuck

    def _write_drafts(self) -> None:
        for path, _, after in (step for step in self.steps if step.after.exists):
            with _writing(path):
                self.tree.write_draft(self.draft(path), after, stored_content(self._store, path, after), path)
        self.tree.sync(set(self.journal.drafts_in.values()))
        self.journal = self.journal._replace(replacing=True)
        with self._store.transaction():
            self._operations.save(self._operation._replace(journal=json.dumps(self.journal)))

    def _put(self, path: str, expected: Version, draft: str) -> None:
        for folder in folders_above(path) if not expected.exists else ():
            self.tree.make_folder(folder)
        self.tree.replace(path, expected, draft)

    def _put_back(self, step: Step) -> bool:
        path, before, after = step
        draft = self.draft(path, back=True)
        try:
            if self.tree.holds(path, after) and not self.tree.is_folder(path):
                for folder in folders_above(draft):
                    self.tree.make_folder(folder)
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
