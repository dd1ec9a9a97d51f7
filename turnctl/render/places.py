"""Text about work in other worktrees and repositories, and about changes that no history recorded."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from turnctl.render.styles import Painter, Style
from turnd.text import printable

if TYPE_CHECKING:
    from turnd.api.elsewhere import NotRecorded
    from turnd.api.work import Work

_LISTED = 10


def not_recorded_lines(
    entries: "Sequence[NotRecorded]", paint: Painter, most: int = _LISTED
) -> Iterator[str]:
    """Hidden files such as `.env` come first, and then those nearest the top."""

    def rank(path: str) -> tuple[bool, int]:
        return not path.rstrip("/").rpartition("/")[2].startswith("."), path.count("/")

    for path, reason in sorted(entries, key=lambda entry: rank(entry.path))[:most]:
        yield paint(f"Not recorded: {printable(paint.path(path))} ({reason})", Style.YELLOW)
    if len(entries) > most:
        yield paint(f"… and {len(entries) - most:,} more, which `--json` lists", Style.DIM)


def place_heading(work: "Work", paint: Painter) -> str:
    """Names the place of some work that was done elsewhere, and the SEL that selects it there."""
    heading = f"In {printable(paint.path(work.folder))}, as {printable(work.selector_there)}"
    renamed = " and ".join(f"{ours} is called {theirs}" for theirs, ours in work.renamed_authors().items())
    return f"{heading}, where {renamed}" if renamed else heading
