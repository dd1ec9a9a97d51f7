"""Finding Claude Code's transcripts, and reading their records one at a time."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from turnd.agents.hooks.fields import Fields

LONGEST_RECORD = 16 << 20
_NAME_KEPT = 150  # Claude Code shortens longer names of folders.
_RECORDS_TO_A_FOLDER = 200


@dataclass
class UnreadRecords:
    unreadable_files: int = 0
    broken_records: int = 0
    long_records: int = 0


def records(path: Path, damage: UnreadRecords) -> Iterator[Fields]:
    try:
        with path.open("rb") as file:
            while line := file.readline(LONGEST_RECORD):
                if len(line) == LONGEST_RECORD and not line.endswith(b"\n"):
                    damage.long_records += 1
                    while line and not line.endswith(b"\n"):
                        line = file.readline(1 << 20)
                elif not line.isspace():
                    try:
                        yield Fields(json.loads(line.decode("utf-8-sig", "replace")))
                    except (ValueError, RecursionError):
                        damage.broken_records += 1
    except OSError:
        damage.unreadable_files += 1


def find_transcripts(config: Path, root: Path | None = None) -> dict[Path, list[Path]]:
    """The transcripts of sessions that began at or below `root`, by the folder in which they began."""
    found: dict[Path, list[Path]] = {}
    for project in sorted((config / "projects").glob("*")):
        # A project folder's name is too lossy to prove a match, but it rules out most others without opening
        # them.
        if root and not _squeezed(project.name).startswith(_squeezed(str(root)[:_NAME_KEPT])):
            continue
        for path in sorted(project.glob("*.jsonl")):
            folder = _starting_folder(path)
            if folder and (root is None or Path(os.path.realpath(folder)).is_relative_to(root)):
                subagents = sorted((project / path.stem).glob("subagents/**/agent-*.jsonl"))
                found.setdefault(folder, []).extend([path, *subagents])
    return found


def subagent_facts(transcript: Path) -> Fields:
    with suppress(OSError, ValueError, RecursionError):
        return Fields(json.loads(transcript.with_suffix(".meta.json").read_bytes()))
    return Fields(None)


def _squeezed(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", name)


def _starting_folder(path: Path) -> Path | None:
    for record in islice(records(path, UnreadRecords()), _RECORDS_TO_A_FOLDER):
        with suppress(ValueError):  # A name that no folder can have.
            if (folder := record.text("cwd")).startswith("/") and b"\0" not in os.fsencode(folder):
                return Path(folder)
    return None
