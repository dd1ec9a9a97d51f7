"""A small repository with the stand-in agent beside it, for the demo and for following the guide."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from turnd.demo import agent, story
from turnd.errors import BadInput, TurndError

AGENT_NAME = "stand-in"


def make_practice_folder(folder: Path, environment: Mapping[str, str]) -> None:
    """It gets the repository `shop`, and the program `stand-in`."""
    if folder.exists() and any(folder.iterdir()):
        raise BadInput(f"{folder} is not empty", "Name a new folder.")
    make_repository(folder / "shop", story.FILES, environment)
    command = stand_in_command(folder.absolute() / ".agent", story.SCRIPT)
    (folder / AGENT_NAME).write_text(f"#!/bin/sh\nexec {shlex.join(command)}\n")
    (folder / AGENT_NAME).chmod(0o755)


def make_repository(root: Path, files: Mapping[str, str], environment: Mapping[str, str]) -> None:
    """It has a committer of its own, so that git needs no setting up."""
    if not shutil.which("git"):
        raise TurndError("The demo needs git", "Install it, and try again.")
    root.mkdir(parents=True)
    for name, text in files.items():
        (root / name).write_text(text)
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    outside_git = {name: value for name, value in environment.items() if name not in elsewhere}
    for arguments in (
        ["init", "-q", "--initial-branch=main"],
        ["config", "user.name", "demo"],
        ["config", "user.email", "demo@example.com"],
        ["config", "commit.gpgsign", "false"],
        ["add", "."],
        ["commit", "-qm", "Open the shop"],
    ):
        subprocess.run(["git", *arguments], cwd=root, env=outside_git, check=True)


def stand_in_command(folder: Path, script: Mapping[str, list[agent.Step]]) -> list[str]:
    """Puts the stand-in agent in `folder`, outside the work tree, and returns its command line."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "script.json").write_text(json.dumps(script))
    program = folder / AGENT_NAME
    if not program.exists():
        program.symlink_to(os.path.realpath(sys.executable))  # The log names an agent after its program.
    return [str(program), "-I", "-S", "-X", "utf8", agent.__file__, str(folder / "script.json")]
