"""Telling edit tools' work apart in one file, by replaying what each said that it would do.

The disk may show several calls' edits at once, or a user's save among them. Nothing here does I/O, and the
last step always ends at the bytes that are on disk.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from turnd.agents.events import FileEdit, Replacement
from turnd.model import Credit

_MOST_AT_ONCE = 5
_WORD = re.compile(rb"\w+|[^\s\w\"'`,;()\\]")


@dataclass(eq=False)
class EditCall:
    """A call of an edit tool that has begun."""

    credit: Credit
    edits: dict[str, list[FileEdit]]  # By path in the workspace.
    started: float
    asked: bool = False
    succeeded: bool = False  # Its last hook has come, so its writes are on disk.
    written: set[str] = field(default_factory=set)


class Step(NamedTuple):
    content: bytes | None  # None: absent.
    call: EditCall | None  # None: not known to be any call's.


class _DoesNotApply(Exception):
    pass


def explain(
    path: str,
    before: bytes | None,
    after: bytes | None,
    calls: Sequence[EditCall],
    seen_before: Callable[[bytes], bool],
) -> list[Step]:
    """The steps from `before` to `after`. `calls` name the path, and have not yet been seen writing it."""
    done = next((call for call in calls if call.succeeded), None)
    if order := _exact_order(path, before, after, calls):
        if done and all(step.call is not done for step in order):
            # It wrote, and a call that worked from a stale copy has erased that already.
            order = [*_replay(path, before, [done]), Step(after, order[-1].call)]
        return order
    if done is None:
        return [Step(after, None)]
    found = _found_by(done, path, after)
    if found is not None and not _same(found, before) and not seen_before(found):
        others = [call for call in calls if call is not done]
        earlier = _exact_order(path, before, found, others) or [Step(found, None)]
        return [*earlier, Step(after, done)]
    own = _replay(path, before, [done])
    if len(calls) > 1 and own:
        return [*own, Step(after, None)]
    return [Step(after, done)]


def is_reformatting(before: bytes, after: bytes) -> bool:
    """Whether the two differ only in layout, quotes, separators and order."""
    return Counter(_WORD.findall(before)) == Counter(_WORD.findall(after))


def _exact_order(
    path: str, before: bytes | None, after: bytes | None, calls: Sequence[EditCall]
) -> list[Step]:
    calls = sorted(calls, key=lambda call: not call.succeeded)[:_MOST_AT_ONCE]
    # Fewest first: a whole-file write would explain the disk after any calls that have yet to run.
    for length in range(1, len(calls) + 1):
        for order in permutations(calls, length):
            steps = _replay(path, before, order)
            if steps and _same(steps[-1].content, after):
                return [*steps[:-1], Step(after, order[-1])]
    return []


def _replay(path: str, content: bytes | None, calls: Iterable[EditCall]) -> list[Step]:
    steps = []
    try:
        for call in calls:
            for edit in call.edits[path]:
                content = _apply(edit, content)
            steps.append(Step(content, call))
    except _DoesNotApply:
        return []
    return steps


def _apply(edit: FileEdit, content: bytes | None) -> bytes | None:
    if edit.deletes:
        return None
    if edit.content is not None:
        return _encode(edit.content)
    if not edit.replacements:
        raise _DoesNotApply
    return _replace(content or b"", edit.replacements)


def _replace(content: bytes, replacements: Iterable[Replacement]) -> bytes:
    for replacement in replacements:
        old, new = _encode(replacement.old), _encode(replacement.new)
        if b"\r\n" in content and b"\r" not in old + new and (old not in content or b"\n" not in old):
            old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
        if old not in content:
            raise _DoesNotApply
        content = content.replace(old, new, -1 if replacement.everywhere else 1) if old else content + new
    return content


def _found_by(call: EditCall, path: str, after: bytes | None) -> bytes | None:
    """What the file held just before the call wrote, where that can be told."""
    edits = call.edits[path]
    if edits[0].original is not None:
        original = _encode(edits[0].original)
        # A text that does not lead to the disk's bytes was decoded with loss, or is out of date.
        steps = _replay(path, original, [call])
        return original if steps and steps[0].content == after and "\ufffd" not in edits[0].original else None
    backwards = [Replacement(r.new, r.old) for edit in edits[::-1] for r in edit.replacements[::-1]]
    if not (call.asked and after and backwards and all(after.count(_encode(r.old)) == 1 for r in backwards)):
        return None
    try:
        return _replace(after, backwards)
    except _DoesNotApply:
        return None


def _same(one: bytes | None, other: bytes | None) -> bool:
    """Equal but for what tools adjust unasked: line ends, a BOM and the last newline."""
    if one is None or other is None or one == other:
        return one == other
    return _plain(one) == _plain(other)


def _plain(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n")


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
