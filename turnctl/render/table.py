"""Rows of cells, in columns that line up."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from turnctl.render.styles import Painter, Style, columns

_WIDEST = 60  # A longer cell does not push the other rows aside.


class TableCell(NamedTuple):
    text: str  # Unpainted, and safe for a terminal.
    style: str | None = None


def table_lines(
    heading: Sequence[str], rows: Sequence[Sequence[TableCell]], paint: Painter, right: Collection[int] = ()
) -> Iterator[str]:
    """`right` has the indexes of the columns to align to the right."""
    rows = [[TableCell(text, Style.DIM) for text in heading], *rows]
    widths = [
        max(width for width in (columns(cell.text) for cell in column) if width <= _WIDEST)
        for column in zip(*rows, strict=True)
    ]
    for row in rows:
        cells = []
        for index, (text, style) in enumerate(row):
            painted, gap = paint(text, *filter(None, [style])), " " * (widths[index] - columns(text))
            cells.append(gap + painted if index in right else painted + gap)
        yield "  ".join(cells).rstrip()
