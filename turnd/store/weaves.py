"""Weaves, read from a store. Changes that have no stored link yet are linked in memory, by the same rules."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from turnd.errors import DamagedStore
from turnd.model import TURNCTL, Change, Kind, Version
from turnd.store.lineage import Lineage, path_before
from turnd.store.links import Links, StoredLink
from turnd.store.store import Store
from turnd.text import printable
from turnd.textdiff.lines import is_text, split_lines
from turnd.weave.cells import Line
from turnd.weave.in_git import positions_with
from turnd.weave.link import Linker
from turnd.weave.order import NamedRun
from turnd.weave.replay import Link, Step, Weave
from turnd.weave.states import state_at

_REMEMBERED = 64


class Weaves:
    """It remembers the latest weaves that it made, so get it with `store.cached(Weaves)`."""

    def __init__(self, store: Store, lineage: Lineage | None = None) -> None:
        self.lineage = lineage or store.cached(Lineage)
        self._store = store
        self._links = Links(store.db)
        # Not `lru_cache`, whose reference cycle would keep the weaves until the next full collection.
        self._latest: dict[int, tuple[Weave, dict[int, StoredLink]]] = {}

    def of_file(self, file: int) -> Weave:
        return self._woven(file)[0]

    def continued(self, earlier: Weave, file: int) -> Weave:
        """As `of_file`. If the file has only gained changes, `earlier` is advanced in place."""
        changes, known = self.lineage.changes(file), list(earlier.changes.values())
        if not known or list(changes[: len(known)]) != known:
            return self.of_file(file)
        if later := changes[len(known) :]:
            self._advance(earlier, later, self._links.find(change.id for change in later), file)
        return earlier

    def through(self, change: Change) -> Weave:
        """The whole weave, up to now, of the file that `change` touched."""
        return self.of_file(self.lineage.file_of(change))

    def of_path(self, path: str) -> Weave:
        """The weave of the file that is at `path`, or that last was and may have moved on."""
        return next(self.all_at(path))

    def all_at(self, path: str) -> Iterator[Weave]:
        """The weave of each file that has been at `path`, the latest first."""
        if files := self.lineage.files_at(path):
            yield from map(self.of_file, files)
        else:
            version = self._store.files.version(path)
            yield Weave(path, version, text_lines(self._store, version))

    def around(self, change: Change) -> Weave:
        """A weave that holds `change`, with a rename joined into one.

        If its link is stored, no other change is read, and the weave tells only what the change did.
        """
        stored = self._links.find([change.id]).get(change.id)
        if not (stored and stored.links and len(stored.links) == 1):
            return self.through(change)
        # Lines are numbered afresh here, so the ids of those that return would name others.
        alone = StoredLink(stored.file, [stored.links[0]._replace(returning=())])
        return self._replayed([change], {change.id: alone})[0]

    def living_copy(self, gone: Weave) -> Weave | None:
        """A file that was moved and then deleted may live on as a copy, as after `git checkout .`.

        This weaves the two as one file: the original up to the version that was copied, then the copy.
        """
        for path in gone.names:
            first, *later = self.lineage.changes(self.lineage.files_at(path)[0])
            copied = [p for p in positions_with(gone, first.after, path) if p < first.id]
            is_copy = copied and first.path == path and first.after.size and not first.before.exists
            if is_copy and [first, *later][-1].after.exists:
                links = gone.links | self.through(first).links
                changes = [*(c for c in gone.changes.values() if c.id <= copied[-1]), *later]
                stored = self._links.find(gone.changes)
                stored |= {
                    n: stored.get(n, StoredLink(0, None))._replace(links=own) for n, own in links.items()
                }
                return self._replayed(changes, stored)[0] if changes else None
        return None

    def new_links(self, file: int) -> dict[int, StoredLink]:
        """The links that a file's changes lack in the store."""
        return self._woven(file)[1]

    def _woven(self, file: int) -> tuple[Weave, dict[int, StoredLink]]:
        self._latest[file] = self._latest.pop(file) if file in self._latest else self._weave(file)
        if len(self._latest) > _REMEMBERED:
            del self._latest[next(iter(self._latest))]
        return self._latest[file]

    def _weave(self, file: int) -> tuple[Weave, dict[int, StoredLink]]:
        changes = self.lineage.changes(file)
        return self._replayed(changes, self._links.find(change.id for change in changes), file)

    def _replayed(
        self, changes: Sequence[Change], stored: dict[int, StoredLink], file: int = 0
    ) -> tuple[Weave, dict[int, StoredLink]]:
        first = changes[0]
        start = stored[first.id].start if first.id in stored else ()
        weave = Weave(path_before(first), first.before, self._lines(first.before, first), start)
        return weave, self._advance(weave, changes, stored, file, start)

    def _advance(
        self,
        weave: Weave,
        changes: Sequence[Change],
        stored: dict[int, StoredLink],
        file: int,
        start: Sequence[NamedRun] = (),
    ) -> dict[int, StoredLink]:
        """Returns the links that were not stored."""
        linker, edits, new = Linker(weave), self._store.ledger.line_edits_of(changes), {}
        read = lru_cache(1)(lambda version: split_lines(self._store.ledger.content(version)))
        try:
            for change in changes:
                step = Step(change, edits.get(change.id), partial(read, change.after))
                links = stored[change.id].links if change.id in stored else None
                if links is None:
                    is_first = not weave.changes
                    links = [self._link(linker, step, is_first)]
                    new[change.id] = StoredLink(file, links, start if is_first else ())
                weave.advance(step, links)
        except (IndexError, KeyError) as error:
            raise _wrong_links(weave) from error
        if state_at(weave).version()[0].digest != weave.version.digest:
            raise _wrong_links(weave)
        return new

    def _lines(self, version: Version, change: Change) -> list[bytes] | None:
        """A change that has line edits had lines on both sides, whatever the limit on size is today."""
        if change.added is None:
            return text_lines(self._store, version)
        return split_lines(self._store.ledger.content(version))

    def _link(self, linker: Linker, step: Step, is_first: bool) -> Link:
        change, has_lines = step.change, step.edits is not None
        if not has_lines:
            # An unreadable version is treated as having no lines, like a binary.
            with suppress(DamagedStore):
                has_lines = text_lines(self._store, change.after) is not None
        if is_first and not change.before.exists and (original := self._original(change)):
            return linker.link_copy(step, has_lines, original)
        marks = self._links.taken_out(change.id) if change.credit.author == TURNCTL else None
        return linker.link(step, has_lines, marks)

    def _original(self, creation: Change) -> list[Line]:
        """The lines of the file that moved away from this path, if the new one is a version of it."""
        lineage = self.lineage
        for file in lineage.files_at(creation.path) if creation.after.digest else ():
            if any(c.partner == creation.path and c.id < creation.id for c in lineage.changes(file)):
                weave = self.of_file(file)
                if earlier := [p for p in positions_with(weave, creation.after) if p < creation.id]:
                    return weave.at(earlier[-1])
        return []


