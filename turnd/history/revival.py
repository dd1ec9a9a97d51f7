"""Telling lines that come back from lines that someone happens to type again.

Only text is known, so this is a judgement. A line comes back only in the place that it left. A brace, a
blank or a line that the file has elsewhere proves nothing by itself: it comes back only with most of what
was removed with it, or when turnd or the one who removed it puts it back.
"""

import string
from collections.abc import Collection, Mapping, Sequence

from turnd.history.strands import Line
from turnd.model import GIT, TURNCTL, Change, session_of
from turnd.store.operations import Action
from turnd.textdiff.lines import matching_pairs

_FILLER = (string.punctuation + string.whitespace).encode()
_STOCK_WORDS = frozenset(b"break continue do done else end esac fi finally pass return then try".split())


def is_distinctive(text: bytes) -> bool:
    core = text.strip(_FILLER)
    return bool(core) and core not in _STOCK_WORDS


def returns_whole(
    change: Change, coming: Sequence[Line], changes: Mapping[int, Change], following: Change | None
) -> bool:
    """Whether a change to exactly an earlier version brings back `coming`, that version's missing lines."""
    removers = [changes[remover] for remover in {line.events[-1] for line in coming}]
    if any(_writes_again(change, remover) for remover in removers):
        return False
    return (
        change.credit.author in (GIT, TURNCTL)
        or is_visit(change, following)
        or all(remover.credit.author == change.credit.author for remover in removers)
        or any(is_distinctive(line.text) for line in coming)
    )


def returning_lines(
    change: Change,
    places: Sequence[tuple[Sequence[Line], Sequence[bytes]]],
    changes: Mapping[int, Change],
    copies: Mapping[bytes, int],
    removers: Collection[int] | None = None,
) -> list[dict[int, Line]]:
    """For each place (its dead lines, and the texts added there), the lines that return, by added index.

    `copies` counts the lines of each text that the file has ever held. `removers` are the changes whose
    removals it takes back, where that is known.
    """
    undone = {
        remover
        for dead, added in places
        for remover, texts in _removals(dead, added).items()
        if not _writes_again(change, changes[remover])
        and (is_round_trip(changes[remover], change) or _is_put_back(texts, added, copies))
    }

    def may_return(line: Line) -> bool:
        remover, text = line.events[-1], line.latest_text
        distinctive = copies.get(text, 0) < 2 and is_distinctive(text)
        return remover in undone or (distinctive and not _writes_again(change, changes[remover]))

    if removers is not None and changes.keys() >= set(removers):
        undone = set(removers)
    found = []
    for dead, added in places:
        wanted = set(added)
        candidates = [line for line in dead if line.latest_text in wanted and may_return(line)]
        pairs = matching_pairs([line.latest_text for line in candidates], list(added))
        found.append({index: candidates[candidate] for candidate, index in pairs})
    return found


def _removals(dead: Sequence[Line], added: Sequence[bytes]) -> dict[int, list[bytes]]:
    """What each change removed, for those that removed any of `added`."""
    wanted = set(added)
    removals: dict[int, list[bytes]] = {line.events[-1]: [] for line in dead if line.latest_text in wanted}
    for line in dead:
        if line.events[-1] in removals:
            removals[line.events[-1]].append(line.latest_text)
    return removals


def _is_put_back(removed: Sequence[bytes], added: Sequence[bytes], copies: Mapping[bytes, int]) -> bool:
    old, new = ({text for text in side if is_distinctive(text)} for side in (removed, added))
    if old and old == new:
        return True
    old, new = ({text for text in side if copies.get(text, 0) < 2} for side in (old, new))
    return 2 * len(old & new) >= max(1, min(len(old), len(new)))


def is_round_trip(first: Change, second: Change) -> bool:
    """Whether `second`, where it reverses `first`, is no new work: an undo, or a switch back."""
    one, two = first.credit, second.credit
    return two.author == TURNCTL or (one.author, one.turn) == (two.author, two.turn)


def is_visit(change: Change, following: Change | None) -> bool:
    """Whether the file's next change takes this one straight back, as a pop does a stash."""
    return following is not None and following.after == change.before and is_round_trip(change, following)


def is_redo(first: Change, second: Change) -> bool:
    """Whether `second`, where it reverses `first`, takes back what turnd itself did."""
    if not first.credit.author == second.credit.author == TURNCTL:
        return False
    action = second.credit.tool
    return action == Action.REDO or (action == Action.RESTORE and second.after == first.before)


def _writes_again(change: Change, remover: Change) -> bool:
    """What the user undid and an agent then writes again is new work, to be reviewed again."""
    return remover.credit.author == TURNCTL and session_of(change.credit.author) is not None
