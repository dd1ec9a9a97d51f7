"""`--transcripts`: Claude Code's own records in place of the workspace's history."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from turnctl.invocation import Invocation
from turnd.errors import NoHistory

if TYPE_CHECKING:
    from turnd.agents.transcripts.history import TranscriptHistory

transcripts_option = click.option(
    "--transcripts", is_flag=True, help="Read Claude Code's transcripts instead of turnd's history."
)


def claude_folder(invocation: Invocation) -> Path:
    return Path(invocation.environment.get("CLAUDE_CONFIG_DIR") or invocation.locations.home / ".claude")


def open_history(invocation: Invocation, transcripts: bool) -> "TranscriptHistory | None":
    """With `transcripts`, reads them and makes them the invocation's store."""
    if not transcripts:
        if not invocation.has_history:
            raise NoHistory(
                f"Nothing has been recorded in {invocation.workspace.root}",
                "Start an agent with `turnd run -- claude`, or read past sessions with `--transcripts`.",
            )
        return None
    from turnd.agents.transcripts.history import TranscriptHistory
    from turnd.agents.transcripts.records import find_transcripts

    root, folder = invocation.workspace.root, claude_folder(invocation)
    paths = [path for paths in find_transcripts(folder, root).values() for path in paths]
    if not paths:
        raise NoHistory(
            f"There is no transcript of {root} in {folder / 'projects'}",
            "List all that there are with `turnctl sessions --all --transcripts`, or set CLAUDE_CONFIG_DIR.",
        )
    history = TranscriptHistory(root, paths)
    invocation.store = history.store
    return history
