"""The difference between two whole trees: worktrees as they are now, or as a turn left them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from turnd.api.backend import Backend
from turnd.api.work import Work, work_of
from turnd.api.worktrees import Worktrees
from turnd.errors import TurndError
from turnd.model import ABSENT, UNATTRIBUTED, Skip, Version
from turnd.paths import is_under
from turnd.recording.renames import find_renames
from turnd.store.store import Store
from turnd.text import headline


class _Tree(NamedTuple):
    description: str
    store: Store
    files: Mapping[str, Version]

    def content(self, path: str) -> bytes | None:
        version = self.files.get(path, ABSENT)
        return self.store.ledger.content(version) if version.digest else None


def compare(backend: Backend, old: str, new: str, under: Sequence[str]) -> Work:
    """The difference, as work with no author. It has a history of its own, with only the differing files."""
    worktrees = Worktrees(backend)
    before, after = (_tree(backend, worktrees, name) for name in (old, new))
    store = Store.temporary()
    store.ledger.line_limit = after.store.ledger.line_limit
    paths = sorted(p for p in {*before.files, *after.files} if before.files.get(p) != after.files.get(p))
    paths = [path for path in paths if is_under(path, under)]
    deleted = {path: before.files[path] for path in paths if path not in after.files}
    created = {path: after.files[path] for path in paths if path not in before.files}
    renames = find_renames(deleted, created, lambda p: (before if p in deleted else after).content(p))
    with store.transaction():
        for path in (path for path in paths if path in before.files):
            if digest := before.files[path].digest:
                store.blobs.add(digest, before.content(path) or b"")
            store.files.put(path, before.files[path])
        for path in sorted({*paths} - {*renames.values()}, key=lambda path: (path not in deleted, path)):
            version, content = after.files.get(path, ABSENT), after.content(path)
            if path in renames:
                store.ledger.append_rename(renames[path], path, version, content, UNATTRIBUTED, 0)
            else:
                store.ledger.append(path, version, content, UNATTRIBUTED, 0)
    scratch = Backend(backend.folder, backend.environment, store=store)
    return work_of(scratch, store.ledger.select(), f"from {before.description} to {after.description}")


def _tree(backend: Backend, worktrees: Worktrees, name: str) -> _Tree:
    label, _, last = name.rpartition("/")
    number = int(last) if last.isascii() and last.isdecimal() else None
    label = name.rstrip("/") if number is None else label
    place = backend if label in ("", ".") else worktrees.named(label)._backend
    with place.snapshot():
        if number is None:
            if place.is_present:
                place.ask("sync", sweep=True)
            files, description = (
                place.store.files.tree(),
                headline(label if label != "." else "this worktree"),
            )
        else:
            turn = place.store.turns.get(number)
            if turn.end is None:
                raise TurndError(f"Turn {name} is still open", "Wait for its end, or name its worktree.")
            files, description = place.store.ledger.tree_at(turn.end), f"the tree after turn {headline(name)}"
        return _Tree(
            description, place.store, {p: v for p, v in files.items() if v.reason is not Skip.IGNORED}
        )
