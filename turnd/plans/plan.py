"""What an undo, redo, restore or discard would write. A dry run and the real one share this value."""

import os
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from turnd.model import Change, Skip, Version
from turnd.paths import folders_above, folders_above_any
from turnd.store.operations import Action
from turnd.store.store import Store
from turnd.text import printable
from turnd.weave.atoms import Marks

CROSSED = "it entered or left the file set"


class Write(NamedTuple):
    """One file, from `before` at `old_path` to `after` at `path`."""

    old_path: str
    path: str
    before: Version
    after: Version
    content: bytes | None = None  # None if the store already has the content.
    changes: Sequence[Change] = ()  # The changes that it takes out, wholly or in part.
    taken_out: Marks | None = None  # The same work, line by line.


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
    laid_out: list[Change] = field(default_factory=list)  # Later work on its lines that was only layout.
    folders: set[str] = field(default_factory=set)  # To remove, if the writes leave them empty.
    warnings: list[str] = field(default_factory=list)
    already_undone: bool = False  # Some of the work has been undone before.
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

    def leave_out(self, reasons: Mapping[str, str]) -> None:
        """Drops the writes at these paths.

        If a dropped write would have brought a file back under another name, the deletion of that file is
        dropped too.
        """
        dropped = [write for write in self.writes if not reasons.keys().isdisjoint(write[:2])]
        arriving = [write for write in dropped if write.after.exists and not write.before.exists]
        contents, names = {w.after.digest for w in arriving}, {_folded(w.path) for w in arriving}
        partners = {
            write.path: "it would be gone under both of its names"
            for write in self.writes
            if not write.after.exists and (write.before.digest in contents or _folded(write.path) in names)
        }
        reasons = {**partners, **reasons}
        self.writes = [write for write in self.writes if reasons.keys().isdisjoint(write[:2])]
        self.left_out += [LeftOut(*entry) for entry in sorted(reasons.items())]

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
    diff: Sequence[bytes] = ()  # Those lines and what replaced them, each after a `-` or a `+`.


def _why(version: Version) -> str:
    return f"not captured ({version.reason})"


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
        time = store.files.folder_made_when(folder)
        return any(first <= position <= last and time >= since for first, last, since in spans)

    made = set(filter(is_new, folders_above_any(vacated)))
    for top in [folder for folder in made if folder.rpartition("/")[0] not in made]:
        made.update(filter(is_new, store.files.new_folders(top) - made))
    return made


def leave_out_unrecorded(plan: Plan, store: Store, root: str) -> None:
    """Leaves out writes that would hit an unrecorded file.

    The ledger omits most ignored files, so this looks at the disk.
    """

    vacated = {_folded(path): path for path in plan.vacated}

    def is_hidden(write: Write) -> bool:
        place = os.path.join(root, write.path)
        taken = os.path.islink(place) or (os.path.exists(place) and not os.path.isdir(place))
        if not taken or any(store.files.version(p).exists for p in (write.path, *folders_above(write.path))):
            return False
        # On a disk that ignores case, what is there may be a file that the plan moves away, spelt
        # differently.
        twin = os.path.join(root, vacated.get(_folded(write.path), ""))
        return not (os.path.lexists(twin) and os.path.samestat(os.lstat(place), os.lstat(twin)))

    hidden = {write.path for write in plan.writes if is_hidden(write)}
    plan.leave_out(dict.fromkeys(hidden, f"a file {Skip.IGNORED} is there"))


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def warn_of_stranded_repositories(plan: Plan, store: Store, root: str) -> None:
    """Warns if the plan moves a nested repository's files, since its `.git` is never moved."""
    vacated = plan.vacated
    for folder in sorted(folders_above_any(w.old_path for w in plan.writes if w.old_path != w.path)):
        if os.path.lexists(f"{root}/{folder}/.git") and vacated.issuperset(store.files.tree([folder])):
            warning = f"{printable(folder)}/.git stays, though its files move. Move it yourself."
            plan.warnings += [warning] * (warning not in plan.warnings)
