"""Requests that forget history, or mend it. What they need is imported when they are first made."""

import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from turnd.config import Amount, Retention
from turnd.daemon.client import Message
from turnd.daemon.protocol import Context, Number, Request, WorkspaceRequest, route
from turnd.daemon.recorder import Recorder
from turnd.errors import DamagedStore, TurndError
from turnd.recording.observer import Observer
from turnd.relatives import relatives_of
from turnd.store.label import has_lost_its_database, workspace_of
from turnd.store.packs import read_frame
from turnd.store.reach import Reach
from turnd.store.store import Store

if TYPE_CHECKING:
    from turnd.daemon.retention import RetentionRun
    from turnd.store.clock import Clock
    from turnd.store.retention import RetentionPlan

_READER_SECONDS = 3


def _catch_up(recorder: Recorder) -> None:
    """Records what is on disk, if it can.

    Failure is no error: these requests are the remedy for a store that cannot record.
    """
    if Store.exists(recorder.folder):
        with suppress(TurndError), recorder.writing() as recording:
            recording.capturer.capture(sweep=True)


@contextmanager
def _maintaining(context: Context, request: WorkspaceRequest) -> Iterator[tuple[Recorder, "RetentionRun"]]:
    from turnd.daemon.retention import maintaining

    with context.recorder(request) as recorder:
        _catch_up(recorder)
        with maintaining(recorder) as work:
            yield recorder, work


@contextmanager
def _maintaining_other(context: Context, folder: Path) -> "Iterator[RetentionRun | None]":
    """None for a history that has gone."""
    from turnd.daemon.retention import maintaining

    workspace = workspace_of(folder) if Store.exists(folder) else None
    if workspace is None:
        yield None
        return
    with context.registry.using(workspace, folder) as recorder, maintaining(recorder) as work:
        yield work


class Gc(WorkspaceRequest):
    days: Amount | None = None
    size_mb: Amount | None = None
    dry_run: bool = False


@route
def gc(context: Context, request: Gc) -> Message:
    with _maintaining(context, request) as (recorder, work):
        asked = request.model_dump(include={"days", "size_mb"}, exclude_none=True)
        limits, clock = recorder.config.retention.model_copy(update=asked), work.clock()
        if request.days:  # The user vouches for the date.
            clock.now, clock.doubted = time.time(), None
        # The configured limits go last, because the stored warning must be about them.
        passes = [limits, recorder.config.retention] if asked else [limits]
        complete = True
        if request.dry_run:
            plans = [work.plan(each, clock) for each in passes]
            warning = work.warning(limits, clock, plans[0])
            complete = not any(plans) or work.has_room_to_rehearse
            if not complete:
                plans = [next(filter(None, plans))]
            elif any(plans):
                with work.rehearsal() as trial:
                    plans, _ = _apply(trial, passes, clock)
        else:
            plans, warning = _apply(work, passes, clock)
        return {
            "turns": sorted(number for plan in plans for number in plan.turns),
            "changes": sum(len(plan.changes) for plan in plans),
            "versions": sum(len(plan.versions) for plan in plans),
            "precious": any(plan.loss for plan in plans),
            "complete": complete,
            "warning": warning,
            "blocked": work.space.blocked,
        }


def _apply(
    work: "RetentionRun", passes: list[Retention], clock: "Clock"
) -> "tuple[list[RetentionPlan], str | None]":
    """The plans that were carried out, and the warning under the first limits."""
    work.tidy(_READER_SECONDS)
    plans = work.apply_limits(passes[0], clock, _READER_SECONDS)
    warning = work.warning(passes[0], clock, plans[-1])
    return plans + [plan for limits in passes[1:] for plan in work.apply_limits(limits, clock)], warning


class Collect(Request):
    dry_run: bool = False


@route
def collect(context: Context, request: Collect) -> Message:
    from turnd.daemon.unused_stores import collect_vanished

    return {"stores": collect_vanished(context.locations, context.registry, request.dry_run)}


class Forget(WorkspaceRequest):
    turns: list[Number]
    changes: list[Number]


@route
def forget(context: Context, request: Forget) -> Message:
    with _maintaining(context, request) as (_, work):
        elsewhere = [one for turn in request.turns for one in Reach(work.store).counterparts(turn)]
        blocked = _forget_in(work, request.turns, request.changes)
    for name in {one.store for one in elsewhere}:  # The other workspaces' turns have the same prompts.
        turns = [one.turn for one in elsewhere if one.store == name]
        with _maintaining_other(context, context.locations.stores / name) as other:
            if other:
                changes = [change.id for turn in turns for change in other.store.ledger.of_turn(turn)]
                blocked |= _forget_in(other, turns, changes)
    return {"blocked": blocked}


