"""Claude Code's own records, in place of a workspace's history."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from turnd.api.backend import Backend
from turnd.errors import BadInput, NoHistory
from turnd.workspace import Workspace, find_workspace

if TYPE_CHECKING:
    from turnd.agents.transcripts.history import TranscriptHistory


class TranscriptBackend(Backend):
    def __init__(self, origin: Backend, workspace: Workspace, paths: Sequence[Path]) -> None:
        from turnd.agents.transcripts.history import TranscriptHistory

        self.history = TranscriptHistory(workspace.root, paths)
        super().__init__(origin.folder, origin.environment, store=self.history.store)
        self.workspace = workspace

    def ask(self, op: str, **fields: object) -> dict[str, object]:
        raise BadInput("Transcripts can only be read", "Act on turnd's own history instead.")


def transcript_of(backend: Backend) -> "TranscriptHistory | None":
    return backend.history if isinstance(backend, TranscriptBackend) else None


def claude_folder(backend: Backend) -> Path:
    return Path(backend.environment.get("CLAUDE_CONFIG_DIR") or backend.locations.home / ".claude")


def transcribed(backend: Backend) -> Backend:
    from turnd.agents.transcripts.records import find_transcripts

    root, folder = backend.workspace.root, claude_folder(backend)
    paths = [path for paths in find_transcripts(folder, root).values() for path in paths]
    if not paths:
        raise NoHistory(
            f"There is no transcript of {root} in {folder / 'projects'}",
            "List all that there are with `turnctl sessions --all --transcripts`, or set CLAUDE_CONFIG_DIR.",
        )
    return TranscriptBackend(backend, backend.workspace, paths)


def all_transcribed(backend: Backend) -> Iterator[Backend]:
    """One for each workspace that has transcripts."""
    from turnd.agents.transcripts.records import find_transcripts

    workspaces: dict[Path, list[Path]] = {}
    for root, paths in find_transcripts(claude_folder(backend)).items():
        with suppress(BadInput, OSError):
            root = find_workspace(root, backend.locations, {}).root
        workspaces.setdefault(root, []).extend(paths)
    return (TranscriptBackend(backend, Workspace(root), paths) for root, paths in workspaces.items())
