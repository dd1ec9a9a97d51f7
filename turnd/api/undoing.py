"""Plans for the work tree: undo, redo, restore and discard. Only the daemon writes them."""

import base64
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from turnd.api.backend import Backend, in_snapshot
from turnd.api.plans import Clash, LeftOut, PlannedFile, plan_shape
from turnd.api.shapes import Shape
from turnd.api.work import Work
from turnd.daemon.client import Message, open_with
from turnd.errors import BadUsage, DaemonUnavailable, StalePlan, TurndError
from turnd.model import Change, Version, author_of
from turnd.paths import is_under, path_from, paths_inside
from turnd.plans.agent_note import notes_for
from turnd.plans.plan import Plan, leave_out_unrecorded, warn_of_stranded_repositories
from turnd.plans.undo import OnConflict, plan_redo, plan_undo
from turnd.store.links import marks_to_json
from turnd.store.operations import Action
from turnd.store.reach import Joint, NotRecorded, home_of
from turnd.store.store import Store
from turnd.text import listed, printable
from turnd.views.file_diff import status_of

__all__ = ["Action", "FilesChanged", "TreePlan", "Written", "conflict_policy"]

_REQUEST_BYTES = 4 << 20


@dataclass(frozen=True, eq=False)
class TreePlan:
    action: Action
    subject: str
    files: Sequence[PlannedFile]  # Empty if there is nothing to do.
    left_out: Sequence[LeftOut]  # Paths that turnd will not touch.
    skipped: Sequence[Clash]  # Lines that stay because later work depends on them.
    taken_along: Sequence[Change]
    laid_out: Sequence[Change]  # Later work that changed only the layout of the lines, and was no obstacle.
    warnings: Sequence[str]
    already_undone: bool  # Some of the work has been undone before.
    force: bool
    _backend: Backend = field(repr=False)
    _plan: Plan = field(repr=False)
    not_recorded: Sequence[NotRecorded] = ()  # Paths that the work changed too, but that no history recorded.
    _parts: "Sequence[tuple[str, TreePlan]]" = field(default=(), repr=False)  # By folder, if it spans places.
    _joint: Joint | None = field(default=None, repr=False)

    @in_snapshot
    def check(self) -> None:
        """Raises whatever applying it now would raise, and writes nothing."""
        self._apply(dry_run=True)

    @in_snapshot
    def without(self, paths: Iterable[str]) -> "TreePlan":
        """The same plan, but it leaves the files at or below these paths as they are."""
        plan, paths = replace(self._plan, left_out=[*self._plan.left_out]), list(paths)
        if self._parts:
            parts = [(folder, part.without(paths_inside(folder, paths))) for folder, part in self._parts]
            return self.joined(parts)
        names = {name for write in plan.writes for name in write[:2] if paths and is_under(name, paths)}
        plan.leave_out(dict.fromkeys(names, "it was excepted"))
        return replace(
            _finished(self._backend, plan, self.force), not_recorded=self.not_recorded, _joint=self._joint
        )

    def joined(self, parts: "Sequence[tuple[str, TreePlan]]") -> "TreePlan":
        """This plan, made up of `parts`: a folder and a plan for each place."""

        def gathered(name: str) -> list[Any]:
            found = ((folder, item) for folder, part in parts for item in getattr(part, name))
            return [item._replace(path=path_from(folder, item.path)) for folder, item in found]

        old_paths = (path_from(folder, file.old_path) for folder, part in parts for file in part.files)
        return replace(
            self,
            files=[x._replace(old_path=old) for x, old in zip(gathered("files"), old_paths, strict=True)],
            left_out=gathered("left_out"),
            skipped=gathered("skipped"),
            taken_along=gathered("taken_along"),
            laid_out=gathered("laid_out"),
            warnings=[warning for _, part in parts for warning in part.warnings],
            already_undone=any(part.already_undone for _, part in parts),
            _parts=parts,
        )

    def to_json(self) -> Shape:
        skipped = [
            {"path": c.path, "change": c.change and c.change.id, "lines": [number for number, _ in c.lines]}
            for c in self.skipped
        ]
        shape = plan_shape(self.action, self.subject, self.files, self.left_out, self.taken_along)
        return shape | {
            "skipped": skipped,
            "laid_out": [change.id for change in self.laid_out],
            "warnings": self.warnings,
            "not_recorded": [entry._asdict() for entry in self.not_recorded],
        }

    def _apply(self, dry_run: bool = False) -> "Written":
        if not self._parts:
            return self._write(dry_run)
        for _, part in self._parts if dry_run or len(self._parts) > 1 else ():
            part.check()
        done: list[Written] = []
        for _, part in () if dry_run else self._parts:
            try:
                with part._backend.snapshot():
                    done.append(part._write(dry_run))
            except TurndError as error:
                if not any(written.plan.files for written in done):
                    raise
                place = printable(str(part._backend.workspace.root))
                raise TurndError(
                    f"The {self.action} wrote elsewhere, but not in {place}: {error.message}",
                    "Run the command again for the rest.",
                ) from None
        told = list(dict.fromkeys(session for written in done for session in written.told))
        to_paste: dict[str, str] = {}
        for session, text in (entry for written in done for entry in written.to_paste.items()):
            to_paste[session] = f"{to_paste.get(session, '')} {text}".lstrip()
        return Written(self, told, to_paste)

    def _write(self, dry_run: bool) -> "Written":
        backend, plan = self._backend, self._plan
        # A redo with nothing to write is still recorded, so that the next redo takes back the undo before it.
        # A redo that skipped conflicts and wrote nothing is not recorded.
        if not plan.writes and (plan.skipped or not plan.takes_back):
            return Written(self, [], {})
        offers = _offers(backend.store, plan)
        connection, _ = open_with(backend.locations, backend.environment, "offer", None, **next(offers))
        with connection:
            for offer in offers:
                connection.request("offer", None, **offer)
            try:
                reply = connection.request(
                    "write_plan", workspace=backend.workspace.to_wire(), action=plan.action,
                    subject=plan.subject, folders=sorted(plan.folders), sessions=plan.sessions,
                    takes_back=plan.takes_back, force=self.force, dry_run=dry_run, joint=self._joint,
                )  # fmt: skip
            except StalePlan as error:
                raise self._stale(error) from None
            except DaemonUnavailable as error:
                raise DaemonUnavailable(
                    f"{error.message} during the {plan.action}",
                    "Run `turnctl status`: it is then either finished or rolled back, never left half done.",
                ) from None
        backend.refresh()
        settled = {*reply["told"], *reply["unaware"]}
        place = f"In {printable(str(backend.workspace.root))}: " if backend.origin else ""
        to_paste = {_name(backend, s): place + text for s, text in plan.sessions.items() if s not in settled}
        return Written(self, [_name(backend, session) for session in reply["told"]], to_paste)

    def _stale(self, error: StalePlan) -> StalePlan:
        self._backend.sync(sweep=True)
        version = self._backend.store.files.version
        changed = [w.old_path for w in self._plan.writes if version(w.old_path) != w.before]
        return FilesChanged(changed) if changed else error


