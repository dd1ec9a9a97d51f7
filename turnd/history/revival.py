"""Telling lines that come back from lines that someone happens to type again.

Only text is known, so this is a judgement. A line comes back only in the place that it left, and only
in company: most of what was removed there, or of what is now added, must match. A line that says nothing
(a brace, a blank) comes back only with lines that do, or when git or turnd itself puts it back.
"""

import string
from collections import Counter
from collections.abc import Mapping, Sequence

from turnd.history.lines import matching_pairs
from turnd.history.strands import Line
from turnd.model import GIT, TURNCTL, Change, session_of

_FILLER = (string.punctuation + string.whitespace).encode()
_STOCK_WORDS = frozenset(b"break continue do done else end esac fi finally pass return then try".split())


def says_something(text: bytes) -> bool:
    core = text.strip(_FILLER)
    return bool(core) and core not in _STOCK_WORDS


def returns_whole(change: Change, coming: Sequence[Line], changes: Mapping[int, Change]) -> bool:
    """Whether a change to exactly an earlier version brings back `coming`, that version's missing lines."""
    removers = [changes[remover] for remover in {line.events[-1] for line in coming}]
    if any(_writes_again(change, remover) for remover in removers):
        return False
    return (
        change.credit.author in (GIT, TURNCTL)
        or all(remover.credit.author == change.credit.author for remover in removers)
        or any(says_something(line.text) for line in coming)
    )


def returning_lines(
    change: Change, places: Sequence[tuple[Sequence[Line], Sequence[bytes]]], changes: Mapping[int, Change]
) -> list[dict[int, Line]]:
    """For each place (its dead lines, and the texts added there), the lines that return, by added index."""
    undone: set[int] = set()
    for dead, added in places:
        undone |= _removals_taken_back(change, dead, added, changes)
    found = []
    for dead, added in places:
        wanted = set(added)
        candidates = [line for line in dead if line.events[-1] in undone and line.latest_text in wanted]
        pairs = matching_pairs([line.latest_text for line in candidates], list(added))
        found.append({index: candidates[candidate] for candidate, index in pairs})
    return found


def _removals_taken_back(
    change: Change, dead: Sequence[Line], added: Sequence[bytes], changes: Mapping[int, Change]
) -> set[int]:
    wanted = set(added)
    matched = [line for line in dead if line.latest_text in wanted]
    if not matched:
        return set()
    telling = Counter(line.events[-1] for line in matched if says_something(line.text))
    removed = Counter(
        line.events[-1] for line in dead if line.events[-1] in telling and says_something(line.text)
    )
    written = sum(map(says_something, added))
    return {
        remover
        for remover in {line.events[-1] for line in matched}
        if not _writes_again(change, changes[remover])
        and (
            is_round_trip(changes[remover], change)
            or 2 * telling[remover] >= max(1, min(removed[remover], written))
        )
    }


def is_round_trip(first: Change, second: Change) -> bool:
    """Whether `second`, where it reverses `first`, is no new work: an undo, or a switch back."""
    one, two = first.credit, second.credit
    return two.author == TURNCTL or (one.author, one.turn) == (two.author, two.turn)


def _writes_again(change: Change, remover: Change) -> bool:
    """What the user undid and an agent then writes again is new work, to be reviewed again."""
    return remover.credit.author == TURNCTL and session_of(change.credit.author) is not None
