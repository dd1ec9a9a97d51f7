"""The smallest pieces of work, and the names by which the store remembers them.

Both kinds of name, `LineId` and `Atom`, count lines in a change's own versions. So they stay valid however
the change is diffed, and whatever else is forgotten.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

BASELINE = 0  # In place of a change's id, for what is older than the history.


class LineId(NamedTuple):
    """The line at index `n` of the version that `change` made, if that change wrote it."""

    change: int
    n: int


class Facet(StrEnum):
    OLD_NAME = "old name"
    NEW_NAME = "new name"
    OLD_MODE = "old mode"
    NEW_MODE = "new mode"


class Atom(NamedTuple):
    """One thing that a change added or removed.

    For an added line, `n` is its index in the new version. For a removed line it is `~index` in the old
    version, and so negative. Otherwise it is a `Facet`, or names a line end.
    """

    change: int
    n: int | str


Atoms = frozenset[Atom]

# Atoms as the store holds them: for each change the `n` of some of its atoms, or None for all of them.
Marks = Mapping[int, frozenset[int | str] | None]


def changes_in(atoms: Iterable[Atom]) -> set[int]:
    return {atom.change for atom in atoms}


def by_change(atoms: Iterable[Atom]) -> dict[int, set[int | str]]:
    groups: dict[int, set[int | str]] = defaultdict(set)
    for change, n in atoms:
        groups[change].add(n)
    return groups


def packed(numbers: frozenset[int | str] | None) -> list[list[int] | str] | None:
    """One change's marks for JSON, with neighbouring lines as `[start, stop]`."""
    if numbers is None:
        return None
    spans: list[list[int]] = []
    for n in sorted(n for n in numbers if isinstance(n, int)):
        if spans and spans[-1][1] == n:
            spans[-1][1] += 1
        else:
            spans.append([n, n + 1])
    return [*spans, *sorted(n for n in numbers if isinstance(n, str))]


def unpacked(items: Iterable[Iterable[int] | str] | None) -> frozenset[int | str] | None:
    if items is None:
        return None
    numbers: set[int | str] = set()
    for item in items:
        numbers.update([item] if isinstance(item, str) else range(*item))
    return frozenset(numbers)
