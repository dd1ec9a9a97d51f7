"""Texts as lines of bytes, and the edits between two of them. No encoding is assumed.

The edits are the fewest possible wherever that is affordable. A larger problem is first cut at lines, or
runs of lines, that occur once on each side, and what is still large is worked through in windows. When the
windows are used up, the rest counts as replaced: the edits are then right, but not few.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import compress
from typing import TypeVar

from turnd.model import LineEdit
from turnd.textdiff.indent_heuristic import slide

_WINDOW = 4000  # Lines a side. Matching takes a bit for each pair of lines: 2 MB.
_MAX_WINDOWS = 64
_MAX_ANCHORED = 500_000  # Lines a side, above which looking for anchors takes too much memory.
_RUN = 8  # Lines that make an anchor together, where single ones are not unique.
_MARGIN = 128  # Unchanged lines kept around the changes, for them to slide into.

_FILLER = b"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ \t\n\r\v\f"  # Punctuation and white space.
_STOCK_WORDS = frozenset(b"break continue do done else end esac fi finally pass return then try".split())

_Item = TypeVar("_Item", bound=Hashable)
_Block = tuple[int, int, int]  # Where a run of equal items starts on each side, and its length.


def is_text(content: bytes) -> bool:
    """Git's rule: a NUL byte near the start means binary."""
    return b"\0" not in content[:8000]


def is_distinctive(line: bytes) -> bool:
    """Whether a line is more than a blank, a brace or a bare keyword, which anyone might type anywhere."""
    core = line.strip(_FILLER)
    return bool(core) and core not in _STOCK_WORDS


def split_lines(content: bytes) -> list[bytes]:
    """Lines with their ends, so that joining them gives `content` back. Only LF ends a line."""
    if b"\r" not in content or content.count(b"\r") == content.count(b"\r\n"):
        return content.splitlines(keepends=True)
    lines = [line + b"\n" for line in content.split(b"\n")]
    last = lines.pop()
    return [*lines, last[:-1]] if len(last) > 1 else lines


def diff_texts(old: bytes, new: bytes) -> list[LineEdit]:
    """As `diff_lines`, without splitting what a long file has in common at its ends."""
    if old == new:
        return []
    head = tail = 0
    if min(len(old), len(new)) > 16_000:
        head = _common_start(old, new)
        tail = _common_end(old, new, min(len(old), len(new)) - head)
        for _ in range(_MARGIN):
            head = old.rfind(b"\n", 0, max(0, head - 1)) + 1
            tail = len(old) - (old.find(b"\n", len(old) - tail) + 1 or len(old))
    edits = diff_lines(split_lines(old[head : len(old) - tail]), split_lines(new[head : len(new) - tail]))
    skipped = old.count(b"\n", 0, head)
    return [LineEdit(start + skipped, removed, added) for start, removed, added in edits] if head else edits


def diff_lines(old: list[bytes], new: list[bytes]) -> list[LineEdit]:
    """Edits in order, no two of them touching, placed where git would place them."""
    if not old or not new:
        return [LineEdit(0, len(old), tuple(new))] if old or new else []
    gone, come = _changed(old, new)
    slide(old, gone, come)
    slide(new, come, gone)
    edits: list[LineEdit] = []
    i = j = 0
    next_gone = next_come = -1
    while True:
        if next_gone < i:
            next_gone = gone.find(1, i) % len(gone)  # The end, if there is none.
        if next_come < j:
            next_come = come.find(1, j) % len(come)
        kept = min(next_gone - i, next_come - j)
        start, first = i + kept, j + kept
        i, j = gone.find(0, start), come.find(0, first)
        if (i, j) == (start, first):
            return edits
        edits.append(LineEdit(start, i - start, tuple(new[first:j])))


def matching_pairs(old: Sequence[_Item], new: Sequence[_Item]) -> list[tuple[int, int]]:
    """The indexes of the items that the two have in common, in order."""
    gone, come = _changed(old, new)
    return list(zip(_unmarked(gone), _unmarked(come), strict=True))[:-1]


def unique_anchors(old: Sequence[_Item], new: Sequence[_Item]) -> list[tuple[int, int]]:
    """The longest series, in order on both sides, of items that occur once on each."""
    once = {item for item, count in Counter(old).items() if count == 1}
    once.intersection_update([item for item, count in Counter(new).items() if count == 1])
    places = {item: index for index, item in enumerate(new) if item in once}
    pairs = [(index, places[item]) for index, item in enumerate(old) if item in once]
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        length = len(ends) if not ends or place > ends[-1] else bisect_left(ends, place)
        ends[length : length + 1] = (place,)
        lengths.append(length)
    series, wanted = [], len(ends) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            series.append(pair)
            wanted -= 1
    return series[::-1]


def _unmarked(marks: bytearray) -> list[int]:
    return [index for index, mark in enumerate(marks) if not mark]


