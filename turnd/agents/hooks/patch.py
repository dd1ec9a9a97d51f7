"""The `apply_patch` format, which Codex and OpenCode edit with."""

import re
import shlex
from dataclasses import dataclass, field

from turnd.agents.events import FileEdit, Replacement
from turnd.agents.hooks.tools import absolute

_HEADER = re.compile(r"\*\*\* (Add File|Update File|Delete File|Move to): (.+)")
_SHELL_OPENING = re.compile(
    r"""\s*(?:cd[ ]+(?P<folder>"[^"$`\\]+"|'[^']+'|[\w./-]+)[ ]*&&[ ]*)?apply_?patch[ ]+"""
    r"""(?:<<-?[ ]*(?P<quote>['"]?)(?P<word>\w+)(?P=quote)[ ]*\n|(?P<argument>['"]))"""
)


@dataclass
class _PatchedFile:
    action: str
    path: str
    moved_to: str | None = None
    hunks: list[list[str]] = field(default_factory=lambda: [[]])


def patch_edits(patch: str, cwd: str) -> list[FileEdit]:
    return [edit for section in _sections(patch) for edit in _edits(section, cwd)]


def shell_patch_edits(command: str, cwd: str) -> list[FileEdit]:
    """The edits of a shell command that applies a patch and does nothing else."""
    opening = _SHELL_OPENING.match(command)
    if not opening:
        return []
    if opening["folder"]:
        cwd = absolute(opening["folder"].strip("'\""), cwd) or cwd
    if opening["word"]:
        patch, _, rest = command[opening.end() :].partition(f"\n{opening['word']}\n")
        return [] if rest.strip() else patch_edits(patch, cwd)
    try:
        (patch,) = shlex.split(command[opening.start("argument") :])
    except ValueError:
        return []
    return patch_edits(patch, cwd)


def _sections(patch: str) -> list[_PatchedFile]:
    sections: list[_PatchedFile] = []
    for line in patch.replace("\r\n", "\n").rstrip("\n").split("\n"):
        header = _HEADER.match(line)
        if header and header[1] != "Move to":
            sections.append(_PatchedFile(header[1], header[2].strip()))
        elif line.startswith("*** End Patch"):
            break
        elif not sections or line.startswith("*** End of File"):
            continue
        elif header:
            sections[-1].moved_to = header[2].strip()
        elif line.startswith("@@"):
            sections[-1].hunks.append([])
        else:
            sections[-1].hunks[-1].append(line or " ")
    return sections


def _edits(section: _PatchedFile, cwd: str) -> list[FileEdit]:
    path = absolute(section.path, cwd)
    if path is None:
        return []
    if section.action == "Delete File":
        return [FileEdit(path, deletes=True)]
    if section.action == "Add File":
        return [FileEdit(path, content=_side(section.hunks[0], "+"))]
    target = absolute(section.moved_to or "", cwd)
    if target and target != path:
        return [FileEdit(path, deletes=True), FileEdit(target)]
    hunks = tuple(Replacement(_side(hunk, " -"), _side(hunk, " +")) for hunk in section.hunks if hunk)
    # A hunk with no context appends to the file, which no replacement can say.
    return [FileEdit(path, hunks if all(hunk.old for hunk in hunks) else ())]


def _side(hunk: list[str], marks: str) -> str:
    return "".join(line[1:] + "\n" for line in hunk if line[0] in marks)
