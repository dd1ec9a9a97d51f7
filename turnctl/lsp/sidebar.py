"""The rows of the extension's sidebar. All their text is plain."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import psutil

from turnctl.lsp.folders import Folders
from turnctl.lsp.markdown import excerpt
from turnctl.lsp.source_control import work_elsewhere
from turnctl.lsp.targets import PENDING, Json, Target
from turnctl.render.authors import author_slot
from turnctl.render.times import moment
from turnd.api import Project
from turnd.api.diffs import FileDiff, Status
from turnd.api.log import TurnEntry
from turnd.api.plans import maker
from turnd.model import Outcome, State, TurnKind, session_of
from turnd.text import counted, headline, listed, printable

_PAGE = 25
_STATES = {
    State.IDLE: ("idle", "circle-filled"),
    State.WORKING: ("working", "sync~spin"),
    State.APPROVAL: ("waiting for approval", "bell-dot"),
    State.QUIET: ("quiet", "watch"),
}
_ICONS = {
    "pending": "circle-filled",
    "mixed": "color-mode",
    "kept": "check",
    "committed": "git-commit",
    "undone": "discard",
}
_KINDS = {
    Status.ADDED: "Created",
    Status.MODIFIED: "Modified",
    Status.RENAMED: "Renamed",
    Status.DELETED: "Deleted",
}


def row(
    key: str,
    label: str,
    target: Target,
    description: str = "",
    *,
    tooltip: str | None = None,
    icon: str | None = None,
    author: str | None = None,
    uri: str | None = None,
    actions: Sequence[str] = (),
    children: list[Json] | str | None = None,
) -> Json:
    """With `children` as "ask", the extension asks for them when the row is opened."""
    return {
        "id": f"{target.root}\0{target.worktree}\0{key}",
        "label": label,
        "description": description,
        "tooltip": tooltip or f"{label}\n{description}".strip(),
        "icon": icon,
        "color": author_slot(author),
        "uri": uri,
        "actions": actions,
        "target": target.to_json(),
        "children": children,
    }


class Sidebar:
    """One workspace's rows. `parent` is the row that is being opened, or just the root."""

    def __init__(self, project: Project, folders: Folders, parent: Target) -> None:
        self._project = project
        self._folders = folders
        self._authors = project.authors
        self._parent = parent
        self._here = Target(root=parent.root, worktree=parent.worktree)

    def rows(self, view: str) -> list[Json]:
        views: dict[str, Callable[[], Iterator[Json]]] = {
            "sessions": self._sessions,
            "pending": self._pending,
            "turns": self._files_of_turn if self._parent.selection else self._turns,
            "fileHistory": self._file_history,
            "overwritten": self._overwritten,
        }
        own = list(views[view]()) if self._project.has_history else []
        at_top = view in ("sessions", "turns") and self._parent == Target(root=self._parent.root)
        return [*self._worktrees(view), *own] if at_top else own

    def _worktrees(self, view: str) -> Iterator[Json]:
        for worktree in self._project.worktrees.recorded:
            if worktree.is_current or not worktree.is_of_repository:
                continue
            there = self._here.but(worktree=worktree.label)
            live = worktree.present and view == "sessions"
            sessions = (
                Sidebar(self._project.in_place(worktree), self._folders, there).rows(view) if live else []
            )
            if sessions or view == "turns":
                about = printable(worktree.branch or "worktree") if worktree.present else "removed worktree"
                yield row(
                    "", printable(worktree.label), there, about, icon="git-branch", children=sessions or "ask"
                )

    def _sessions(self) -> Iterator[Json]:
        for session, turn in self._project.live_sessions():
            state, icon = _STATES[session.state]
            mode = "manual" if session.manual else "automatic"
            source = "its terminal" if session.wrapped else "its hooks" if session.hooked else "you"
            facts = [
                f"{state} in turn {turn.number}" if turn else state,
                mode,
                self._authors.description(session.author),
            ]
            tooltip = [facts[-1], f"Turns are {mode}, and are told by {source}.", session.notice]
            yield row(
                session.author,
                self._authors.label(session.author),
                self._here.but(selection=session.author),
                " · ".join(filter(None, facts)),
                tooltip="\n".join(filter(None, tooltip)),
                icon=icon,
                author=session.author,
                actions=["switchMode", "endTurn" if turn else "startTurn"],
            ) | {"processes": _with_ancestors(session.pid)}
        if self._project.editing.watched:
            yield row("watched", "Watching", self._here, "changes are recorded with no agent too", icon="eye")

    def _pending(self) -> Iterator[Json]:
        files = self._project.editing.pending_files()
        for kind, title in _KINDS.items():
            rows = [
                self._file(PENDING, path, listed(map(self._authors.label, who)), ["keep", "undo", "stage"])
                for path, status, who in files
                if status is kind
            ]
            if rows:
                yield row(
                    title,
                    title,
                    self._here,
                    str(len(rows)),
                    icon=f"diff-{kind.replace('deleted', 'removed')}",
                    children=rows,
                )

    def _turns(self) -> Iterator[Json]:
        turns = self._project.turns(None if self._parent.before else _PAGE + 1)
        turns = [turn for turn in turns if turn.number < (self._parent.before or turn.number + 1)]
        shown = turns[-_PAGE:][::-1]
        yield from map(self._turn, shown)
        if len(turns) > _PAGE:
            earlier = self._here.but(before=shown[-1].number)
            yield row(f"before {earlier.before}", "Earlier Turns", earlier, icon="ellipsis", children="ask")

    def _turn(self, turn: TurnEntry) -> Json:
        record, progress = turn.record, turn.progress
        changed = bool(turn.files or turn.elsewhere)
        outcome = [] if turn.outcome is Outcome.COMPLETED else [turn.outcome]
        state = [*outcome, *progress.parts] or ["no changes"] * (not (changed or turn.not_recorded))
        icon = "warning" if record.warnings else _ICONS.get(progress.state or "", "circle-outline")
        return row(
            f"turn {turn.number}",
            self._title(turn),
            self._here.but(selection=str(turn.number)),
            " · ".join(filter(None, [", ".join(state), turn.session and self._authors.label(turn.session)])),
            tooltip="\n\n".join([moment(turn.started), excerpt(turn.prompt or ""), *record.warnings]).strip(),
            icon="sync~spin" if turn.outcome is Outcome.OPEN else icon,
            author=turn.session,
            actions=["compare"] * changed
            + self._writing(*["keep", "undo", "stage", "commit"] * changed, "restore"),
            children="ask" if changed or turn.not_recorded else None,
        )

    def _writing(self, *actions: str) -> list[str]:
        """A removed worktree can only be read."""
        return list(actions) if self._project.root.is_dir() else []

    def _title(self, turn: TurnEntry) -> str:
        unnamed = "Changes while watching" if turn.record.kind is TurnKind.BURST else "No prompt"
        return f"{turn.number} {headline(turn.prompt or unnamed)}"

    def _files_of_turn(self) -> Iterator[Json]:
        work, selection = self._parent.work(self._project), self._parent.selection or ""
        for file in work.diff().files:
            yield self._file(selection, file.path, _size(file), self._writing("keep", "undo", "stage"))
        for other, there in work_elsewhere(self._project, self._parent, work):
            for each in Sidebar(self._project.in_place(other), self._folders, there).rows("turns"):
                about = f"{printable(other.folder)} · {each['description']}"
                yield each | {"id": f"{selection}\0{each['id']}", "description": about}
        for path, reason in work.not_recorded():
            yield row(
                f"{selection}\0{path}",
                printable(path),
                self._here,
                f"not recorded: {reason}",
                icon="eye-closed",
            )

    def _file_history(self) -> Iterator[Json]:
        for turn in reversed(self._project.turns(4 * _PAGE, paths=self._parent.paths)):
            for file in turn.files[:1]:
                yield row(
                    f"turn {turn.number}",
                    self._title(turn),
                    self._here.but(selection=str(turn.number), path=file.path),
                    f"{_size(file)} · {moment(turn.started)}",
                    icon="circle-filled",
                    author=turn.session,
                    actions=["compare"],
                )

    def _overwritten(self) -> Iterator[Json]:
        recent = self._project.turns(4 * _PAGE)
        if not recent:
            return
        findings = self._project.select(f"{recent[0].number}..{recent[-1].number}").losses().findings
        for finding in reversed(findings):
            if session_of(finding.change.credit.author):
                fate = "partly " * finding.partly + finding.kind
                what = f"{maker(finding.change)} was {fate} by {maker(finding.by)}"
                lost = excerpt(b"".join(finding.lost).decode(errors="replace"))
                yield self._file(f"c{finding.by.id}", finding.path, what, []) | {
                    "id": f"{self._here.root}\0{finding.change.id} {finding.by.id} {finding.kind}",
                    "tooltip": f"{what}\n\n{counted(len(finding.lost), 'line')} lost:\n{lost}"
                    if lost
                    else what,
                }

    def _file(self, selection: str, path: str, about: str, actions: Sequence[str]) -> Json:
        place = PurePosixPath(printable(path))
        return row(
            f"{selection}\0{path}",
            place.name,
            self._here.but(selection=selection, path=path),
            f"{place.parent} · {about}" if "/" in path else about,
            uri=self._folders.uri(self._project.root / path),
            actions=["compare", "openFile", *actions],
        )


def _with_ancestors(pid: int | None) -> list[int]:
    with suppress(psutil.Error):
        return [pid, *(parent.pid for parent in psutil.Process(pid).parents())] if pid else []
    return []


def _size(file: FileDiff) -> str:
    counts = f"+{file.counts[0]} -{file.counts[1]}" if file.counts else ""
    return counts if counts and file.status is Status.MODIFIED else f"{file.status} {counts}".strip()
