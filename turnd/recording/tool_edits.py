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
from turnd.model import Credit, Evidence
from turnd.textdiff.layout import is_reformatting
from turnd.textdiff.lines import diff_texts, is_text, split_lines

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


class EditStep(NamedTuple):
    content: bytes | None  # None: absent.
    call: EditCall | None  # None: not known to be any call's.
    sure: bool = True  # If False, the step may be the call's formatter, or a save by the user.

    @property
    def credit(self) -> Credit | None:
        if self.call is None:
            return None
        return self.call.credit if self.sure else self.call.credit._replace(evidence=Evidence.TIMING)


class _DoesNotApply(Exception):
    pass


def explain(
    path: str,
    before: bytes | None,
    after: bytes | None,
    calls: Sequence[EditCall],
    seen_before: Callable[[bytes], bool],
) -> list[EditStep]:
    """The steps from `before` to `after`. `calls` name the path, and have not yet been seen writing it."""
    done = next((call for call in calls if call.succeeded), None)
    if order := _exact_order(path, before, after, calls):
        if done and all(step.call is not done for step in order):
            # The finished call did write, but a call that worked from a stale copy has already erased that.
            order = [*replay_edits(path, before, [done]), EditStep(after, order[-1].call)]
        return order
    if done is None:
        return _under_way(path, before, after, calls)
    found = _found_by(done, path, after)
    if found is not None and not _same(found, before) and not seen_before(found):
        others = [call for call in calls if call is not done]
        earlier = _exact_order(path, before, found, others) or [EditStep(found, None)]
        return [*earlier, EditStep(after, done)]
    own = replay_edits(path, before, [done])
    if len(calls) > 1 and own:
        return [*own, EditStep(after, None)]
    if found is not None:  # The call worked from a stale copy of the file.
        return [EditStep(after, done)]
    share = _share_of(done, path, before, after)
    if share == after:
        return [EditStep(after, done)]
    return [*([] if share == before else [EditStep(share, done)]), EditStep(after, done, sure=False)]


def _under_way(
    path: str, before: bytes | None, after: bytes | None, calls: Sequence[EditCall]
) -> list[EditStep]:
    """A call that has not ended counts as having written only if each of its edits is on disk exactly."""
    own = replay_edits(path, before, calls) if len(calls) == 1 else []
    if own and before and after and own[0].content:
        edits = set(diff_texts(before, own[0].content))
        if edits and edits <= set(diff_texts(before, after)):
            return [*own, EditStep(after, calls[0], sure=False)]
    return [EditStep(after, None)]


def _share_of(call: EditCall, path: str, before: bytes | None, after: bytes | None) -> bytes | None:
    """The content after as much of the change as the call accounts for."""
    edits = call.edits[path]
    if before is None and not any(edit.replacements or edit.content is not None for edit in edits):
        return after  # As the target of a move.
    if after is None or not (is_text(after) and is_text(before or b"")):
        return before
    replacements = [replacement for edit in edits for replacement in edit.replacements]
    own = next((step.content for step in replay_edits(path, before, [call])), None)
    if own and (not before or (not replacements and is_reformatting(path, own, after))):
        return own
    # If replaying gets further from what is on disk, it matched in a different place than the tool did.
    if own and before and _distance(own, after) < _distance(before, after):
        return own
    return _loosely_replaced(before, after, replacements) if before else before


def _loosely_replaced(before: bytes, after: bytes, replacements: Sequence[Replacement]) -> bytes:
    """`before` with those edits that swap only words from the tool's replacements, as a fuzzy match does."""
    old = {word for replacement in replacements for word in _WORD.findall(_encode(replacement.old))}
    new = {word for replacement in replacements for word in _WORD.findall(_encode(replacement.new))}
    lines = split_lines(before)
    for at, count, added in reversed(diff_texts(before, after)):
        gone, come = (Counter(_WORD.findall(b"".join(side))) for side in (lines[at : at + count], added))
        if gone != come and (gone - come).keys() <= old and (come - gone).keys() <= new:
            lines[at : at + count] = added
    return b"".join(lines)


def _distance(one: bytes, other: bytes) -> int:
    return sum(edit.removed + len(edit.added) for edit in diff_texts(one, other))


def _exact_order(
    path: str, before: bytes | None, after: bytes | None, calls: Sequence[EditCall]
) -> list[EditStep]:
    calls = sorted(calls, key=lambda call: not call.succeeded)[:_MOST_AT_ONCE]
    # Try the fewest calls first: a whole-file write would also explain the disk if it followed calls that
    # have not run yet.
    for length in range(1, len(calls) + 1):
        for order in permutations(calls, length):
            steps = replay_edits(path, before, order)
            if steps and _same(steps[-1].content, after):
                return [*steps[:-1], EditStep(after, order[-1])]
    return []


def replay_edits(path: str, content: bytes | None, calls: Iterable[EditCall]) -> list[EditStep]:
    steps = []
    try:
        for call in calls:
            for edit in call.edits[path]:
                content = _apply(edit, content)
            steps.append(EditStep(content, call))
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
        steps = replay_edits(path, original, [call])
        return original if steps and steps[0].content == after and "\ufffd" not in edits[0].original else None
    backwards = [Replacement(r.new, r.old) for edit in edits[::-1] for r in edit.replacements[::-1]]
    if not (call.asked and after and backwards and all(after.count(_encode(r.old)) == 1 for r in backwards)):
        return None
    try:
        return _replace(after, backwards)
    except _DoesNotApply:
        return None


def _same(one: bytes | None, other: bytes | None) -> bool:
    """Whether two contents are equal, ignoring what tools change unasked: line endings, a BOM and the last
    newline."""
    if one is None or other is None or one == other:
        return one == other
    return _plain(one) == _plain(other)


def _plain(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").removeprefix(b"\xef\xbb\xbf").removesuffix(b"\n")


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