def text_lines(store: Store, version: Version) -> list[bytes] | None:
    """A version's lines; None if it is binary, very large, a symlink or not captured."""
    if version.kind not in (Kind.FILE, Kind.ABSENT) or version.size > store.ledger.line_limit:
        return None
    content = store.ledger.content(version)
    return split_lines(content) if is_text(content) else None


def missing_links(store: Store, changes: Iterable[Change]) -> dict[int, StoredLink]:
    """What is still to be stored for the files of these changes. A damaged file is left for `check`."""
    moves = Lineage(store)
    found: dict[int, StoredLink] = {}
    for first, *_ in moves.by_file(changes):
        # Only one file's history is held at a time, unless renames connect it to others.
        lineage = moves if first.path in moves.renamed else Lineage(store)
        file = lineage.file_of(first)
        ids = [change.id for change in lineage.changes(file)]
        if sum(bool(stored.links) for stored in Links(store.db).find(ids).values()) < len(ids):
            with suppress(DamagedStore):
                found |= Weaves(store, lineage).new_links(file)
    return found


def link_now(store: Store, changes: Iterable[Change]) -> None:
    """Stores these changes' links now.

    Linking looks at authors, so it must happen before the changes are reassigned or forgotten.
    """
    Links(store.db).save(missing_links(store, changes))


def _wrong_links(weave: Weave) -> DamagedStore:
    return DamagedStore(f"The recorded changes to {printable(weave.path)} do not lead to its content")
