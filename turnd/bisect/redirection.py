"""Turning references to the live tree into references to its copy."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_DEEPEST_LINK = 32


class Redirection:
    def __init__(self, places: Mapping[Path, Path]) -> None:
        """`places` gives the copy of each folder. It has their real names, and may have others."""
        self.places = dict(sorted(places.items(), key=lambda pair: -len(pair[0].parts)))
        self._texts = {
            os.fsencode(spelling(live)): os.fsencode(spelling(copy))
            for spelling in (Path.as_uri, str)
            for live, copy in self.places.items()
        }
        names = b"|".join(map(re.escape, self._texts))
        self._mention = re.compile(rb"(?<![\w.-])(?:" + names + rb")(?=[/\s\"':;,)\]]|\Z)")
        # What is under /dev and /proc leads elsewhere for each process.
        tops = b"|".join(re.escape(top) for top in os.listdir(b"/") if top not in (b"dev", b"proc"))
        self._any_path = re.compile(rb"/(?<![\w.-]/)(?:" + tops + rb")(?![^/\s\"':;,)\]])[^\s\"':;,)\]]*")
        self._targets: dict[str, Path | None] = {}

    def place(self, path: str) -> Path | None:
        """The copy of an absolute path, however it is spelled; None if it has none."""
        plain = Path(os.path.normpath(path))
        # An environment's `python` is a symlink out of it, so the last name is resolved last.
        for spelling in (
            plain,
            Path(os.path.realpath(plain.parent), plain.name),
            Path(os.path.realpath(path)),
        ):
            for live, copy in self.places.items():
                if spelling.is_relative_to(live):
                    return copy / spelling.relative_to(live)
        return None

    def content(self, content: bytes) -> bytes:
        """Text with its mentions redirected. In a binary, a path of another length would do harm."""
        if b"\0" in content:
            return content
        if any(name in content for name in self._texts):
            content = self._mention.sub(lambda match: self._texts[match[0]], content)
        return self._any_path.sub(self._unlinked, content)

    def _unlinked(self, match: re.Match[bytes]) -> bytes:
        """A path, redirected from the first of its names that is a symlink into a live folder."""
        names = match[0].split(b"/")
        for count in range(2, min(len(names), _DEEPEST_LINK) + 1):
            if copy := self.target_of(os.fsdecode(b"/".join(names[:count]))):
                return b"/".join([os.fsencode(copy), *names[count:]])
        return match[0]

    def target_of(self, path: str) -> Path | None:
        """The copy of what a symlink leads to. None for any other path."""
        if path not in self._targets:
            self._targets[path] = None
            with suppress(OSError):
                target = os.readlink(path)
                self._targets[path] = self.place(
                    os.path.join(os.path.realpath(os.path.dirname(path)), target)
                )
        return self._targets[path]

    def word(self, word: str) -> str:
        """An argument or a variable's value: a path, a list of paths, or text that mentions some."""
        parts = os.fsdecode(self.content(os.fsencode(word))).split(os.pathsep)
        return os.pathsep.join(
            str(self.place(part) or part) if part.startswith("/") and os.path.exists(part) else part
            for part in parts
        )

    def link(self, link: Path, target: str) -> str:
        """The target for the copy of a symlink. No link may lead back into the live tree."""
        meant = Path(os.path.normpath(link.parent / target))
        home = next((live for live in self.places if link.is_relative_to(live)), None)
        if (
            home
            and meant.is_relative_to(home)
            and os.path.normpath(target) == os.path.relpath(meant, link.parent)
        ):
            return target  # It never leaves its tree, so it holds in the copy too.
        return str(self.place(str(meant)) or meant)
