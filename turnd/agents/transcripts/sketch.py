"""A file as far as a transcript shows it.

Of a large file a transcript has only the lines around each edit. The rest are held as `UNSEEN` lines, so that
when a later record shows them, that is not mistaken for a change to the file.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from turnd.agents.events import Replacement
from turnd.agents.transcripts.steps import Edited, PatchHunk
from turnd.textdiff.lines import is_distinctive, matching_pairs, split_lines

UNSEEN = "⋯ (not in the transcript)\n".encode()
_UNSEEN_KEY = UNSEEN.removesuffix(b"\n")
_SLACK = 20  # How many lines another's change may have added inside a hunk.


class Stages(NamedTuple):
    """The texts that lead from what was known of a file to an edit's result. None is its absence."""

    learnt: bytes | None  # With the lines that are only now seen.
    found: bytes | None  # With what others have changed.
    written: bytes


def stages(known: bytes | None, edit: Edited) -> Stages | None:
    """`known` is None for a file that has not been met. Returns None if the edit's effect is not shown."""
    original = None if edit.original is None else _encoded(edit.original)
    first = edit.replacements[0] if edit.replacements else None
    if edit.created or (first and not first.old and not original):
        return Stages(known, None, _encoded(first.new if first else edit.content or ""))
    if edit.content is not None:
        written = _encoded(edit.content)
        if original is None:
            original = _unpatched(written, edit.hunks, known) if edit.hunks else known
        return _from_whole(known, original, written)
    if original is not None and (replaced := _replaced(original, edit.replacements)) is not None:
        return _from_whole(known, original, replaced)
    if edit.hunks:
        return _from_hunks(known if original is None else original, edit)
    if known is not None and (replaced := _replaced(known, edit.replacements)) is not None:
        return Stages(known, known, replaced)
    if not edit.replacements:
        return None
    # Nothing says where in the file it was.
    old = b"".join(_ended(replacement.old) + UNSEEN for replacement in edit.replacements)
    new = b"".join(_ended(replacement.new) + UNSEEN for replacement in edit.replacements)
    above = known.removesuffix(b"\n") + b"\n" + UNSEEN if known else UNSEEN
    return Stages(above + old, above + old, above + new)


def _encoded(text: str) -> bytes:
    # Claude Code reads CRLF as LF, and silently writes CRLF back.
    return text.replace("\r\n", "\n").encode(errors="replace")


def _ended(text: str) -> bytes:
    return _encoded(text).removesuffix(b"\n") + b"\n" if text else b""


def _as_in_patch(line: bytes) -> bytes:
    body = line.lstrip(b"\t")
    return b"  " * (len(line) - len(body)) + body.rstrip(b"\r\n")


def _replaced(text: bytes, replacements: Sequence[Replacement]) -> bytes | None:
    for replacement in replacements:
        old, new = _encoded(replacement.old), _encoded(replacement.new)
        if not old or old not in text:
            return None
        if not new and not old.endswith(b"\n") and old + b"\n" in text:
            old += b"\n"  # Claude Code deletes the line end too.
        text = text.replace(old, new, -1 if replacement.everywhere else 1)
    return text if replacements else None


class _Spelling:
    """Gives a patch's lines their tabs back, where they are known from elsewhere."""

    def __init__(self, *texts: bytes) -> None:
        tabbed = (line for text in texts if b"\t" in text for line in split_lines(text) if line[:1] == b"\t")
        self._real = {_as_in_patch(line): line.removesuffix(b"\n") for line in tabbed}

    def __call__(self, lines: Sequence[str]) -> list[bytes]:
        return [self._real.get(line, line) + b"\n" for line in (_encoded(t).rstrip(b"\r") for t in lines)]


def _unpatched(written: bytes, hunks: Sequence[PatchHunk], known: bytes | None) -> bytes:
    lines, spelled = split_lines(written), _Spelling(known or b"", written)
    for hunk in reversed(hunks):
        lines[hunk.new_start : hunk.new_start + len(hunk.new)] = spelled(hunk.old)
    return b"".join(lines)


def _from_whole(known: bytes | None, original: bytes | None, written: bytes) -> Stages:
    if known is None or original is None or known == original:
        return Stages(original, original, written)
    return Stages(b"".join(_learnt(split_lines(known), split_lines(original))), original, written)