class FilesChanged(StalePlan):
    """`TreePlan.without` can leave these paths out of a new plan."""

    def __init__(self, paths: Sequence[str]) -> None:
        super().__init__(
            f"{listed(paths)} changed after the plan was made, so nothing was written",
            "Run the command again.",
        )
        self.paths = paths


class Written(NamedTuple):
    plan: TreePlan
    told: Sequence[str]  # The sessions whose next prompt will carry a note.
    to_paste: Mapping[str, str]  # For each other session concerned, a line that the user can give its agent.

    def to_json(self) -> Shape:
        return self.plan.to_json() | {"told": self.told, "to_paste": self.to_paste}


def _name(backend: Backend, number: int) -> str:
    """A session as it is called where the command was run."""
    session = backend.store.sessions.find(number)
    if backend.origin is None or session is None:
        return author_of(number)
    store, at_home = home_of(session) or (None, number)
    is_ours = store == backend.origin.store_folder.name
    return author_of(at_home) if is_ours else f"{backend.workspace.root.name}/{session.author}"


def conflict_policy(with_dependents: bool, skip_conflicts: bool) -> OnConflict:
    if with_dependents and skip_conflicts:
        raise BadUsage(
            "`--with-dependents` cannot be combined with `--skip-conflicts`", "Choose one of them."
        )
    if with_dependents:
        return OnConflict.TAKE_DEPENDENTS
    return OnConflict.SKIP if skip_conflicts else OnConflict.REFUSE


