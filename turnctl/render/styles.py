"""Colour as plain ANSI, in the terminal's own palette, so that it reads on light and dark alike."""

import os
from enum import StrEnum


class Style(StrEnum):
    BOLD = "1"
    DIM = "2"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"
    MAGENTA = "35"
    CYAN = "36"


class Painter:
    """`paint(text, Style.BOLD)`, which leaves the text as it is where colour is off."""

    def __init__(self, color: bool, root: str = "", folder: str = "") -> None:
        """With the absolute `root` of a workspace, and the current `folder`, it spells paths from that."""
        self.color = color
        self._root = root
        self._folder = folder

    def path(self, path: str) -> str:
        """A path from the root, as it would be typed in the current folder."""
        if self._root == self._folder:
            return path
        return os.path.relpath(os.path.join(self._root, path), self._folder) + "/" * path.endswith("/")

    @property
    def plain(self) -> "Painter":
        return Painter(False, self._root, self._folder)

    def within(self, root: str) -> "Painter":
        """For the paths of another workspace, whose root is given from ours."""
        return Painter(self.color, os.path.normpath(os.path.join(self._root, root)), self._folder)

    def __call__(self, text: str, *styles: str) -> str:
        return f"\x1b[{';'.join(styles)}m{text}\x1b[0m" if self.color and styles and text else text


_OWN_SYMBOLS = dict.fromkeys(map(ord, "·…→←│"))  # Each is one column wide. wcwidth is slow to import.


def columns(text: str) -> int:
    """How wide unpainted, printable text is on a terminal."""
    if text.isascii() or text.translate(_OWN_SYMBOLS).isascii():
        return len(text)
    from wcwidth import wcswidth

    return max(0, int(wcswidth(text)))


def padded(text: str, width: int) -> str:
    return text + " " * (width - columns(text))
