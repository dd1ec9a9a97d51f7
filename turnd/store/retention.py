"""Choosing what a store must forget to stay within its limits. Nothing is written here.

By age, whole turns go, oldest first. By size, large versions that no undo needs go first, then the oldest
work. Precious work, which is pending or which `redo` needs, goes last and with a warning. An open turn stays.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from turnd.config import MB, Retention
from turnd.model import NOBODY, OUTSIDE, Change, Credit
from turnd.store.clock import DAY, Clock
from turnd.store.space import database_bytes
from turnd.store.store import Store
from turnd.text import byte_size, counted

GRACE_DAYS = 7

_LARGE_BYTES = 100 << 10
_ROW_BYTES = 200
_WARN_ABOVE = 0.8  # Of the size limit.
_TRIM_TO = 0.9  # Trim to below the limit, so that the next change does not trigger another trim.
_REMEDY = "Review it with `turnctl show pending`, then keep or commit it; or raise"


@dataclass
class RetentionPlan:
    file_bytes: int = 0
    history_bytes: int | None = None  # None where the whole file is far below the limit.
    turns: list[int] = field(default_factory=list)
    changes: list[int] = field(default_factory=list)  # Changes that belong to no turn.
    versions: list[int] = field(default_factory=list)  # Each is named by the change that starts at it.
    overdue: bool = False  # Precious work is past the age limit.
    warning: str | None = None  # Of what will happen.
    loss: str | None = None  # What this plan does to precious work.

    def __bool__(self) -> bool:
        return bool(self.turns or self.changes or self.versions)


class _Forgettable(NamedTuple):
    """What is forgotten together: a turn, an undo, or a single change that is part of neither."""

    position: int
    time: float
    turn: int | None
    changes: list[Change]


class _Large(NamedTuple):
    """A large past version, between two changes to its path."""

    maker: Credit
    replaced_by: Change

    @property
    def is_outside(self) -> bool:
        return {self.maker.author, self.replaced_by.credit.author} <= {OUTSIDE, None}

    @property
    def is_spare(self) -> bool:
        """Whether no turn's undo needs it: it is outside work, or a passing state within one turn."""
        turn = self.maker.turn
        return self.is_outside or (turn is not None and turn == self.replaced_by.credit.turn)


def history_bytes(store: Store) -> int:
    """What the store holds beyond the current files."""
    return sum(_past_contents(store).values()) + _rows_bytes(store)


def plan_retention(
    store: Store, limits: Retention, clock: Clock, precious: Callable[[], set[int]]
) -> RetentionPlan:
    """`precious` gives the ids of changes. Sizes are estimates, so plan again after acting."""
    survey = _Survey(store, precious)
    limit = limits.size_mb * MB
    plan = survey.by_age(limits.days, clock)
    plan.file_bytes = database_bytes(store)
    if plan.file_bytes > _WARN_ABOVE * limit:
        plan.history_bytes = survey.size
        if not plan and survey.size > limit:
            survey.by_size(plan, _TRIM_TO * limit)
        elif not plan and survey.precious_bytes(_WARN_ABOVE * limit) > _WARN_ABOVE * limit:
            plan.warning = (
                f"Pending work fills most of the history's limit of {byte_size(limit)}, and will be "
                f"forgotten, oldest first, beyond it. {_REMEDY} retention.size_mb."
            )
    return plan


def _past_contents(store: Store) -> dict[bytes, int]:
    query = """SELECT digest, length(data) FROM blobs JOIN contents ON id = content
        WHERE digest NOT IN (SELECT digest FROM files WHERE digest NOT NULL)"""
    return dict(store.db.execute(query))


def _rows_bytes(store: Store) -> int:
    query = """SELECT
        (SELECT total(?1 + ifnull(length(edits), 0) + ifnull(length(added_text), 0)) FROM changes)
        + (SELECT total(?1 + ifnull(length(prompt), 0) + length(dialogs)) FROM turns)"""
    return int(store.db.execute(query, (_ROW_BYTES,)).fetchone()[0])


