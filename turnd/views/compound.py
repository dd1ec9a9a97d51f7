"""Selections beyond turnd's own words: lists, sessions' names, and git's revisions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from turnd.errors import BadUsage, TurndError
from turnd.store.lineage import Lineage
from turnd.store.store import Store
from turnd.text import headline
from turnd.views.selection import (
    Selection,
    Selector,
    in_paths,
    only_uncommitted,
    parse_selector,
    resolve,
    turns_of,
)

if TYPE_CHECKING:
    from turnd.git.commits import Commit
    from turnd.git.process import Git

GIT_PREFIX = "git:"


def resolve_any(
    store: Store, text: str, paths: Sequence[str], git: "Callable[[], Git]", environment: Mapping[str, str]
) -> Selection:
    """turnd's own words come first, then a session's name, then git's revisions, and then lists of these."""
    if not text.startswith(GIT_PREFIX):
        if is_own_word(text):
            return resolve(store, text, paths, git, environment=environment)
        if named := [session.author for session in store.sessions.select() if session.name == text]:
            if len(named) > 1:
                raise BadUsage(
                    f"Several sessions are named `{headline(text)}`", f"Choose from {', '.join(named)}."
                )
            return resolve(store, named[0], paths, git)
    from turnd.git.commits import named_commits

    revision = text.removeprefix(GIT_PREFIX)
    if (commits := named_commits(git(), revision)) is not None:
        return _of_commits(store, git(), revision, commits, paths)
    if len(words := text.split(",")) > 1:
        parts = [resolve_any(store, word.strip(), paths, git, environment) for word in dict.fromkeys(words)]
        return union(store, parts)
    if revision != text:
        raise TurndError(f"Git knows no revision `{headline(revision)}`", "List the commits with `git log`.")
    from turnd.views.suggestions import likely_selection

    if meant := likely_selection(store, text):
        raise BadUsage(f"`{headline(text)}` is not a selection", f"Did you mean `{meant}`?")
    return resolve(store, text, paths, git)  # Raises, saying what a SEL can be.


def is_own_word(text: str) -> bool:
    try:
        parse_selector(text)
    except BadUsage:
        return all(part.isdecimal() for part in text.split(".."))  # A range that runs backwards.
    return True


def _of_commits(
    store: Store, git: "Git", revision: str, commits: "Sequence[Commit]", paths: Sequence[str]
) -> Selection:
    from turnd.views.commits import CommitContents

    marks = CommitContents(store, git, commits).marks()
    wanted = store.cached(Lineage).names_of_files_at(paths) if any(paths) else None
    changes = [change for change in store.ledger.among(marks) if wanted is None or change.path in wanted]
    changes = store.ledger.with_both_halves(changes)
    is_whole = all(marks.get(change.id) is None for change in changes)
    return Selection(
        Selector(),
        f"the work in {headline(revision)}{in_paths(paths)}",
        changes,
        turns_of(store, changes),
        tuple(paths),
        marks=None if is_whole else marks,
        unfiltered=partial(_of_commits, store, git, revision, commits, ()) if wanted is not None else None,
        commits=commits,
    )


def union(store: Store, parts: Sequence[Selection]) -> Selection:
    if len(parts) == 1:
        return parts[0]
    marks: dict[int, frozenset[int | str] | None] = {}
    for part in parts:
        for change in part.changes:
            some, before = (part.marks or {}).get(change.id), marks.get(change.id, frozenset())
            marks[change.id] = None if some is None or before is None else some | before
    paths = parts[0].paths
    names = [part.description.removesuffix(in_paths(paths)) for part in parts]
    if all(part.turn and not part.selector.author and part.marks is None for part in parts):
        names = [f"turns {parts[0].turns[0].number}", *(str(part.turns[0].number) for part in parts[1:])]
    is_filtered = any(part.unfiltered for part in parts)
    return Selection(
        Selector(),
        f"{', '.join(names[:-1])} and {names[-1]}{in_paths(paths)}",
        sorted({change for part in parts for change in part.changes}),
        sorted({turn for part in parts for turn in part.turns}),
        paths,
        sorted({change for part in parts for change in part.ambiguous if change.id not in marks}),
        marks if any(part.marks is not None for part in parts) else None,
        (lambda: union(store, [p.unfiltered() if p.unfiltered else p for p in parts]))
        if is_filtered
        else None,
        parts=parts,
    )


def for_writing(store: Store, git: "Git", selection: Selection) -> Selection:
    """Narrows a bare author such as `s2` to its uncommitted work, also in a list.

    Hunks keep their numbers.
    """
    if selection.selector.author and not selection.selector.turns:
        return only_uncommitted(store, git, selection)
    parts = [for_writing(store, git, part) for part in selection.parts]
    if all(new is old for new, old in zip(parts, selection.parts, strict=True)):
        return selection
    return union(store, parts)._replace(unfiltered=lambda: selection)
