"""Texts as lines of bytes, and the edits between two of them. No encoding is assumed."""

from turnd.model import LineEdit


def is_text(content: bytes) -> bool:
    """Git's rule: a NUL byte near the start means binary."""
    return b"\0" not in content[:8000]


def split_lines(content: bytes) -> list[bytes]:
    """Lines with their ends, so that joining them gives `content` back. Only LF ends a line."""
    lines = [line + b"\n" for line in content.split(b"\n")]
    last = lines.pop()
    return [*lines, last[:-1]] if len(last) > 1 else lines


def diff_texts(old: bytes, new: bytes) -> list[LineEdit]:
    return diff_lines(split_lines(old), split_lines(new))


def diff_lines(old: list[bytes], new: list[bytes]) -> list[LineEdit]:
    """Edits in order, no two of them touching."""
    from rapidfuzz.distance import Indel

    numbers: dict[bytes, int] = {}
    left, right = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    edits = []
    i = j = 0
    for block in Indel.editops(left, right).as_matching_blocks():
        if block.a > i or block.b > j:
            edits.append(LineEdit(i, block.a - i, tuple(new[j : block.b])))
        i, j = block.a + block.size, block.b + block.size
    return edits
