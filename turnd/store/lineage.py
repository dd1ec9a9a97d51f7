"""Each file's changes, through its renames, deletions and re-creations.

The ledger holds a rename as two rows. Here they are *joined* into one change: the creation, with the `before`
of the old path, which is its `partner`.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain

from turnd.model import TURNCTL, Change
from turnd.store.store import Store
from turnd.weave.file_ids import file_of


class Lineage:
    """It reads a path's history once, so get it with `store.cached(Lineage)`."""

    def __init__(self, store: Store) -> None:
        self._ledger, self._db = store.ledger, store.db
        self._changes: dict[int, list[Change]] = {}  # By file.
        self._at: dict[str, list[int]] = {}
        self._files: dict[int, int] = {}  # By change.

    @cached_property
    def renamed(self) -> set[str]:
        """The paths that a file has moved from or to. Any other path has only ever held one file."""
        return self._ledger.renamed_paths()

    def files_at(self, path: str) -> Sequence[int]:
        """The files that have changed at a path, or left it. The one that is there, or last was, is first."""
        if path not in self._at:
            self._read(path)
        return self._at[path]

    def file_of(self, change: Change) -> int:
        self.files_at(change.path)
        return self._files[self.joined(change).id]

    def changes(self, file: int) -> Sequence[Change]:
        """Oldest first."""
        return self._changes[file]

    def onward(self, first: Change, until: int | None = None) -> list[Change]:
        """A joined change and the later ones to its file, up to a position."""
        until = self._ledger.position() if until is None else until
        if first.path not in self.renamed:
            return self._ledger.of_path(first.path, first.id, until)
        return [change for change in self.changes(self.file_of(first)) if first.id <= change.id <= until]

    def count_onward(self, first: Change, until: int | None = None) -> int:
        """The length of `onward`, which for most files needs no change to be read."""
        if first.path in self.renamed:
            return len(self.onward(first, until))
        return self._ledger.count_of_path(first.path, first.id, until or self._ledger.position())

    def by_file(self, changes: Iterable[Change]) -> list[list[Change]]:
        """Changes, joined, in one list for each file."""
        chosen = sorted({step.id: step for step in map(self.joined, changes)}.values())
        files: dict[str | int, list[Change]] = {}
        for change in chosen:
            moves = len(chosen) > 1 and change.path in self.renamed
            files.setdefault(self.file_of(change) if moves else change.path, []).append(change)
        return list(files.values())

    def joined(self, change: Change) -> Change:
        """Given either row of a rename, the single change that stands for both."""
        if change.partner is None or (change.before.exists and change.after.exists):
            return change
        return _joined(change, self._ledger.get(change.halves[1]))

    def under_earlier_names(self, paths: Sequence[str]) -> list[Change]:
        """The changes to the files that were moved to `paths`, from before they came there."""
        arrivals = self._ledger.arrivals(paths) if paths else []
        return [c for arrival in arrivals for c in self.changes(self.file_of(arrival)) if c.id < arrival.id]

    def names_of_files_at(self, paths: Sequence[str]) -> set[str]:
        """The recorded paths at or below `paths`, and the other names of the files that have been there."""
        names = self._ledger.paths(under=paths)
        moved = {file for name in names & self.renamed for file in self.files_at(name)}
        return names.union(
            name for file in moved for c in self.changes(file) for name in (c.path, path_before(c))
        )

    def select_at(self, condition: str, values: Sequence[object], paths: Sequence[str]) -> list[Change]:
        """As `Ledger.select`, where a path means its file under that file's earlier names too."""
        found = self._ledger.select(condition, values, paths)
        if earlier := [change.id for change in self.under_earlier_names(paths)]:
            among = f"({condition}) AND id IN (SELECT value FROM json_each(?))"
            found = sorted({*found, *self._ledger.select(among, [*values, json.dumps(earlier)])})
        return found

    def _read(self, path: str) -> None:
        """Groups by file all the changes at a path, and at the paths that renames connect it to."""
        chains, waiting = {}, {path}
        while waiting:
            name = waiting.pop()
            chains[name] = own = self._ledger.of_path(name)
            waiting |= {change.partner for change in own if change.partner} - chains.keys()
        self._at |= {name: [] for name in chains}
        if len(chains) == 1 and own and not any(change.partner for change in own):
            file = self._ledger.file_ids([own[0].id]).get(own[0].id, own[0].id)
            self._at[path], self._changes[file] = [file], own
            self._files |= dict.fromkeys((change.id for change in own), file)
            return
        rows = {change.id: change for change in chain(*chains.values())}
        steps = (_joined(row, rows.get(row.halves[1])) if row.partner else row for row in rows.values())
        changes = sorted({step.id: step for step in steps}.values())
        stored = self._ledger.file_ids(change.id for change in changes)
        for change in changes:
            known = stored.get(change.id) or self._brought_back_by(change)
            file = file_of(change, self._at.__getitem__, self.changes, known)
            self._files[change.id] = file
            self._changes.setdefault(file, []).append(change)
            for name in filter(None, (change.partner, change.path)):
                if self._at[name][:1] != [file]:
                    self._at[name] = [file, *(other for other in self._at[name] if other != file)]

    def _brought_back_by(self, change: Change) -> int | None:
        """The file whose deletion turnd took out, where several have been deleted at one path."""
        if change.credit.author != TURNCTL or change.before.exists:
            return None
        from turnd.store.links import Links

        files = (self._files.get(number) for number in Links(self._db).taken_out(change.id) or ())
        return next((file for file in files if file in self._at[change.path]), None)


def path_before(change: Change) -> str:
    """Where the file was before a joined change."""
    return change.partner or change.path


def _joined(half: Change, other: Change | None) -> Change:
    if other is None or (other.path, other.partner) != (half.partner, half.path):
        # The rename's other row was lost, and the line edits were relative to it.
        return half._replace(partner=None, added=None, removed=None)
    deletion, creation = (other, half) if half.after.exists else (half, other)
    return creation._replace(before=deletion.before)
