"""Whether git is new enough, and willing to work in a repository."""

import re

from turnd.git.process import Git, GitFailed

OLDEST_GIT = (2, 18)  # For `git config --default`.


def git_version(git: Git) -> tuple[int, ...]:
    return tuple(map(int, re.findall(rb"\d+", git.run("version"))[:3]))


def refusal(git: Git) -> str | None:
    """What git says, in English, if it will not work in this repository."""
    try:
        git.run("rev-parse", "--git-dir", variables={"LC_ALL": "C"})
    except GitFailed as error:
        return error.message.rpartition("fatal: ")[2]
    return None