def _learnt(known: Sequence[bytes], seen: Sequence[bytes]) -> list[bytes]:
    """`known`, with those of `seen` that may have been among its unseen lines."""
    pairs = matching_pairs(list(map(_as_in_patch, known)), list(map(_as_in_patch, seen)))
    # Stretches that were seen apart may have been put in the wrong order, or twice.
    partial = UNSEEN in known
    misplaced = set(map(_as_in_patch, seen)) if partial else set()
    lines: list[bytes] = []
    i = j = 0
    for old, new in [*pairs, (len(known), len(seen))]:
        gap = known[i:old]
        lines += [
            *(line for line in gap if line != UNSEEN and _as_in_patch(line) not in misplaced),
            *(seen[j:new] if partial else ()),
        ]
        lines += seen[new : new + 1]
        i, j = old + 1, new + 1
    return [*(line if line.endswith(b"\n") else line + b"\n" for line in lines[:-1]), *lines[-1:]]


def _from_hunks(known: bytes | None, edit: Edited) -> Stages:
    lines = split_lines(known.removesuffix(b"\n") + b"\n") if known else [UNSEEN]
    if lines[-1] == UNSEEN:
        lines += [UNSEEN] * (max(hunk.old_start + len(hunk.old) for hunk in edit.hunks) + 1 - len(lines))
    spelled = _Spelling(known or b"", *(_encoded(text) for r in edit.replacements for text in r[:2]))
    keys = list(map(_as_in_patch, lines))
    learnt: list[bytes] = []
    found: list[bytes] = []
    written: list[bytes] = []
    done = 0
    for hunk in edit.hunks:
        old = spelled(hunk.old)
        span, known_there = _locate(lines, keys, done, hunk.old_start, old)
        above, below = lines[done : span.start], []
        # Others may have shifted the file, so lines are neighbours only if they were seen together.
        if old and span.start and not _joins(keys, span, span.start, old[0], -1):
            above.append(UNSEEN)
        if old and not _joins(keys, span, span.stop - 1, old[-1], 1):
            below.append(UNSEEN)
        learnt += above + known_there + below
        found += above + old + below
        written += above + spelled(hunk.new) + below
        done = span.stop
    return Stages(*(b"".join(side + lines[done:]) for side in (learnt, found, written)))


def _joins(keys: list[bytes], span: range, edge: int, line: bytes, outward: int) -> bool:
    """Whether a hunk's outermost line may lie as it does: it was known there, or nothing is beyond it."""
    beyond = keys[edge + outward] if 0 <= edge + outward < len(keys) else None
    return beyond == _UNSEEN_KEY or (edge in span and keys[edge] == _as_in_patch(line))


def _locate(
    lines: list[bytes], keys: list[bytes], floor: int, expected: int, old: list[bytes]
) -> tuple[range, list[bytes]]:
    """Where a hunk's `old` lines lie, from `floor` on, and what that stretch is once they have been seen."""
    wanted = list(map(_as_in_patch, old))
    start = _likeliest_start(keys, floor, expected, wanted)
    there = range(start, min(start + len(old), len(lines)))
    if all(lines[index] == UNSEEN or keys[index] == wanted[index - start] for index in there):
        return there, old
    low = max(floor, start - _SLACK)
    pairs = [
        (low + index, offset)
        for index, offset in matching_pairs(keys[low : start + len(old) + _SLACK], wanted)
        if is_distinctive(wanted[offset])
    ]
    spanned = set(keys[pairs[0][0] : pairs[-1][0]] if pairs else ()).difference(wanted)
    if len(pairs) < 2 or (_UNSEEN_KEY in spanned and len(spanned) > 1):
        # The file has shifted by an unknown amount, so nothing that was known is contradicted.
        place = next((i for i in range(min(start, len(lines)), len(lines)) if lines[i] == UNSEEN), len(lines))
        return range(place, place), old
    (first, head), (last, tail) = pairs[0], pairs[-1]
    while head and first > floor and (lines[first - 1] == UNSEEN or keys[first - 1] == wanted[head - 1]):
        first, head = first - 1, head - 1
    while (
        tail + 1 < len(old)
        and last + 2 < len(lines)
        and (lines[last + 1] == UNSEEN or keys[last + 1] == wanted[tail + 1])
    ):
        last, tail = last + 1, tail + 1
    inside = _learnt(lines[first : last + 1], old[head : tail + 1])
    return range(first, last + 1), [*old[:head], *inside, *old[tail + 1 :]]


def _likeliest_start(keys: list[bytes], floor: int, expected: int, wanted: list[bytes]) -> int:
    """Where the transcript says, unless known lines show that others have shifted it."""
    offsets = {key: offset for offset, key in enumerate(wanted) if is_distinctive(key)}
    votes = Counter(index - offsets[key] for index, key in enumerate(keys) if key in offsets)
    shifts = [
        (count, -abs(start - expected), start)
        for start, count in votes.items()
        if count > 1 or abs(start - expected) <= _SLACK
    ]
    start = max(shifts)[2] if shifts else expected
    return min(max(floor, start), len(keys))
