"""What an undo, redo, restore or discard would write. A dry run and the real one share this value."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from turnd.history.parts import FileState
from turnd.model import ABSENT, Change, Kind, Skip, Version
from turnd.paths import folders_above, folders_above_any
from turnd.store.blobs import digest_of
from turnd.store.operations import Action, ExactEdits
from turnd.store.rows import under_paths
from turnd.store.store import Store
from turnd.text import printable

CROSSED = "it entered or left the file set"


class Write(NamedTuple):
    """One file, from `before` at `old_path` to `after` at `path`."""

    old_path: str
    path: str
    before: Version
    after: Version
    content: bytes | None = None  # None where the store has it.
    changes: Sequence[Change] = ()  # Those that it takes out, whole or in part.
    edits: ExactEdits | None = None


class LeftOut(NamedTuple):
    """A path that turnd will not touch."""

    path: str
    reason: str


@dataclass
class Plan:
    action: Action
    subject: str
    writes: list[Write] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    skipped: list["Clash"] = field(default_factory=list)
    taken_along: list[Change] = field(default_factory=list)
    folders: set[str] = field(default_factory=set)  # To remove, if the writes leave them empty.
    warnings: list[str] = field(default_factory=list)
    already_undone: bool = False  # Some of the work is.
    takes_back: int | None = None
    # For each session whose work it touches, the sentence that would tell its agent.
    sessions: dict[int, str] = field(default_factory=dict)

    def add(self, write: Write) -> None:
        """Adds a write, unless it changes nothing or would lose what the store does not hold."""
        if not write.before.known:
            self.left_out.append(LeftOut(write.old_path, f"its present content is {_why(write.before)}"))
        elif not write.after.known:
            self.left_out.append(LeftOut(write.path, f"its earlier content is {_why(write.after)}"))
        elif not (write.before.exists and write.after.exists):
            path = write.path if write.after.exists else write.old_path
            self.writes += [write._replace(old_path=path, path=path)] * (write.before != write.after)
        elif (write.old_path, write.before) != (write.path, write.after):
            self.writes.append(write)

    @property
    def vacated(self) -> set[str]:
        """The paths whose present file is deleted or moves away."""
        return {w.old_path for w in self.writes if w.old_path != w.path or not w.after.exists}


class Clash(NamedTuple):
    """Other work that stands in the way of an undo, or that a stage would need."""

    path: str
    change: Change | None  # None stands for work that is older than the ledger.
    reason: str
    lines: Sequence[tuple[int, bytes]] = ()  # Each line's number in the file as it is, and its text.


def _why(version: Version) -> str:
    return f"not captured ({version.reason})"


def version_of(state: FileState) -> tuple[Version, bytes | None]:
    """A state as a version, with its content unless the store has that."""
    if not state.exists:
        return ABSENT, None
    if state.whole:
        return state.whole, None
    content = state.content
    return Version(Kind.FILE, digest_of(content), state.mode, len(content)), content


class Span(NamedTuple):
    """A stretch of the ledger, and the time at which it began."""

    first: int
    last: int
    since: float = 0.0


def folders_made(store: Store, vacated: Iterable[str], spans: Collection[Span]) -> set[str]:
    """The folders above `vacated` that appeared within `spans`, and those that then appeared inside them."""

    def is_new(folder: str) -> bool:
        if (position := store.files.folder_made_at(folder)) is None:
            return False
        query = "SELECT max(time) FROM folder_times WHERE path = ?"
        time = store.db.execute(query, (os.fsencode(folder),)).fetchone()[0] or 0.0
        return any(first <= position <= last and time >= since for first, last, since in spans)

    made = set(filter(is_new, folders_above_any(vacated)))
    for top in [folder for folder in made if folder.rpartition("/")[0] not in made]:
        inside, values = under_paths([top])
        rows = store.db.execute(f"SELECT DISTINCT path FROM new_folders WHERE {inside}", values)
        made.update(filter(is_new, {os.fsdecode(path) for (path,) in rows} - made))
    return made


def leave_out_unrecorded(plan: Plan, store: Store, root: str) -> None:
    """The ledger has no word of most ignored files, so only the disk can say that one is in the way."""

    def is_hidden(write: Write) -> bool:
        place = os.path.join(root, write.path)
        taken = os.path.islink(place) or (os.path.exists(place) and not os.path.isdir(place))
        return taken and not any(
            store.files.version(p).exists for p in (write.path, *folders_above(write.path))
        )

    hidden = {write.path for write in plan.writes if is_hidden(write)}
    plan.writes = [write for write in plan.writes if write.path not in hidden]
    plan.left_out += [LeftOut(path, f"a file {Skip.IGNORED} is there") for path in sorted(hidden)]


def warn_of_stranded_repositories(plan: Plan, store: Store, root: str) -> None:
    """No `.git` is ever moved, though all of its files may be."""
    vacated = plan.vacated
    for folder in sorted(folders_above_any(w.old_path for w in plan.writes if w.old_path != w.path)):
        if os.path.lexists(f"{root}/{folder}/.git") and vacated.issuperset(store.files.tree([folder])):
            warning = f"{printable(folder)}/.git stays, though its files move. Move it yourself."
            plan.warnings += [warning] * (warning not in plan.warnings)
