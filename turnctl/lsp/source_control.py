"""A workspace's uncommitted work by author, and the two sides of any diff, for the extension."""

from collections.abc import Iterator

from turnctl.lsp.folders import Folders
from turnctl.lsp.targets import PENDING, STAGED, UNKNOWN, Json, Target
from turnctl.render.authors import author_slot
from turnd.api import Project
from turnd.api.changes import AuthorChanges, AuthorFile
from turnd.api.diffs import Status
from turnd.api.work import Work
from turnd.model import OUTSIDE, Version
from turnd.text import byte_size, encoding_of, headline, listed

_TITLES = {OUTSIDE: "Unattributed", UNKNOWN: "Older Than the History", STAGED: "Staged Work"}


def badge(status: Status) -> str:
    return status[0].upper()


def overview(project: Project, folders: Folders) -> Json:
    root, recorded = project.root, project.has_history
    here, authors = Target(root=str(root)), project.authors

    def mark(target: Target, status: Status, author: str | None, tooltip: str) -> Json:
        uri = folders.uri(root / (target.path or ""))
        return {
            "uri": uri,
            "badge": badge(status),
            "color": author_slot(author),
            "tooltip": tooltip,
            "target": target.to_json(),
        }

    def group(name: str, label: str, files: list[Json]) -> Json:
        return {"id": name, "label": label, "target": here.but(selection=name).to_json(), "files": files}

    def groups() -> Iterator[Json]:
        changes = project.changes()
        stagers: dict[str, list[str | None]] = {}
        for each in changes:
            for file in each.files:
                stagers.setdefault(file.path, []).extend([each.author] * file.stats.any_staged)
        staged = []
        for path, status in project.index.staged():
            who = stagers.get(path) or [None]
            tooltip = f"Staged work of {listed(map(authors.label, who))}"
            staged.append(mark(here.but(selection=STAGED, path=path), status, who[0], tooltip))
        yield group(STAGED, _TITLES[STAGED], staged)
        for each in changes:
            name = each.author or UNKNOWN
            files = [
                mark(
                    here.but(selection=name, path=file.path), file.status, each.author, _about(project, file)
                )
                for file in each.files
                if not file.stats.all_staged
            ]
            yield group(name, _TITLES.get(name) or _title(project, each), files)

    pending = [
        mark(
            here.but(selection=PENDING, path=path),
            status,
            who[-1],
            f"Pending: {listed(map(authors.label, who))}",
        )
        | {"badge": "•"}  # Git's letter stands beside it.
        for path, status, who in (project.editing.pending_files())
    ]
    return {
        "root": str(root),
        "uri": folders.uri(root),
        "recorded": recorded,
        "watched": recorded and project.editing.watched,
        "working": any(each.turn for each in project.live_sessions()),
        "groups": [each for each in groups() if each["files"]] if recorded else [],
        "pending": pending,
    }


def _title(project: Project, changes: AuthorChanges) -> str:
    label = project.authors.label(changes.author)
    return f"{label}: {changes.description}" if changes.description else label


def _about(project: Project, file: AuthorFile) -> str:
    stats, others = file.stats, listed(map(project.authors.label, file.shared_with))
    facts = [
        f"+{stats.added} -{stats.removed}" if stats.added or stats.removed else str(file.status),
        "partly staged" * stats.any_staged,
        "author inferred" * any(change.credit.evidence.inferred for change in stats.changes.values()),
        others and f"also changed by {others}",
    ]
    return ", ".join(filter(None, facts))


def comparison(project: Project, folders: Folders, target: Target) -> Json:
    """Each side is a target for `content`, or else the file on disk."""
    title, files, elsewhere = _compared(project, target)
    shown = [
        _sides(project, folders, target.but(path=path, hunks=()), on_disk)
        for path, on_disk in sorted(dict(files).items())
        if target.path in (None, path)
    ]
    for other, there in elsewhere:
        place = project.in_place(other)
        shown += [_sides(place, folders, there.but(path=file.path), False) for file in other.diff().files]
    return {"title": f"{target.path.rpartition('/')[2]} ({title})" if target.path else title, "files": shown}


def work_elsewhere(project: Project, target: Target, work: Work) -> list[tuple[Work, Target]]:
    """What a turn did in other worktrees and repositories."""
    found = []
    for other in work.elsewhere() if work.turn and not (target.path or target.worktree) else ():
        if place := project.worktrees.of(other):
            turns = ",".join(str(turn.number) for turn in other.turns)
            found.append((other, Target(root=target.root, worktree=place.label, selection=turns)))
    return found


def _compared(
    project: Project, target: Target
) -> tuple[str, list[tuple[str, bool]], list[tuple[Work, Target]]]:
    """A title, each path with whether its right side is the file on disk, and the work in other places."""
    name = target.selection
    if name == STAGED:
        return "Staged", [(file.path, False) for file in project.index.staged()], []
    if name == PENDING:
        return (
            "Pending",
            [(f.path, f.status is not Status.DELETED) for f in project.editing.pending_files()],
            [],
        )
    if name in (None, UNKNOWN):
        changes = [each for each in project.changes(target.paths) if name in (None, each.author or UNKNOWN)]
        return (
            "Uncommitted",
            [(f.path, f.status is not Status.DELETED) for each in changes for f in each.files],
            [],
        )
    work = target.work(project)
    title = project.authors.label(name) if work.selector.author else work.description
    if turn := work.turn:
        title = f"Turn {turn.number}: {headline(turn.prompt, 40)}" if turn.prompt else f"Turn {turn.number}"
    return title, [(file.path, False) for file in work.diff().files], work_elsewhere(project, target, work)


def _sides(project: Project, folders: Folders, target: Target, on_disk: bool) -> Json:
    uri = folders.uri(project.root / (target.path or ""))
    return {
        "before": {"uri": uri, "target": target.but(side="before").to_json()},
        "after": {"uri": uri, "target": None if on_disk else target.but(side="after").to_json()},
    }


def content(project: Project, target: Target) -> str:
    path, before = target.path or "", target.side == "before"
    if target.selection in (None, UNKNOWN, STAGED):
        staged = target.selection == STAGED
        data = project.index.committed(path) if before else project.index.content(path) if staged else b""
    elif file := next((file for file in target.work(project).diff().files if file.path == path), None):
        version = file.before if before else file.after
        if file.lines is None and version.exists:
            return _lineless(version)
        data = file.old_content() if before else file.new_content()
    else:  # It has since been kept or committed, so no difference is left.
        data = b"".join(project.editing.file(path).lines)
    return (
        f"Binary content, {byte_size(len(data))}\n"
        if b"\0" in data[:8000]
        else data.decode(encoding_of(data), "replace").removeprefix("\ufeff")
    )


def _lineless(version: Version) -> str:
    if not version.known:
        return f"Not captured: {version.reason}\n"
    digest = (version.digest or b"").hex()[:12]
    return f"Not compared by line: {version.kind}, {byte_size(version.size)}, SHA-256 {digest}\n"
