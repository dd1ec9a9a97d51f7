"""Applying an edit to a text that has since been reformatted: a three-way merge that sees through layout."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from turnd.textdiff.layout import layout_runs


def merge_through_layout(
    path: str,
    old: Sequence[bytes],
    edits: Mapping[int, Sequence[bytes]],
    going: set[int],
    new: Sequence[bytes],
) -> list[bytes] | None:
    """`new`, without the lines of `old` at the indexes `going`, and with `edits` put in before their indexes.

    A statement that loses or gains only some of its lines returns to its old layout, but for its indentation.
    None if `new` has changed the meaning of a line that goes.
    """
    runs = layout_runs(path, old, new)
    pairs = Counter((indent_of(old[before.start]), indent_of(new[after.start])) for before, after in runs)
    indents = dict(pair for pair, _ in reversed(pairs.most_common()))
    merged: list[bytes] = []
    for before, after, is_run in _stretches(runs, len(old), len(new)):
        merged += _reindented(edits.get(before.start, ()) if before else (), indents)
        gone = going.intersection(before)
        is_edited = bool(gone) or any(index in edits for index in before[1:])
        texts = [new[index] for index in after]
        if not is_edited:
            is_spacing = not before and before.stop in going and before.stop not in edits
            merged += () if is_spacing and not b"".join(texts).strip() else texts
        elif is_run or not b"".join([*texts, *map(old.__getitem__, before)]).strip():
            merged += _reindented(list(_edited(old, before, edits, going)), indents)
        elif any(old[index].strip() for index in gone) or any(index in edits for index in before[1:]):
            return None
        else:
            merged += texts  # Only blank lines would go, and later work stands among them.
    merged += _reindented(edits.get(len(old), ()), indents)
    ending = b"\r\n" if any(line.endswith(b"\r\n") for line in new) else b"\n"
    return [line if line.endswith(b"\n") else line + ending for line in merged[:-1]] + merged[-1:]


def indent_of(text: bytes) -> bytes:
    return text[: len(text) - len(text.lstrip(b" \t"))]


def _stretches(
    runs: Sequence[tuple[range, range]], old: int, new: int
) -> Iterator[tuple[range, range, bool]]:
    """The runs, and what lies between them."""
    i = j = 0
    for before, after in [*runs, (range(old, old), range(new, new))]:
        yield range(i, before.start), range(j, after.start), False
        yield before, after, True
        i, j = before.stop, after.stop


def _edited(
    old: Sequence[bytes], span: range, edits: Mapping[int, Sequence[bytes]], going: set[int]
) -> Iterator[bytes]:
    for index in span:
        yield from edits.get(index, ()) if index > span.start else ()
        yield from [old[index]] * (index not in going)


def _reindented(lines: Sequence[bytes], indents: Mapping[bytes, bytes]) -> list[bytes]:
    """Maps old indentations to new.

    For one that the formatter never saw, the longest known prefix is mapped and the rest is kept.
    """
    result = []
    for line in lines:
        known = max((old for old in indents if line.strip() and line.startswith(old)), key=len, default=b"")
        result.append(indents.get(known, known) + line[len(known) :] if line.strip() else line)
    return result
