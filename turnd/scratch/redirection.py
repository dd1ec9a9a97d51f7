"""Turning references to the live tree into references to its copy."""

import os
import re
from collections.abc import Mapping
from pathlib import Path


class Redirection:
    def __init__(self, places: Mapping[Path, Path]) -> None:
        """`places` gives the copy of each folder. The folders have no symlinks in their names."""
        self.places = dict(sorted(places.items(), key=lambda pair: -len(pair[0].parts)))
        self._texts = {
            os.fsencode(spelling(live)): os.fsencode(spelling(copy))
            for spelling in (Path.as_uri, str)
            for live, copy in self.places.items()
        }
        names = b"|".join(map(re.escape, self._texts))
        self._mention = re.compile(rb"(?<![\w.-])(?:" + names + rb")(?=[/\s\"':;,)\]]|\Z)")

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
        if b"\0" in content or not any(name in content for name in self._texts):
            return content
        return self._mention.sub(lambda match: self._texts[match[0]], content)

    def word(self, word: str) -> str:
        """An argument or a variable's value: a path, a list of paths, or text that mentions some."""
        parts = os.fsdecode(self.content(os.fsencode(word))).split(os.pathsep)
        return os.pathsep.join(
            str(self.place(part) or part) if part.startswith("/") and os.path.exists(part) else part
            for part in parts
        )

    def link(self, link: Path, target: str) -> str:
        """The target for the copy of a symlink. None may lead back into the live tree."""
        meant = Path(os.path.normpath(link.parent / target))
        home = next((live for live in self.places if link.is_relative_to(live)), None)
        if (
            home
            and meant.is_relative_to(home)
            and os.path.normpath(target) == os.path.relpath(meant, link.parent)
        ):
            return target  # It never leaves its tree, so it holds in the copy too.
        return str(self.place(str(meant)) or meant)