def undo_plan(backend: Backend, work: Work, on_conflict: OnConflict, force: bool) -> TreePlan:
    return backend.synced(lambda: _finished(backend, plan_undo(work._core(), on_conflict), force))


def redo_plan(backend: Backend, on_conflict: OnConflict, force: bool) -> TreePlan:
    return backend.synced(lambda: _finished(backend, plan_redo(backend.store, on_conflict), force))


def restore_plan(backend: Backend, turn: int, after: bool, paths: Sequence[str], force: bool) -> TreePlan:
    from turnd.plans.restore import plan_restore

    backend.require_present()
    backend.sync(sweep=True)
    return _finished(backend, plan_restore(backend.store, turn, after, paths), force)


def discard_plan(backend: Backend, paths: Sequence[str], force: bool) -> TreePlan:
    from turnd.config import MB, load_config
    from turnd.plans.discard import plan_discard

    backend.require_present()
    backend.sync(sweep=True)
    limit = int(load_config(backend.locations, backend.workspace.root).limits.file_mb * MB)
    return _finished(backend, plan_discard(backend.store, backend.git, paths, limit), force)


def _finished(backend: Backend, plan: Plan, force: bool) -> TreePlan:
    store, root = backend.store, str(backend.workspace.root)
    leave_out_unrecorded(plan, store, root)
    warn_of_stranded_repositories(plan, store, root)
    plan.sessions = notes_for(store, plan)
    files = [
        PlannedFile(
            w.path, w.old_path, status_of(w.before.exists, w.after.exists, w.path != w.old_path), w.changes
        )
        for w in plan.writes
    ]
    return TreePlan(
        plan.action, plan.subject, files, plan.left_out, plan.skipped, plan.taken_along, plan.laid_out,
        plan.warnings,
        plan.already_undone, force, backend, plan,
    )  # fmt: skip


def _offers(store: Store, plan: Plan) -> Iterator[Message]:
    offer: Message = {"writes": [], "contents": []}
    size = 0
    for key, item, weight in _items(store, plan):
        offer[key].append(item)
        if (size := size + weight) > _REQUEST_BYTES:
            yield offer
            offer, size = {"writes": [], "contents": []}, 0
    yield offer


def _items(store: Store, plan: Plan) -> Iterator[tuple[str, object, int]]:
    """The parts of an offer, each with its key and roughly its size."""
    for old_path, path, before, after, _, _, taken_out in plan.writes:
        marks = None if taken_out is None else marks_to_json(taken_out)
        write = (old_path, path, _wire(before), _wire(after), marks)
        yield "writes", write, 250 + len(old_path) + len(path) + len(str(marks))
    contents = {write.after.digest: write.content for write in plan.writes if write.content is not None}
    for digest, content in contents.items():
        if digest and digest not in store.blobs:
            for start in range(0, len(content) or 1, _REQUEST_BYTES):
                piece = base64.b64encode(content[start : start + _REQUEST_BYTES]).decode()
                yield "contents", (digest.hex(), piece), len(piece)


def _wire(version: Version) -> tuple[object, ...]:
    return version.kind, version.digest and version.digest.hex(), version.mode, version.size