class _Survey:
    def __init__(self, store: Store, precious: Callable[[], set[int]]) -> None:
        self._store = store
        self._find_precious = precious

    @cached_property
    def size(self) -> int:
        return sum(self._stored.values()) + _rows_bytes(self._store)

    def by_age(self, days: float, clock: Clock) -> RetentionPlan:
        plan, cutoff = RetentionPlan(), clock.now - days * DAY
        # Order is more reliable than dates: any change after a recent one is recent too, whatever its own
        # time says.
        query = "SELECT min(id) FROM changes WHERE time BETWEEN ? AND ? AND author NOT NULL"
        young = self._store.db.execute(query, (cutoff, clock.now + DAY)).fetchone()[0]
        horizon = young - 1 if young else self._store.ledger.position()
        warned = clock.warned_since is not None and clock.now - clock.warned_since >= GRACE_DAYS * DAY
        waiting, lost = [], []
        for work in self._works(self._store.ledger.select("id <= ?", [horizon]), horizon):
            if work.time >= cutoff:
                continue
            if not self._is_precious(work.changes):
                _add(plan, work)
            elif warned and work.time < cutoff - GRACE_DAYS * DAY:
                _add(plan, work)
                lost.append(work)
            else:
                waiting.append(work)
        if lost:
            plan.loss = f"{_named(lost)} was forgotten for its age, though pending or needed by `redo`."
        if waiting:
            plan.overdue = True
            plan.warning = (
                f"{_named(waiting)} is older than {days:g} days, and pending or needed by `redo`. It is kept "
                f"for {GRACE_DAYS} days from this warning. {_REMEDY} retention.days."
            )
        return plan

    def by_size(self, plan: RetentionPlan, target: float) -> None:
        tally = _SizeEstimate(self._store, self._changes, self._stored, self.size)
        works = self._works(self._changes)
        spare = [large for large in self._large_versions() if large.is_spare]
        tally.take_versions(plan, sorted(spare, key=lambda large: not large.is_outside), target)
        if not plan:
            tally.take_works(plan, (work for work in works if not self._is_precious(work.changes)), target)
        if plan:
            return
        tally.take_versions(plan, self._large_versions(), target)
        if plan:
            what = f"{counted(len(plan.versions), 'large version')} of recent work had to be dropped"
        else:
            what = f"{_named(tally.take_works(plan, works, target))} had to be forgotten"
        if plan:
            plan.loss = f"{what} to stay within retention.size_mb, though pending or needed by `redo`."

    def precious_bytes(self, above: float) -> float:
        """The size that would remain if everything but precious work were forgotten.

        It is worked out only as far as is needed to compare it with `above`.
        """
        if self.size <= above:
            return 0
        tally = _SizeEstimate(self._store, self._changes, self._stored, self.size)
        tally.take_versions(
            RetentionPlan(), (large for large in self._large_versions() if large.is_spare), above
        )
        works = (work for work in self._works(self._changes) if not self._is_precious(work.changes))
        tally.take_works(RetentionPlan(), works, above)
        return tally.left if self._precious else 0

    @cached_property
    def _precious(self) -> set[int]:
        return self._find_precious()

    @cached_property
    def _changes(self) -> list[Change]:
        return self._store.ledger.select()

    @cached_property
    def _stored(self) -> dict[bytes, int]:
        return _past_contents(self._store)

    def _is_precious(self, changes: Iterable[Change]) -> bool:
        return any(change.id in self._precious for change in changes)

    def _works(self, changes: Sequence[Change], until: int = 1 << 62) -> list[_Forgettable]:
        groups: dict[tuple[str, int], list[Change]] = {}
        for change in changes:
            turn, operation = change.credit.turn, change.credit.operation
            key = ("turn", turn) if turn else ("undo", operation) if operation else ("", min(change.halves))
            if change.credit.author is not None:
                groups.setdefault(key, []).append(change)
        works = [
            _Forgettable(
                turn.end or 0, turn.ended or turn.started, turn.number, groups.get(("turn", turn.number), [])
            )
            for turn in self._store.turns.select('"end" <= ?', [until])
        ]
        works += [
            _Forgettable(g[-1].id, g[-1].time, None, g) for (kind, _), g in groups.items() if kind != "turn"
        ]
        return sorted(works, key=lambda work: work.position)

    def _large_versions(self) -> Iterator[_Large]:
        """Each large past version that can be dropped without losing any line's author, oldest first."""
        owned = {
            change.path
            for change in self._changes
            if change.partner or (change.added is not None and change.credit.author not in (OUTSIDE, None))
        }
        latest: dict[str, Change] = {}
        for change in self._changes:
            earlier, latest[change.path] = latest.get(change.path), change
            large = change.before.size >= _LARGE_BYTES and change.before.digest in self._stored
            lineless = change.added is None and (earlier is None or earlier.added is None)
            if large and (lineless or change.path not in owned):
                yield _Large(earlier.credit if earlier else NOBODY, change)


class _SizeEstimate:
    """Estimates the remaining size as work is removed.

    A content is freed with the last change that uses it.
    """

    def __init__(self, store: Store, changes: Sequence[Change], stored: dict[bytes, int], size: int) -> None:
        self.left: float = size
        self._stored = stored
        self._row_bytes = _rows_bytes(store) / max(1, len(changes))
        self._holders = Counter(
            version.digest for c in changes if c.credit.author is not None for version in (c.before, c.after)
        )

    def take_versions(self, plan: RetentionPlan, versions: Iterable[_Large], target: float) -> None:
        for _, change in versions:
            if self.left <= target:
                return
            plan.versions.append(change.id)
            self._release([change.before.digest] * 2)

    def take_works(
        self, plan: RetentionPlan, works: Iterable[_Forgettable], target: float
    ) -> list[_Forgettable]:
        taken = []
        for work in works:
            if self.left <= target:
                break
            _add(plan, work)
            taken.append(work)
            self.left -= self._row_bytes * len(work.changes) + _ROW_BYTES * bool(work.turn)
            self._release(version.digest for c in work.changes for version in (c.before, c.after))
        return taken

    def _release(self, digests: Iterable[bytes | None]) -> None:
        for digest in digests:
            self._holders[digest] -= 1
            if digest and self._holders[digest] <= 0:
                self.left -= self._stored.get(digest, 0)
                self._holders[digest] = 1 << 62  # So that it is not subtracted twice.


def _add(plan: RetentionPlan, work: _Forgettable) -> None:
    if work.turn:
        plan.turns.append(work.turn)
    else:
        plan.changes += [change.id for change in work.changes]


def _named(works: Sequence[_Forgettable]) -> str:
    turns = sorted(work.turn for work in works if work.turn)
    if len(turns) > 1:
        return f"The work of {len(turns)} turns, from {turns[0]} to {turns[-1]},"
    if turns:
        return f"Turn {turns[0]}"
    paths = {change.path for work in works for change in work.changes}
    return f"Work in {counted(len(paths), 'file')}"
