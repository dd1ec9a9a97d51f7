"""The text of a note: Git AI Standard v3.0.0, with the session keys that git-ai has written since 1.4.

Notes with the earlier keys, which point into `prompts`, are read too.
"""

import hashlib
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from turnd.agents.hooks.fields import Fields

NOTES_REF = "refs/notes/ai"
UNKNOWN_MODEL = "unknown"
_SCHEMA = "authorship/3.0.0"
_ENTRY = re.compile(r"  (\S+) ([\d,-]+)", re.ASCII)
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


class Attester(NamedTuple):
    """An agent's conversation, and one of its turns, which the format calls a trace."""

    agent: str
    conversation: str
    model: str | None
    trace: str

    @property
    def session_key(self) -> str:
        return f"s_{short_hash(f'{self.agent}:{self.conversation}')}"


class Note(NamedTuple):
    files: Mapping[str, list[tuple[range, Attester]]]  # Lines count from 1, in the commit's version.
    is_git_ais: bool = False  # git-ai itself wrote it, and keeps it up to date.

    def attester(self, path: str, line: int) -> Attester | None:
        """Of two entries for a line, the later counts."""
        return next((who for lines, who in reversed(self.files.get(path, [])) if line in lines), None)


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:14]


def can_spell(path: str) -> bool:
    return path.isprintable() and '"' not in path


def note_text(commit: str, files: Mapping[str, Mapping[int, Attester]]) -> str:
    sessions: dict[str, object] = {}
    lines = []
    for path, attesters in sorted(files.items()):
        numbers = defaultdict(list)
        for number, who in sorted(attesters.items()):
            numbers[f"{who.session_key}::t_{who.trace}"].append(number)
            agent = {"tool": who.agent, "id": who.conversation, "model": who.model or UNKNOWN_MODEL}
            if who.model or who.session_key not in sessions:
                sessions[who.session_key] = {"agent_id": agent}
        lines.append(f'"{path}"' if " " in path or path == "---" else path)
        lines += [f"  {key} {line_ranges(found)}" for key, found in numbers.items()]
    metadata = {"schema_version": _SCHEMA, "base_commit_sha": commit, "prompts": {}, "sessions": sessions}
    return "\n".join([*lines, "---", json.dumps(metadata, indent=2), ""])


def line_ranges(numbers: Iterable[int]) -> str:
    """Ascending numbers as `1-3,7`."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def parse_note(text: str) -> Note:
    """Anyone may have written it, so whatever does not follow the format attests nothing."""
    attestations, _, rest = f"\n{text}".replace("\r\n", "\n").partition("\n---\n")
    try:
        metadata = Fields(json.loads(rest))
    except (ValueError, RecursionError):
        return Note({})
    files: dict[str, list[tuple[range, Attester]]] = defaultdict(list)
    if metadata.text("schema_version").startswith("authorship/3."):
        for path, key, lines in _entries(attestations):
            session, _, trace = key.partition("::t_")
            agent = metadata["sessions" if key.startswith("s_") else "prompts"][session]["agent_id"]
            if agent.text("tool"):
                model = agent.text("model") if agent.text("model") != UNKNOWN_MODEL else ""
                who = Attester(agent.text("tool"), agent.text("id"), model or None, trace or short_hash(key))
                files[path].append((lines, who))
    return Note(dict(files), "git_ai_version" in metadata.raw)


def _entries(attestations: str) -> Iterator[tuple[str, str, range]]:
    path = ""
    for line in attestations.split("\n"):
        if entry := _ENTRY.fullmatch(line):
            for first, last in _RANGE.findall(entry[2]):
                yield path, entry[1], range(int(first), int(last or first) + 1)
        elif not line.startswith(" "):
            path = line.removeprefix('"').removesuffix('"')
