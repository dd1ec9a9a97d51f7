"""Which branch a work tree is on."""

import os
from pathlib import Path

from turnd.git.process import Git, GitFailed


def current_branch(git: Git, git_dir: Path) -> str | None:
    """None where HEAD is detached. Git is run only where the references are not kept as files."""
    try:
        with open(f"{git_dir}/HEAD", "rb", buffering=0) as file:
            head = file.read(4096).removeprefix(b"ref: ").strip()
        if head == b"refs/heads/.invalid":
            head = git.run("symbolic-ref", "--quiet", "HEAD").strip()
    except (OSError, GitFailed):
        return None
    return os.fsdecode(head.removeprefix(b"refs/heads/")) if head.startswith(b"refs/heads/") else None
