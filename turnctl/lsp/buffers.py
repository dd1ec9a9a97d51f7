"""A file that is open in the editor: where its recorded lines are now, and whether it holds unsaved text."""

import re
import stat
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from turnd.textdiff.lines import matching_pairs

_LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_ASCII = re.compile(r"[^\t -~]+")
# An editor may send its last edit only as it saves. Nobody loads a file again and saves it that fast.
_FLUSH_SECONDS = 0.25


def editor_lines(text: str) -> list[str]:
    """Split as the protocol splits: a lone CR ends a line, and a form feed does not."""
    text = text.removeprefix("\ufeff")
    lines = _LINE_END.split(text) if "\r" in text else text.split("\n")
    return lines if lines[-1] else lines[:-1]


def _comparable(content: bytes, lines: list[str]) -> tuple[list[str], list[str]]:
    """Editors do not say which encoding they read, so only ASCII is compared in a file that is not UTF-8."""
    text = content.decode(errors="replace")
    if "\ufffd" not in text:
        return editor_lines(text), lines
    old, new = (
        [_NOT_ASCII.sub("", line) for line in side] for side in (editor_lines(text.replace("\0", "")), lines)
    )
    return old, new


class LineMap:
    """Between a recorded file's lines and the editor's, both counted from 0."""

    def __init__(self, recorded: Sequence[bytes], lines: list[str]) -> None:
        old, new = _comparable(b"".join(recorded), lines)
        owners: Sequence[int] = range(len(old))
        if len(old) != len(recorded):  # Some hold a lone CR.
            owners = [n for n, line in enumerate(recorded) for _ in line.splitlines()]
        same = range(len(old))
        pairs = list(zip(same, same, strict=True)) if old == new else matching_pairs(old, new)
        self._recorded = [owners[index] for index, _ in pairs]
        self._shown = [index for _, index in pairs]
        self._last = max(0, len(lines) - 1)

    def shown(self, recorded: int) -> list[int]:
        """Where a recorded line is. It is nowhere once it has been edited."""
        return self._shown[bisect_left(self._recorded, recorded) : bisect_left(self._recorded, recorded + 1)]

    def near(self, recorded: int) -> int:
        """Where a recorded line is, or else where it would be."""
        before = bisect_left(self._recorded, recorded)
        return min(self.shown(recorded) or [self._shown[before - 1] + 1 if before else 0, self._last])

    def recorded(self, shown: int) -> int | None:
        index = bisect_left(self._shown, shown)
        return self._recorded[index] if self._shown[index : index + 1] == [shown] else None


class OnDisk(NamedTuple):
    content: bytes
    written: float


class TypedSave(NamedTuple):
    saved: OnDisk
    base: bytes | None  # The file as the editor had loaded it.


class _Agreement(NamedTuple):
    """The last time that the buffer and the file were seen to read the same."""

    lines: list[str]
    disk: OnDisk | None


class Buffer:
    def __init__(self, uri: str, file: Path, text: str) -> None:
        self.uri = uri
        self.file = file
        self.lines = editor_lines(text)
        self._changed = 0.0
        self._agreed = self._before = _Agreement([], None)
        self._compare()

    @property
    def unsaved(self) -> bool:
        return self.lines != self._agreed.lines and self._same_on_disk() in (None, self._agreed.disk)

    def change(self, text: str) -> None:
        self.lines = editor_lines(text)
        self._changed = time.monotonic()
        self._compare()

    def save(self) -> TypedSave | None:
        """What was saved, if it was typed here and is not merely what the editor had loaded."""
        loaded, disk = self._agreed, self._same_on_disk()
        if disk == loaded.disk and time.monotonic() - self._changed < _FLUSH_SECONDS:
            loaded = self._before  # The last edit arrived after the write, and looked like a reload.
        self._agreed = self._before = _Agreement(self.lines, disk)
        if disk is None or loaded.lines == self.lines:
            return None
        return TypedSave(disk, loaded.disk and loaded.disk.content)

    def _compare(self) -> None:
        # If the file is as it was, this is no reload, even where the edit is one that cannot be compared.
        if (disk := self._same_on_disk()) and disk != self._agreed.disk:
            self._before = self._agreed if self._changed else _Agreement(self.lines, disk)
            self._agreed = _Agreement(self.lines, disk)

    def _same_on_disk(self) -> OnDisk | None:
        with suppress(OSError):
            status = self.file.stat()
            if stat.S_ISREG(status.st_mode):
                disk = OnDisk(self.file.read_bytes(), status.st_mtime)
                old, new = _comparable(disk.content, self.lines)
                return disk if old == new else None
        return None
