"""The only judge of which file a change belongs to.

A file's id is that of its first change. It keeps it through renames, and is at one path at a time. A path
that is deleted and written again holds the same file, so that an undo can tell what was there before.
"""

from collections.abc import Callable, Sequence

from turnd.model import GIT, TURNCTL, Change


def file_of(
    change: Change,
    files_at: Callable[[str], Sequence[int]],
    changes_of: Callable[[int], Sequence[Change]],
    stored: int | None = None,
) -> int:
    """`files_at` lists the files that have been at a path, the latest first. Neither it nor `changes_of`
    includes `change` yet.

    `stored` is an earlier verdict on this change. It stands, since its evidence may have been forgotten.
    """
    if change.before.exists:
        path = change.partner or change.path
        there = (file for file in files_at(path) if _is_at(changes_of(file)[-1], path))
        return next(there, stored or change.id)
    gone = [file for file in files_at(change.path) if not changes_of(file)[-1].after.exists]
    if stored and (stored in gone or stored not in files_at(change.path)):
        return stored
    for file in gone:
        if has_had(changes_of(file), change):
            return file
    # A file that was moved away and deleted elsewhere is taken to be back only where git or turnd says so.
    vouched = change.credit.author in (GIT, TURNCTL)
    return next((file for file in gone if vouched or changes_of(file)[-1].path == change.path), change.id)


def has_had(changes: Sequence[Change], arrival: Change) -> bool:
    """Whether a file has had the very content that `arrival` brings."""
    digest = arrival.after.digest
    return digest is not None and any(digest in (c.before.digest, c.after.digest) for c in changes)


def _is_at(last: Change, path: str) -> bool:
    return last.path == path and last.after.exists
