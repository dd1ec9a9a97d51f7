"""Committing planned contents alone, by `git commit` on an index of their own.

So the user's hooks, signing and editor run as they always do. The real index changes only once the commit
exists, and then only at the committed paths.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from turnd.errors import Conflict, TurndError
from turnd.git.process import Git, GitFailed
from turnd.store.store import Store
from turnd.writing.index import Blob, Entries, Index, Listing

_FOR_READING_ONLY = ("GIT_OPTIONAL_LOCKS", "GIT_NO_LAZY_FETCH", "GIT_FLUSH")


class CommitOptions(NamedTuple):
    message: str
    edit: bool = False
    interactive: bool = False  # Git and its hooks get the terminal. Otherwise their output is collected.
    flags: Sequence[str] = ()  # For `git commit`.
    may_displace: bool = False


def check_repository(git: Git) -> Path:
    """Raises if a commit of some files cannot be made just now. Returns the index's file."""
    places = git.run("rev-parse", "--git-path", "index", "--git-path", "MERGE_HEAD").splitlines()
    index, merge_head = (git.root / os.fsdecode(line) for line in places)
    # MERGE_HEAD is always a file. The others are refs, which a reftable may hold.
    under_way = {
        "merge": merge_head.exists(),
        "cherry-pick": git.resolve("CHERRY_PICK_HEAD"),
        "revert": git.resolve("REVERT_HEAD"),
    }
    if what := next(filter(under_way.get, under_way), None):
        raise Conflict(f"A {what} is under way, so nothing was committed", "Finish it or abort it first.")
    if os.path.lexists(f"{index}.lock"):
        raise TurndError(
            f"Another git command holds {index}.lock, so nothing was committed",
            "Wait for it. If none is running, delete that file.",
        )
    return index


def commit_alone(
    store: Store,
    git: Git,
    index: Index,
    entries: Entries,
    staged: Entries,
    options: CommitOptions,
) -> tuple[str, list[str]]:
    """Commits `entries`. `staged` is the same work on `index`, the repository's own.

    Returns the commit's short name, and the paths that a hook made it differ at.
    """
    index_file = check_repository(git)
    index.check(entries, may_displace=True)
    on_top = index.store_blobs(store, staged)
    parent = _head(git)
    with tempfile.TemporaryDirectory(prefix="turnd-") as folder:
        file = f"{folder}/index"
        with suppress(FileNotFoundError):
            shutil.copy2(index_file, file)  # For its file times, which save git reading every file.
        git.run(
            "read-tree",
            *(("--reset", "-i", parent) if parent else ("--empty",)),
            variables={"GIT_INDEX_FILE": file},
        )
        alone = Index(git, file)
        alone.check(entries, options.may_displace)
        is_same = staged == entries and alone.blobs == index.blobs
        listing = on_top if is_same else alone.store_blobs(store, entries)
        alone.update(listing)
        fuller = {path: blob for path, blob in on_top.items() if blob != listing.get(path)}
        # Someone has committed meanwhile, and committing our index would revert that.
        if _head(git) != parent:
            raise Conflict(
                "Another commit came in between, so nothing was committed", "Run the command again."
            )
        try:
            _run_commit(git, folder, options, {"GIT_INDEX_FILE": file})
        except BaseException:  # An interrupted `git commit` may have made its commit.
            if _head(git) != parent and _is_committed(git, file):
                _catch_up(git, alone.blobs, Index(git, file).blobs, on_top, fuller)
            raise
        planned, made = {**alone.blobs, **listing}, Index(git, file).blobs
        _catch_up(git, alone.blobs, made, on_top, fuller)
    altered = sorted(path for path in planned.keys() | made.keys() if planned.get(path) != made.get(path))
    return git.run("rev-parse", "--short", "HEAD").decode().strip(), altered


def _head(git: Git) -> str:
    return git.run("rev-parse", "--quiet", "--verify", "HEAD", accept=(0, 1)).decode().strip()


def _is_committed(git: Git, index_file: str) -> bool:
    return git.run("write-tree", variables={"GIT_INDEX_FILE": index_file}) == git.run(
        "rev-parse", "HEAD^{tree}"
    )


def commit_index(git: Git, message: str) -> str:
    """Commits all that is staged, as `git commit` does. Returns the commit's short name."""
    with tempfile.TemporaryDirectory(prefix="turnd-") as folder:
        _run_commit(git, folder, CommitOptions(message), {})
    return git.run("rev-parse", "--short", "HEAD").decode().strip()


def _run_commit(git: Git, folder: str, options: CommitOptions, variables: dict[str, str]) -> None:
    message = Path(folder, "message")
    message.write_bytes(os.fsencode(options.message.replace("\0", "")))
    environment = {name: value for name, value in git.environment.items() if name not in _FOR_READING_ONLY}
    done = subprocess.run(
        ["git", "commit", "--quiet", f"--file={message}", *["--edit"] * options.edit, *options.flags],
        cwd=git.root,
        env=environment | variables,
        stdin=None if options.interactive else subprocess.DEVNULL,
        capture_output=not options.interactive,
    )
    if done.returncode:
        said = os.fsdecode((done.stdout or b"") + (done.stderr or b"")).strip()
        raise GitFailed(
            "`git commit` did not go through, so nothing was committed or staged" + f":\n{said}" * bool(said),
            "Deal with what git or its hook said, and run the command again.",
        )


def _catch_up(
    git: Git, old: Mapping[str, Blob], new: Mapping[str, Blob], on_top: Listing, fuller: Listing
) -> None:
    """Brings the index up to the new commit, hooks' edits included, keeping whatever else was staged.

    `fuller` are those of `on_top` that hold other staged work too, perhaps from under the file's old name.
    """
    try:
        index = Index(git)
        changed = {path: new.get(path) for path in old.keys() | new.keys() if old.get(path) != new.get(path)}
        untouched = {path: blob for path, blob in changed.items() if index.blobs.get(path) == old.get(path)}
        index.update({**on_top, **untouched, **fuller})
    except GitFailed as error:
        raise GitFailed(
            f"The commit was made, but the index could not be brought up to it: {error.message}",
            "Run `git reset` before you commit again, or that commit would revert this one.",
        ) from None
