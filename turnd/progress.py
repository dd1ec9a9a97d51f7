"""A one-line progress bar, for waits that the daemon reports as slow."""

from typing import Self, TextIO

_WIDTH = 24


class ProgressBar:
    """Draws only on a terminal, and leaves nothing behind."""

    def __init__(self, stream: TextIO, label: str = "turnd: saving the baseline") -> None:
        self._stream = stream
        self._label = label
        self._drawn = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            self._draw("")

    def update(self, done: int, total: int) -> None:
        """A total of 0 means that the daemon is busy, and cannot say for how long."""
        if total and self._stream.isatty():
            filled = _WIDTH * done // total
            self._draw(f"{self._label} [{'#' * filled:.<{_WIDTH}}] {done:,}/{total:,}")
            self._drawn = True

    def _draw(self, line: str) -> None:
        self._stream.write(f"\r{line}\x1b[K")
        self._stream.flush()
