"""Planning a discard: tracked files as the index has them, and untracked ones deleted.

Ignored files and nested repositories stay. Git only reads the repository; its filters make the contents.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress

from turnd.errors import DamagedStore, TurndError
from turnd.git.process import Git
from turnd.git.repositories import Repositories
from turnd.model import ABSENT, Kind, Skip, Version
from turnd.paths import folders_above_any, is_under
from turnd.plans.plan import CROSSED, LeftOut, Plan, Write
from turnd.store.from_disk import Reading, read_path
from turnd.store.operations import Action
from turnd.store.store import Store
from turnd.store.weaves import Weaves
from turnd.text import headline
from turnd.views.git_side import GitSide
from turnd.weave.atoms import changes_in
from turnd.weave.in_git import difference


def plan_discard(store: Store, git: Git, paths: Sequence[str], size_limit: int) -> Plan:
    repositories = Repositories(git)
    homes = {repositories.around(f"{path}/") for path in paths or [""]}
    if None in homes:
        raise TurndError(
            f"{git.root} is not a git repository, so it has no index to return to",
            "Go back to a turn instead: `turnctl restore --before N`.",
        )
    plan = Plan(
        Action.DISCARD, "the unstaged work" + (f" in {headline(', '.join(paths))}" if any(paths) else "")
    )
    for home in sorted(home or "" for home in homes):
        prefix = f"{home}/" if home else ""
        inner = repositories.git(home)
        tracked = []
        for entry in inner.fields("status", "--porcelain", "-z", "-uall", "--no-renames"):
            code, path = entry[:2], prefix + entry[3:].rstrip("/")
            if code[1] == " " or not is_under(path, paths) or path in homes:
                continue
            if reason := _reason_to_stay(store, repositories, code, path):
                plan.left_out.append(LeftOut(path, reason))
            elif code == "??":
                plan.add(Write(path, path, store.files.version(path), ABSENT))
            else:
                tracked.append(entry[3:])
        modes_count = inner.run("config", "--bool", "core.fileMode", accept=(0, 1)).strip() != b"false"
        for name, reading in _checked_out(inner, tracked, size_limit):
            path = prefix + name
            version = _with_own_mode(store, path, reading.version, modes_count)
            plan.add(Write(path, path, store.files.version(path), version, reading.content))
    index = GitSide(store, git, index=True)
    index.load(write.path for write in plan.writes)
    writes = _with_renames(store, index, plan.writes)
    plan.writes = [_with_losses(store, index, write) for write in sorted(writes, key=lambda w: w.path)]
    plan.folders = folders_above_any(plan.vacated)
    return plan


def _reason_to_stay(store: Store, repositories: Repositories, code: str, path: str) -> str | None:
    if repositories.around(f"{path}/") == path:
        return "it is a repository of its own; name it after `--` to discard inside it"
    if "U" in code or code in ("AA", "DD"):
        return "it has an unresolved merge conflict"
    if code[1] == "A":
        return "it was added with `git add -N`, so the index has no content for it"
    if code == "??" and not store.files.version(path).exists:
        return f"it is {Skip.IGNORED}"
    if code == "??" and any(change.crosses_file_set for change in store.ledger.of_path(path)):
        return CROSSED
    return None


def _checked_out(git: Git, names: Sequence[str], size_limit: int) -> Iterator[tuple[str, Reading]]:
    if not names:
        return
    with tempfile.TemporaryDirectory(prefix="turnd-") as folder:
        listing = b"".join(os.fsencode(name) + b"\0" for name in names)
        git.run("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=listing)
        yield from ((name, read_path(f"{folder}/{name}", size_limit)) for name in names)


def _with_own_mode(store: Store, path: str, version: Version, modes_count: bool) -> Version:
    """Git knows only whether a file is executable, so the rest of its mode stays as it was."""
    held = [store.files.version(path), *(change.before for change in reversed(store.ledger.of_path(path)))]
    for old in held if version.kind is Kind.FILE else ():
        if old.kind is Kind.FILE and not (modes_count and (old.mode ^ version.mode) & 0o100):
            return version._replace(mode=old.mode)
    return version


def _with_renames(store: Store, index: GitSide, writes: Sequence[Write]) -> list[Write]:
    """A file that was moved is moved back, not deleted and made again, so that it keeps its history."""
    by_path = {write.path: write for write in writes}
    moved = {change.path for change in store.ledger.arrivals()}
    for deletion in (write for write in writes if write.path in moved and not write.after.exists):
        with suppress(DamagedStore):
            names = index.state(store.cached(Weaves).of_path(deletion.path)).names
            creation = by_path.get(names[0]) if names else None
            if creation and not creation.before.exists:
                by_path[creation.path] = creation._replace(old_path=deletion.path, before=deletion.before)
                del by_path[deletion.path]
    return list(by_path.values())


def _with_losses(store: Store, index: GitSide, write: Write) -> Write:
    """`write`, with the recorded changes that it would discard filled in."""
    try:
        weave = store.cached(Weaves).of_path(write.old_path)
        lost = difference(weave, index.state(weave)).atoms(weave)
    except DamagedStore:
        return write  # Damage to old versions need not stop a discard.
    changes = [weave.changes[change] for change in sorted(changes_in(lost))]
    return write._replace(changes=changes, taken_out=weave.compact(lost) or None)
