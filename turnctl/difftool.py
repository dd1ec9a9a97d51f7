"""Opening a selection's before and after in another program, on temporary copies."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from turnd.api import Project
from turnd.api.diffs import FileDiff
from turnd.errors import BadUsage, TurndError
from turnd.text import headline, printable

# These hand the files to a window and return at once, which would delete the copies under it.
_NEED_WAIT = frozenset({"code", "code-insiders", "codium", "cursor", "windsurf", "zed"})


def open_in_tool(files: Sequence[FileDiff], tool: str, project: Project, say: Callable[[str], None]) -> None:
    """Runs `tool BEFORE AFTER` for one file after another. An empty `tool` means git's difftool."""
    git = project.git
    command = _named_command(tool) if tool else _git_command(project)
    if not files:
        say("No file changed.")
    with tempfile.TemporaryDirectory(prefix="turnd-diff-") as folder:
        for before, after in _copies(files, Path(folder), say):
            try:
                done = subprocess.run([*command, before, after], cwd=git.root, env=git.environment)
            except OSError as error:
                raise TurndError(
                    f"Cannot run `{command[0]}`: {error.strerror}",
                    "Name a program, as in --tool='code --diff'.",
                ) from None
            if done.returncode not in (0, 1):  # For a diff, 1 means that the files differ.
                raise TurndError(f"`{command[0]}` stopped with status {done.returncode}")


def _named_command(tool: str) -> list[str]:
    try:
        program, *arguments = shlex.split(tool)
    except ValueError:
        raise BadUsage(f"`{headline(tool)}` is not a command", "Check its quotes.") from None
    if os.path.basename(program) in _NEED_WAIT and not {"--wait", "-w"} & set(arguments):
        arguments.append("--wait")
    return [os.path.abspath(program) if "/" in program else program, *arguments]


def _git_command(project: Project) -> list[str]:
    git = project.git
    configured = git.run("config", "--get-regexp", r"^(diff|merge)\.tool$", accept=(0, 1))
    if not configured and not git.environment.get("GIT_DIFF_TOOL"):
        raise TurndError(
            "Git has no difftool set",
            "Set one with `git config --global diff.tool NAME`, or name a command: --tool='code --diff'.",
        )
    return ["git", "difftool", "--no-prompt", "--no-index", "--"]


def _copies(files: Sequence[FileDiff], folder: Path, say: Callable[[str], None]) -> Iterator[list[str]]:
    """Read-only, so that nobody takes them for the real files. A symlink becomes a file with its target."""
    for number, file in enumerate(files, 1):
        if not file.captured:
            reason = file.after.reason or file.before.reason
            say(f"Warning: {printable(file.path)} is left out, since it was not captured: {reason}")
            continue
        place = folder / str(number)
        sides = {
            place / "before" / file.old_path: file.old_content(),
            place / "after" / file.path: file.new_content(),
        }
        for path, content in sides.items():
            path.parent.mkdir(parents=True)
            path.write_bytes(content)
            path.chmod(0o400)
        yield list(map(str, sides))
