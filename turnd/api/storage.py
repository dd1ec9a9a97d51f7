"""Checking the history, and making it smaller. Nothing here touches the work tree."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from turnd.api.backend import Backend
from turnd.api.comments import COMMENTS_FILE, CommentPlace, Comments
from turnd.api.shapes import Shape
from turnd.api.work import Work
from turnd.daemon.client import request
from turnd.errors import BadUsage, TurndError
from turnd.model import Change, Outcome, Turn, is_subagent, session_of
from turnd.paths import is_under
from turnd.store.check import Damage, Problem, check_folder
from turnd.store.operations import Operations
from turnd.store.reading import ended_turns
from turnd.store.space import folder_bytes
from turnd.store.store import Store
from turnd.text import counted, listed, printable

__all__ = [
    "READERS", "AbandonedHistory", "Collected", "Damage", "ForgetPlan", "Freed", "Integrity", "Problem",
    "PurgePlan", "Repaired", "Storage",
]  # fmt: skip

READERS = "another command, such as a pager or `turnctl review`, is still reading the older history"


class Freed(NamedTuple):
    bytes_before: int
    bytes_after: int
    blocked: bool  # Some space comes back only when other readers have finished.

    def to_json(self) -> Shape:
        return self._asdict()


class Collected(NamedTuple):
    turns: Sequence[int]
    changes: int  # How many changes went that belonged to no turn.
    versions: int  # How many large versions went while their changes stayed.
    precious: bool  # What goes includes work that is pending, or that `redo` needs.
    complete: bool  # False if the disk was too full for a dry run to try more than the first step.
    warning: str | None
    freed: Freed

    def to_json(self) -> Shape:
        return self._asdict() | {"freed": self.freed.to_json()}


class AbandonedHistory(NamedTuple):
    """The history of a workspace that no longer exists."""

    workspace: str
    size: int
    days_left: float  # The history is removed when this reaches 0.

    def to_json(self) -> Shape:
        return self._asdict()


class Integrity(NamedTuple):
    problems: Sequence[Problem]
    contents: int
    changes: int
    turns: int

    def to_json(self) -> Shape:
        return self._asdict() | {"ok": not self.problems, "problems": [p._asdict() for p in self.problems]}


class Repaired(NamedTuple):
    mended: Sequence[str]
    lost: Sequence[Problem]
    aside: str | None  # Where the damaged database is kept.

    def to_json(self) -> Shape:
        return self._asdict()


class Storage:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def size(self) -> int:
        """The bytes that the history takes on disk."""
        return folder_bytes(self._backend.store_folder)

    def check(self) -> Integrity:
        """Verifies every content, chain and reference count."""
        backend = self._backend
        backend.require_history()
        with backend.progress("turnctl: checking") if backend.progress else nullcontext() as bar:

            def progress(done: int, total: int) -> None:
                if bar and done % 500 == 499:
                    bar.update(done, total)

            found = check_folder(backend.store_folder, progress)
        return Integrity(found.problems, found.contents, found.changes, found.turns)

    def repair(self) -> Repaired:
        reply = self._backend.ask("repair")
        return Repaired(reply["mended"], [Problem(*lost) for lost in reply["lost"]], reply["aside"])

    def gc(self, days: float | None = None, size_mb: float | None = None, dry_run: bool = False) -> Collected:
        """Applies the age and size limits now. `days` and `size_mb` replace them this once."""
        self._backend.require_history()
        before = self.size()
        reply = self._backend.ask("gc", days=days, size_mb=size_mb, dry_run=dry_run)
        return Collected(
            reply["turns"], reply["changes"], reply["versions"], bool(reply.get("precious")),
            reply["complete"], reply["warning"], Freed(before, self.size(), bool(reply.get("blocked"))),
        )  # fmt: skip

    def collect_abandoned(self, dry_run: bool = False) -> list[AbandonedHistory]:
        """Removes the histories of workspaces that have been gone for longer than the age limit."""
        reply = request(self._backend.locations, self._backend.environment, "collect", dry_run=dry_run)
        return [AbandonedHistory(*store) for store in reply["stores"]]

    def reset(self) -> None:
        """Forgets the whole history. Running agents go on being recorded."""
        self._backend.require_history()
        self._backend.close()
        self._backend.ask("reset")
        (self._backend.store_folder / COMMENTS_FILE).unlink(missing_ok=True)


@dataclass(frozen=True, eq=False)
class ForgetPlan:
    subject: str
    turns: Sequence[int]  # The turns that are forgotten whole, with their prompts.
    changes: Sequence[int]
    warnings: Sequence[str]
    _loose: Sequence[int] = field(repr=False)  # The changes that do not go with a turn.
    _backend: Backend = field(repr=False)

    @property
    def is_empty(self) -> bool:
        return not (self.turns or self._loose)

    def to_json(self) -> Shape:
        return {
            "subject": self.subject,
            "turns": self.turns,
            "changes": self.changes,
            "warnings": self.warnings,
        }

    def _apply(self) -> Freed:
        storage = Storage(self._backend)
        before = storage.size()
        blocked = (
            not self.is_empty
            and self._backend.ask("forget", turns=self.turns, changes=self._loose)["blocked"]
        )
        return Freed(before, storage.size(), bool(blocked))


@dataclass(frozen=True, eq=False)
class PurgePlan:
    path: str
    names: Sequence[str]  # Every name that the file has had.
    versions: int
    comments: Sequence[CommentPlace]
    damaged_database: bool  # A damaged database that a repair set aside is deleted too.
    current: Sequence[str]  # The names whose present content stays in the history.
    on_disk: bool
    copies: Sequence[str]  # Other files that have, or had, the same content as one of the purged versions.
    warnings: Sequence[str]
    _backend: Backend = field(repr=False)
    # Once applied: the other worktrees whose histories still hold those contents.
    elsewhere: Sequence[str] = ()

    def to_json(self) -> Shape:
        shape = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return shape | {"comments": len(self.comments)}

    def _apply(self) -> Self:
        reply = self._backend.ask("purge", path=self.path)
        if self.comments:  # After the purge, which has made room for this write if the disk was full.
            Comments(self._backend).remove(self.comments)
        if reply["blocked"]:
            raise TurndError(
                f"The versions are out of the history, but not yet off the disk: {READERS}",
                "Close it, then run this command again.",
            )
        if not reply["scrubbed"]:
            raise TurndError(
                "The versions are gone, but scraps of them may be left in the database's unused space",
                "Free twice the history's size, then run this command again; or run `turnctl reset`.",
            )
        return replace(self, elsewhere=reply["elsewhere"])


def forget_plan(backend: Backend, work: Work) -> ForgetPlan:
    if work.hunk_choice is not None:
        raise BadUsage("Only whole changes can be forgotten, not hunks", "Select a change, as in `c41`.")
    if still_open := next((turn for turn in work.turns if turn.outcome is Outcome.OPEN), None):
        raise TurndError(f"Turn {still_open.number} is still open", "Wait for it, or run `turnctl end`.")
    turns = {turn.number for turn in _whole_turns(backend.store, work)}
    loose = [c.id for c in work.changes if c.credit.author and c.credit.turn not in turns]
    costs = _what_it_costs(backend, work.changes) if turns or loose else []
    backend.refresh()  # An open snapshot would keep space from being freed while the user decides.
    return ForgetPlan(work.description, sorted(turns), [c.id for c in work.changes], costs, loose, backend)


def purge_plan(backend: Backend, path: str) -> PurgePlan:
    from turnd.store.purge import plan_purge
    from turnd.store.salvage import kept_aside

    backend.require_history()
    # Purge even if the sync fails: a full disk must not keep a secret in the history.
    with suppress(TurndError):
        backend.sync(sweep=True)
    plan = plan_purge(backend.store, path)
    costs = _what_redo_loses(backend.store, plan.changes)
    backend.refresh()
    if not plan.names:
        raise TurndError(
            f"The history has no file {path}", "Check the name. What git ignores is not recorded."
        )
    names = set(plan.names)
    places = [p for p in Comments(backend).load() if p.path in names or is_under(p.path, [path])]
    return PurgePlan(
        path, plan.names, plan.versions, places, bool(kept_aside(backend.store_folder)), plan.current,
        os.path.lexists(backend.workspace.root / path), plan.copies, costs, backend,
    )  # fmt: skip


def _whole_turns(store: Store, work: Work) -> list[Turn]:
    """The turns that are forgotten along with their changes. A turn that is only partly selected stays."""
    selector, turns = work.selector, work.turns
    if work.paths or selector.change is not None or is_subagent(selector.author):
        return []
    if (session := session_of(selector.author)) and not selector.turns:
        turns = ended_turns(store, session)
    chosen = {change.id for change in work.changes}
    return [turn for turn in turns if all(c.id in chosen for c in store.ledger.of_turn(turn.number))]


def _what_it_costs(backend: Backend, changes: Sequence[Change]) -> list[str]:
    from turnd.views.pending import pending_changes

    store, costs = backend.store, []
    with suppress(TurndError, sqlite3.DatabaseError):
        pending = {change.id for change in pending_changes(store, backend.git)}
        if count := sum(change.id in pending for change in changes):
            costs.append(f"That includes {counted(count, 'pending change')}, which no undo will then reach.")
    operations = {change.credit.operation for change in changes}
    return costs + [
        f"`redo` will no longer take back {printable(undo.title)}."
        for undo in Operations(store).redoable()
        if undo.id in operations
    ]


def _what_redo_loses(store: Store, purged: Sequence[Change]) -> list[str]:
    return [
        f"`redo` will no longer take back {printable(undo.title)} in {listed(sorted(paths))}."
        for undo in Operations(store).redoable()
        if (paths := {change.path for change in purged if change.credit.operation == undo.id})
    ]
