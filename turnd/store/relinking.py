"""Carrying line ids along, while forgotten changes are removed or squashed.

A later change may bring back a line by its id. That must stay the same line, whatever is forgotten meanwhile.
A file whose history is damaged is passed over: it will be linked again.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress

from turnd.errors import DamagedStore
from turnd.model import Change
from turnd.store.lineage import Lineage
from turnd.store.links import Links, StoredLink
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.weave.atoms import BASELINE, LineId
from turnd.weave.order import named_runs
from turnd.weave.replay import Link, Weave


class KeptIdentity:
    """Keeps line ids stable. It reads each file once, so ask it about a file before changing that file's
    rows."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._links = Links(store.db)
        self._lineage = Lineage(store)
        self._weaves = Weaves(store, self._lineage)
        self._read: dict[int, Weave] = {}
        self._spelled_out: dict[int, Sequence[Link]] = {}

    def note_beginnings(self, changes: Iterable[Change]) -> None:
        """Prepares for `begin_after`, which matters only to a file in which a line may have come back."""
        steps = [self._lineage.joined(change) for change in changes]
        going = {step.id for step in steps}
        for file in set(map(self._lineage.file_of, steps)):
            staying = [change.id for change in self._lineage.changes(file) if change.id not in going]
            stored = [each.links for each in self._links.find(staying).values() if each.links]
            if len(stored) < len(staying) or any(link.returning for links in stored for link in links):
                self._weave(file)

    def is_last_connection(self, change: Change, position: int) -> bool:
        """Whether a rename must stay, because its file is back under the old name in a change that stays."""
        rename = self._lineage.joined(change)
        later = self._lineage.changes(self._lineage.file_of(rename)) if rename.partner else ()
        back = (other for other in later if other.id > rename.id and other.path == rename.partner)
        return any(not other.partner and (other.credit.author or other.id > position) for other in back)

    def begin_after(self, removed: Collection[int]) -> None:
        """Gives each file's first remaining change the ids of the lines that it starts from."""
        for weave in self._read.values():
            first = next((number for number in weave.changes if number not in removed), None)
            for number, link in self._links.find([first] if first else []).items():
                ids = enumerate(line.id for line in weave.at(number - 1))
                start = named_runs((index, name) for index, name in ids if name != LineId(BASELINE, index))
                self._links.save({number: link._replace(start=start)})

    def unbroken(self, run: Sequence[Change]) -> Iterator[list[Change]]:
        """Cuts a run of one path's changes wherever it passes to another file, or the file was elsewhere."""
        file_of, piece = self._lineage.file_of, [run[0]]
        if (weave := self._weave(file_of(run[0]))) and _step_id(run[0]) not in self._spelled_out:
            self._spelled_out |= weave.links
        order = {change.id: index for index, change in enumerate(self._lineage.changes(file_of(run[0])))}
        for index, change in enumerate(run[1:], 1):
            if order.get(_step_id(change)) != order[_step_id(piece[-1])] + 1:
                yield from (piece, *self.unbroken(run[index:]))
                return
            piece.append(change)
        yield piece

    def squashed(self, run: Sequence[Change]) -> StoredLink | None:
        """The link of the one change that will stand for `run`: all of theirs, in order."""
        ids = [_step_id(change) for change in run]
        first = self._links.find(ids[:1]).get(ids[0])
        if first is None or not self._spelled_out.keys() >= set(ids):
            return None
        return first._replace(links=[link for number in ids for link in self._spelled_out[number]])

    def save(self, squashed: Change, link: StoredLink | None) -> None:
        if link and link.links:
            self._spelled_out[_step_id(squashed)] = link.links
            self._links.save({_step_id(squashed): link})

    def pass_on(self, vanished: Change, link: StoredLink | None) -> None:
        """Changes that cancel out leave no row, so the next change inherits their starting line ids."""
        if link and link.start:
            following = self._store.ledger.of_path(vanished.path, vanished.id)[:1]
            found = self._links.find(map(_step_id, following))
            self._links.save({number: own._replace(start=link.start) for number, own in found.items()})

    def _weave(self, file: int) -> Weave | None:
        with suppress(DamagedStore):
            if file not in self._read:
                self._read[file] = self._weaves.of_file(file)
                with self._store.transaction():
                    self._links.save(self._weaves.new_links(file))
        return self._read.get(file)


def _step_id(row: Change) -> int:
    return max(row.halves)