def _forget_in(work: "RetentionRun", turns: list[int], changes: list[int]) -> bool:
    work.forget(turns, changes)
    work.tidy(_READER_SECONDS)
    work.trim_packs()
    return work.space.blocked


class PurgeRequest(WorkspaceRequest):
    path: str


@route
def purge(context: Context, request: PurgeRequest) -> Message:
    from turnd.store import purge as purging
    from turnd.store.salvage import DRAFT, kept_aside

    with _maintaining(context, request) as (recorder, work):
        with recorder.lock, work.store.transaction():
            plan = purging.plan_purge(work.store, request.path)
            purging.purge(work.store, plan)
            if recorder.recording:
                recorder.recording.store.blobs.drop_cache()
        recorder.spool.clear()  # What could not be replayed may hold the file's text.
        for aside in kept_aside(work.folder):
            shutil.rmtree(aside)
        shutil.rmtree(work.folder / DRAFT, ignore_errors=True)  # A crash may have left a copy there.
        work.tidy(_READER_SECONDS)
        with recorder.lock:
            scrubbed = not work.space.blocked and work.space.rewrite_whole()
        work.tidy(_READER_SECONDS if scrubbed else 0)
        work.trim_packs(shared_too=True)
        versions = (version for change in plan.changes for version in (change.before, change.after))
        digests = {v.digest for v in versions if v.digest and v.size and v.digest not in work.store.blobs}
        reply = {"blocked": work.space.blocked, "scrubbed": scrubbed}
    elsewhere = []
    for relative in relatives_of(recorder.workspace.root, context.locations, recorder.folder):
        with suppress(TurndError), _maintaining_other(context, relative.store) as other:
            if other and any(digest in other.store.blobs for digest in digests):
                elsewhere.append(str(relative.root))
            elif other and any(read_frame(other.folder, digest) for digest in digests):
                other.trim_packs(shared_too=True)  # Only a borrowed pack of that history has them.
    return reply | {"elsewhere": elsewhere}


@route
def reset(context: Context, request: WorkspaceRequest) -> Message:
    from turnd.daemon.retention import alone_with
    from turnd.store.salvage import afresh

    _begin_if_lost(context, request)
    with context.recorder(request) as recorder, alone_with(recorder) as folder, recorder.lock:
        with suppress(sqlite3.DatabaseError, DamagedStore):
            Store.open_for_reading(folder).close()  # Refuses a newer turnd's store.
        _catch_up(recorder)  # Settles an undo that was cut short, while its contents are there.
        recorder.close()
        recorder.spool.clear()
        with afresh(folder, recorder.workspace.root) as store:
            _save_baseline(context, recorder, store)
        _catch_up(recorder)
        return {}


@route
def repair(context: Context, request: WorkspaceRequest) -> Message:
    from turnd.daemon.retention import alone_with
    from turnd.store import repair as repairing
    from turnd.store.check import Damage, Problem, check_folder
    from turnd.store.salvage import new_aside, replacement, salvage

    if _begin_if_lost(context, request):
        lost = Problem(Damage.DATABASE, "All that the deleted database held")
        return {
            "mended": ["the database, which begins again from the files as they are"],
            "lost": [lost],
            "aside": None,
        }
    with context.recorder(request) as recorder, alone_with(recorder) as folder, recorder.lock:
        recorder.close()
        root = recorder.workspace.root
        aside = new_aside(folder) if check_folder(folder, context.peer.progress).unreadable else None
        if aside:
            with replacement(folder, root, aside) as store:
                _save_baseline(context, recorder, store)
                done = repairing.after_salvage(store, salvage(folder, store))
        else:
            with closing(Store.open_for_writing(folder, root)) as store, store.transaction():
                done = repairing.repair(store)
        _catch_up(recorder)
        return {"mended": done.mended, "lost": done.lost, "aside": aside and str(aside)}


def _begin_if_lost(context: Context, request: WorkspaceRequest) -> bool:
    with context.recorder(request) as recorder, recorder.lock:
        if lost := has_lost_its_database(recorder.folder):
            recorder.close()
            with recorder.writing() as recording:  # Opening it saves a new baseline.
                recording.capturer.capture()
        return lost


def _save_baseline(context: Context, recorder: Recorder, store: Store) -> None:
    workspace, config = recorder.workspace, recorder.config
    observer = Observer(workspace, store, config, context.locations, context.environment, lambda: None)
    with closing(observer):
        observer.save_baseline(context.peer.progress)
