"""The part of a selection that was done in other worktrees and repositories, or that no history recorded.

A "place" is any such worktree or repository. "Home" is the workspace in which the command was run.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from turnd.api.backend import Backend
from turnd.api.shapes import Shape
from turnd.conversation import Conversation
from turnd.errors import StoreFault, TurndError
from turnd.model import Turn, is_subagent, session_of
from turnd.paths import is_under, path_from, paths_inside
from turnd.relatives import recorded_in
from turnd.store.reach import Counterpart, NotRecorded, Reach, home_of
from turnd.views.compound import resolve_any
from turnd.views.selection import PENDING, Selection, latest_turn, resolve

__all__ = [
    "Abroad",
    "NotRecorded",
    "conversation_of",
    "emptied",
    "latest_turn_anywhere",
    "not_recorded",
    "not_recorded_in",
    "parts_abroad",
    "places_of",
]

UNREADABLE = "its own history cannot be read; run `turnctl check` there"


class Abroad(NamedTuple):
    """Some turns' work in one other place."""

    backend: Backend
    folder: str  # That place's root, relative to ours.
    turns: Mapping[int, int]  # Our number for each of its turns.

    def spell(self, path: str) -> str:
        return path_from(self.folder, path)

    def inside(self, paths: Sequence[str]) -> list[str] | None:
        """Our `paths`, relative to that place. None if they select nothing there."""
        return (paths_inside(self.folder, paths) or None) if paths else []

    @property
    def _backend(self) -> Backend:
        return self.backend

    def selector(self, turns: Sequence[Turn]) -> str:
        """A SEL that names some of that place's turns from the home workspace, such as `side/3`."""
        from turnd.api.worktrees import Worktrees

        worktree = Worktrees(self.backend.origin or self.backend).of(self)
        numbers = [turn.number for turn in turns]
        is_run = len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1
        which = f"{numbers[0]}..{numbers[-1]}" if is_run else ",".join(map(str, numbers))
        return f"{worktree.label if worktree else self.folder}/{which}"

    def translated(self, home: Backend, shape: Shape) -> Shape:
        """Rewrites the JSON of a file in that place to use our paths, authors and turn numbers.

        Change ids are left as they are.
        """

        def ours(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [self.translated(home, one) if isinstance(one, dict) else one for one in value]
            if name in ("path", "old_path"):
                return self.spell(value)
            if name == "author" and session_of(value):
                return self.author_at_home(home, value) or f"{self.backend.workspace.root.name}/{value}"
            return self.turns.get(value) if name == "turn" else value

        place = {"worktree": self.backend.workspace.root.name} if "path" in shape else {}
        return {name: ours(name, value) for name, value in shape.items()} | place

    def author_at_home(self, home: Backend, author: str | None) -> str | None:
        """Our name for an author of that place, if the author is one of our sessions."""
        session = self.backend.store.sessions.find(session_of(author) or 0)
        origin = session and home_of(session)
        if not (session and origin and origin[0] == home.store_folder.name):
            return None
        keys = {
            one.key for one in self.backend.store.sessions.subagents(session.number) if one.author == author
        }
        ours = (one.author for one in home.store.sessions.subagents(origin[1]) if one.key in keys)
        return next(ours, f"s{origin[1]}")


def places_of(backend: Backend, turns: Sequence[int]) -> list[Abroad]:
    """Where else these turns worked, as far as those histories still exist."""
    numbers: dict[str, dict[int, int]] = {}
    for turn, (name, there) in Reach(backend.store).counterparts_of(turns):
        numbers.setdefault(name, {})[there] = turn
    places = ((recorded_in(backend.locations.stores / name, backend.locations), name) for name in numbers)
    return [
        Abroad(backend.other(place), os.path.relpath(place.root, backend.workspace.root), numbers[name])
        for place, name in places
        if place
    ]


def conversation_of(backend: Backend, number: int) -> Conversation:
    """A turn's conversation. If its agent was started in another workspace, that history has it."""
    store = backend.store
    turn = store.turns.find(number)
    session = turn and store.sessions.find(turn.session or 0)
    origin = session and home_of(session)
    if place := origin and recorded_in(backend.locations.stores / origin[0], backend.locations):
        home = backend.other(place)
        with suppress(StoreFault), home.snapshot():
            behind = Reach(home.store).turn_behind(Counterpart(backend.store_folder.name, number))
            return home.store.conversations.of_turn(behind or 0)
    return store.conversations.of_turn(number)


def turns_in(backend: Backend, selection: Selection) -> list[int]:
    """The turns that a selection covers, also those that changed nothing here."""
    selector, store = selection.selector, backend.store
    if selection.parts:
        return sorted({turn for part in selection.parts for turn in turns_in(backend, part)})
    if selector.word == PENDING:
        return sorted({turn.number for turn in selection.turns} | Reach(store).reaching_out())
    if not selector.turns and (session := session_of(selector.author)):
        return [turn.number for turn in store.turns.select("session = ?", [session])]
    return [turn.number for turn in selection.turns] if selector.turns else []


def parts_abroad(backend: Backend, selection: Selection) -> Iterator[tuple[Abroad, Selection]]:
    """The selection's part in each other place. A part is empty if the selection's paths exclude it."""
    for place in places_of(backend, turns_in(backend, selection)):
        try:
            with place.backend.snapshot():
                part = _part_in(place, backend, selection)
        except StoreFault:
            continue  # `not_recorded` names it.
        if part:
            yield place, part


def latest_turn_anywhere(backend: Backend, paths: Sequence[str]) -> int:
    """The turn that `@` names. As a last resort, that is a turn which changed only unrecorded files."""
    store, failure = backend.store, None
    try:
        latest = latest_turn(store, paths)
    except TurndError as error:
        latest, failure = 0, error
    for turn in sorted(Reach(store).reaching_out(), reverse=True):
        if turn > latest and any(
            part.changes for _, part in parts_abroad(backend, resolve(store, str(turn), paths))
        ):
            return turn
    if failure and not (latest := 0 if paths else Reach(store).latest_with_unrecorded()):
        raise failure
    return latest


def not_recorded(backend: Backend, selection: Selection) -> list[NotRecorded]:
    """What changed in a selection's turns, and is in no history."""
    is_pending = selection.selector.word == PENDING
    turns = [turn.number for turn in selection.turns] if is_pending else turns_in(backend, selection)
    found = not_recorded_in(backend, turns)
    paths = selection.paths
    return [one for one in found if is_under(one.path, paths)]


def not_recorded_in(backend: Backend, turns: Sequence[int]) -> list[NotRecorded]:
    reach = Reach(backend.store)
    found = {path: reason for turn in turns for path, reason in reach.not_recorded(turn)}
    for place in places_of(backend, turns):
        try:
            with place.backend.snapshot():
                theirs = Reach(place.backend.store)
                found |= {place.spell(p): why for turn in place.turns for p, why in theirs.not_recorded(turn)}
        except StoreFault:
            found[place.folder] = UNREADABLE
    return [NotRecorded(*entry) for entry in sorted(found.items())]


def _part_in(place: Abroad, home: Backend, selection: Selection) -> Selection | None:
    there, paths = place.backend, place.inside(selection.paths)
    words = [word for part in selection.parts or [selection] for word in _words_for(place, home, part)]
    if not words:
        return None
    part = resolve_any(there.store, ",".join(words), paths or (), lambda: there.git, {})
    part = _only(part, place.turns) if selection.selector.word == PENDING else part
    return (emptied(part) if paths is None else part)._replace(description=selection.description)


def emptied(selection: Selection) -> Selection:
    return selection._replace(
        changes=[], marks=selection.marks and {}, parts=(), unfiltered=lambda: selection
    )


def _words_for(place: Abroad, home: Backend, selection: Selection) -> list[str]:
    """The same SEL, in that place's numbers."""
    store, selector = place.backend.store, selection.selector
    ours = set(turns_in(home, selection))
    turns = [store.turns.find(there) for there in sorted(place.turns) if place.turns[there] in ours]
    words = []
    for turn in filter(None, turns):
        authors = [f"s{turn.session}"]
        if is_subagent(selector.author):
            subagents = (one.author for one in store.sessions.subagents(turn.session or 0))
            authors = [one for one in subagents if place.author_at_home(home, one) == selector.author]
        if selector.word == PENDING:
            words += [PENDING] * place.backend.is_present
        elif selector.author:
            words += [f"{author}:{turn.number}" if selector.turns else author for author in authors]
        else:
            words.append(str(turn.number))
    return list(dict.fromkeys(words))


def _only(selection: Selection, turns: Collection[int]) -> Selection:
    """Narrows another place's pending work to what our own turns did there."""
    changes, wider = [one for one in selection.changes if one.credit.turn in turns], selection.unfiltered
    marks = selection.marks or {}
    return selection._replace(
        changes=changes,
        turns=[turn for turn in selection.turns if turn.number in turns],
        marks={change.id: marks[change.id] for change in changes if change.id in marks},
        unfiltered=(lambda: _only(wider(), turns)) if wider else None,
    )