def _changed(old: Sequence[_Item], new: Sequence[_Item]) -> tuple[bytearray, bytearray]:
    """For each side, a 1 for every item that has no match, and an extra 0 at the end."""
    head = _common_start(old, new)
    tail = _common_end(old, new, min(len(old), len(new)) - head)
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    gone, come = bytearray(b"\1" * len(left)), bytearray(b"\1" * len(right))
    if shared := set(left).intersection(right):
        # Items that one side lacks cannot match, and without them most problems are trivial.
        keep_left, keep_right = (bytes(map(shared.__contains__, side)) for side in (left, right))
        left, right = list(compress(left, keep_left)), list(compress(right, keep_right))
        gone, come = bytearray(b"\1" * len(left)), bytearray(b"\1" * len(right))
        for i, j, size in _blocks(left, right):
            gone[i : i + size] = come[j : j + size] = bytes(size)
        gone, come = _widened(gone, keep_left), _widened(come, keep_right)
    return bytearray(head) + gone + bytes(tail + 1), bytearray(head) + come + bytes(tail + 1)


def _widened(marks: bytearray, kept: bytes) -> bytearray:
    """Puts a 1 back wherever `kept` has a 0."""
    runs, done = [], 0
    for size in map(len, kept.split(b"\0")):
        runs.append(marks[done : done + size])
        done += size
    return bytearray(b"\1").join(runs)


def _blocks(old: Sequence[_Item], new: Sequence[_Item]) -> Iterator[_Block]:
    if old == new:
        yield 0, 0, len(old)
        return
    windows = iter(range(_MAX_WINDOWS))
    i = j = 0
    for stop_old, stop_new in [*_cuts(old, new), (len(old), len(new))]:
        # Do not cut at every place: each piece has an overhead.
        if stop_old - i > _WINDOW // 8 or stop_old == len(old):
            yield from (
                (i + a, j + b, size) for a, b, size in _windowed(old[i:stop_old], new[j:stop_new], windows)
            )
            i, j = stop_old, stop_new


def _cuts(old: Sequence[_Item], new: Sequence[_Item]) -> list[tuple[int, int]]:
    """Places at which a large problem can safely be cut."""
    if len(old) * len(new) <= _WINDOW**2 or max(len(old), len(new)) > _MAX_ANCHORED:
        return []
    # A few unique lines that have moved far would drag everything between them along.
    enough = min(len(old), len(new)) // 50
    anchors = unique_anchors(old, new)
    if len(anchors) <= enough:
        left, right = (
            list(map(hash, zip(*(side[i:] for i in range(_RUN)), strict=False))) for side in (old, new)
        )
        anchors = unique_anchors(left, right)
    return anchors if len(anchors) > enough else []


def _windowed(old: Sequence[_Item], new: Sequence[_Item], windows: Iterator[int]) -> Iterator[_Block]:
    i = j = 0
    while i < len(old) and j < len(new):
        left, right = old[i : i + _WINDOW], new[j : j + _WINDOW]
        if size := _common_start(left, right):
            yield i, j, size
            i, j = i + size, j + size
            continue
        if (len(old) - i) * (len(new) - j) <= _WINDOW**2:
            yield from ((i + a, j + b, size) for a, b, size in _longest_common(old[i:], new[j:]))
            return
        if next(windows, None) is None:
            return
        # What matches near a window's far edge may match better beyond it, so only the near part is kept.
        blocks = _longest_common(left, right)
        blocks = [block for block in blocks if max(block[:2]) < _WINDOW * 3 // 4] or blocks[:1]
        yield from ((i + a, j + b, size) for a, b, size in blocks)
        a, b, size = blocks[-1] if blocks else (0, 0, 0)
        if a + b + size < _WINDOW // 2:  # Nothing more matches nearby; moving on keeps the time linear.
            a, b = (a + _WINDOW // 2, b) if len(old) - i > len(new) - j else (a, b + _WINDOW // 2)
        i, j = i + a + size, j + b + size


def _longest_common(old: Sequence[_Item], new: Sequence[_Item]) -> list[_Block]:
    from rapidfuzz.distance import Indel

    numbers = {item: number for number, item in enumerate(dict.fromkeys([*old, *new]))}
    left, right = (list(map(numbers.__getitem__, side)) for side in (old, new))
    return [(block.a, block.b, block.size) for block in Indel.editops(left, right).as_matching_blocks()[:-1]]


def _common_start(old: Sequence[object], new: Sequence[object]) -> int:
    """By halving, so that the comparing is done in C."""
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    return low


def _common_end(old: Sequence[object], new: Sequence[object], most: int) -> int:
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        same = old[len(old) - middle : len(old) - low] == new[len(new) - middle : len(new) - low]
        low, high = (middle, high) if same else (low, middle - 1)
    return low
