"""Comments on lines, kept beside the history until they are cleared.

The file holds a checksum of each line and not the line, so purging a secret leaves no copy of it here.
"""

import json
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from turnd.api.backend import Backend, in_snapshot
from turnd.api.diffs import DiffLine, FileDiff, current_line
from turnd.api.work import select
from turnd.atomic_write import write_whole
from turnd.errors import TurndError
from turnd.text import encoding_of, printable

COMMENTS_FILE = "comments.json"


class CommentPlace(NamedTuple):
    group: str  # The SEL that was being reviewed when the comment was written.
    path: str
    number: int
    removed: bool  # The line is on the old side only.
    checksum: int

    @classmethod
    def of(cls, group: str, path: str, line: DiffLine) -> Self:
        return cls(group, path, line.new or line.old or 0, not line.new, zlib.crc32(line.text))

    def among(self, lines: Sequence[DiffLine]) -> int | None:
        """The index of the nearest of `lines` with this text.

        The line may have moved, if its turn went on.
        """
        same = [
            (abs((line.new or line.old or 0) - self.number), index)
            for index, line in enumerate(lines)
            if self.removed == (not line.new) and zlib.crc32(line.text) == self.checksum
        ]
        return min(same)[1] if same else None


class Comments:
    """The file is read again before each edit, so that two open screens keep each other's comments."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._path = backend.store_folder / COMMENTS_FILE

    def load(self) -> dict[CommentPlace, str]:
        try:
            saved = json.loads(self._path.read_bytes())
            return {
                CommentPlace(str(group), str(path), int(number), bool(removed), int(checksum)): str(text)
                for group, path, number, removed, checksum, text in saved
            }
        except FileNotFoundError:
            return {}
        except (ValueError, TypeError):
            raise TurndError(
                f"The comments in {self._path} are damaged", "Mend or delete that file."
            ) from None

    def put(self, place: CommentPlace, text: str) -> None:
        """An empty text removes the comment."""
        self._save(self.load() | {place: text.strip()})

    def remove(self, places: Iterable[CommentPlace]) -> None:
        self._save(self.load() | dict.fromkeys(places, ""))

    @in_snapshot
    def prompt(self, comments: Mapping[CommentPlace, str] | None = None) -> str:
        """The comments as a prompt for an agent, each with its line and where that is now."""
        comments = self.load() if comments is None else comments
        files: dict[str, Sequence[FileDiff]] = {}
        for group in {place.group for place in comments}:
            with suppress(TurndError):  # A comment outlives a turn that was forgotten.
                files[group] = select(self._backend, group, ()).for_writing().diff().files
        return prompt_from([_quoted(files.get(p.group, ()), p, text) for p, text in comments.items()])

    def _save(self, comments: dict[CommentPlace, str]) -> None:
        write_whole(
            self._path, json.dumps([[*place, text] for place, text in comments.items() if text]).encode()
        )


class Quoted(NamedTuple):
    path: str
    number: int | None  # In the file as it is now, if the line is there.
    line: str | None
    removed: bool
    comment: str


def _quoted(files: Sequence[FileDiff], place: CommentPlace, text: str) -> Quoted:
    for file in files:
        if file.path == place.path and file.lines and (index := place.among(file.lines)) is not None:
            path, number, exact = current_line(file, file.lines, index)
            where = number if exact or place.removed else None
            encoding = encoding_of(file.old_content() if place.removed else file.new_content())
            line = file.lines[index].text.decode(encoding, "backslashreplace").lstrip("\ufeff")
            return Quoted(path, where, line, place.removed, text)
    return Quoted(place.path, None, None, place.removed, text)


def prompt_from(comments: Sequence[Quoted]) -> str:
    paragraphs = ["Please address these review comments."]
    for path, number, line, removed, comment in sorted(comments, key=lambda c: (c.path, c.number or 0)):
        where = f"{path}:{number}" if number else path
        where += ", on a line that was removed" if removed else "" if number else ", on a line since changed"
        quote = [f"> {line.strip()[:200]}"] if line and line.strip() else []
        paragraphs.append("\n".join(printable(part, keep="\t") for part in (where, *quote, comment)))
    return "\n\n".join(paragraphs)
