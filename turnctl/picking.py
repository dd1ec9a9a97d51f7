"""`-p`: asking about each hunk, and about its parts once it is split."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import click

from turnctl.output import Output
from turnctl.render.stats import file_name, file_summary
from turnctl.render.styles import Painter, Style
from turnd.api.diffs import DiffLine, Hunk, Sign
from turnd.api.shapes import line_text
from turnd.api.work import Diff
from turnd.text import printable

_CONTEXT = 3
_STYLES = {Sign.KEPT: (), Sign.REMOVED: (Style.RED,), Sign.ADDED: (Style.GREEN,)}
_MEANINGS = {
    "y": "yes",
    "n": "no",
    "s": "split it, at unchanged lines or else into single lines",
    "a": "this and the rest of the file",
    "d": "none of the rest of the file",
    "q": "no more",
}


class _HunkPart(NamedTuple):
    number: int
    hunk: Hunk | None  # None for a file that has no hunks.
    indexes: Sequence[int]  # Of its changed lines, among all the lines of the hunk.
    label: str


def pick(diff: Diff, verb: str, output: Output, paint: Painter) -> dict[int | str, list[int] | None]:
    """What the user chose, as `Work.lines` takes it."""
    chosen: dict[int | str, list[int] | None] = {}
    for part in _accepted(diff, verb, output, paint):
        changed = _changed(part.hunk)
        lines = [*(chosen.get(part.number) or ()), *map(changed.index, part.indexes)]
        chosen[part.number] = lines if len(lines) < len(changed) else None
    return chosen


def _accepted(diff: Diff, verb: str, output: Output, paint: Painter) -> Iterator[_HunkPart]:
    for numbers, file in diff.numbered():
        heading = (
            f"{paint(file_name(file.path, file.old_path, paint), Style.BOLD)}  {file_summary(file, paint)}"
        )
        hunks: Sequence[Hunk | None] = file.hunks or [None]
        queue = deque(_HunkPart(n, h, _changed(h), f"hunk {n}") for n, h in zip(numbers, hunks, strict=True))
        while queue:
            part = queue.popleft()
            smaller = _split(part)
            output.say("\n".join(["", heading, *_shown(part, paint)]))
            answer = _answer(f"{verb} {part.label}?", "ynsadq" if smaller else "ynadq")
            if answer == "q":
                return
            if answer == "s":
                queue.extendleft(reversed(smaller))
            if answer in "ya":
                yield from (part, *queue) if answer == "a" else (part,)
            if answer in "ad":
                break


def _changed(hunk: Hunk | None) -> list[int]:
    return [n for n, line in enumerate(hunk.lines if hunk else ()) if line.sign is not Sign.KEPT]


def _split(part: _HunkPart) -> list[_HunkPart]:
    """Splits a part into its runs of changed lines, or a single run into lines.

    Changes beside a retyped line stay together.
    """
    if part.hunk is None or len(part.indexes) < 2:
        return []
    lines = part.hunk.lines
    runs: list[list[int]] = []
    for index in part.indexes:
        if runs and all(line.retyped for line in lines[runs[-1][-1] + 1 : index]):
            runs[-1].append(index)
        else:
            runs.append([index])
    if runs[1:]:
        labels = (f"part {n} of {len(runs)} of hunk {part.number}" for n in range(1, len(runs) + 1))
        return [part._replace(indexes=run, label=label) for run, label in zip(runs, labels, strict=True)]
    if any(line.retyped for line in lines[max(0, part.indexes[0] - 1) : part.indexes[-1] + 2]):
        return []
    return [part._replace(indexes=[n], label=f"this line of hunk {part.number}") for n in part.indexes]


def _shown(part: _HunkPart, paint: Painter) -> Iterator[str]:
    def context(lines: Sequence[DiffLine]) -> list[DiffLine]:
        return list(takewhile(lambda line: line.sign is Sign.KEPT, lines[:_CONTEXT]))

    if part.hunk:
        lines, first, stop = part.hunk.lines, part.indexes[0], part.indexes[-1] + 1
        yield paint(part.hunk.header, Style.CYAN)
        for line in (*context(lines[:first][::-1])[::-1], *lines[first:stop], *context(lines[stop:])):
            yield paint(line.sign + printable(line_text(line.text), keep="\t"), *_STYLES[line.sign])


def _answer(question: str, keys: str) -> str:
    while True:
        click.echo(f"{question} [{','.join(keys)},?] ", nl=False, err=True)
        typed = sys.stdin.buffer.readline()
        if not (typed and sys.stdin.isatty()):
            click.echo(err=True)
        answer = typed.strip().lower()[:1].decode(errors="replace") if typed else "q"
        if answer and answer in keys:
            return answer
        click.echo("\n".join(f"{key}: {_MEANINGS[key]}" for key in keys), err=True)
