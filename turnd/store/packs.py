"""The contents of a large repository's baseline, in files that its worktrees' histories share.

A pack never changes, and each history that uses it has a hard link to it. So a history is still one folder,
which can be removed or trimmed without affecting the others. Only a history's database says which contents it
has. There, a packed content has empty data.

A pack is zstd frames, then an entry for each in the order of their digests, then the number of entries.
"""

import hashlib
import os
import struct
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

_ENTRY = struct.Struct(">32sQI")  # Digest, offset, length.
_COUNT = struct.Struct(">I")
_DRAFT = "pack.draft"
_MOST_SHARED = 4


def packs_in(folder: Path) -> list[Path]:
    try:  # `glob` would take as long as reading a content does.
        return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(".pack")]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def read_frame(folder: Path, digest: bytes) -> bytes | None:
    for _ in range(2):  # A pack may be replaced by a smaller one while we look.
        for pack in packs_in(folder):
            with suppress(FileNotFoundError, ValueError, struct.error), pack.open("rb", buffering=0) as file:
                if (frame := _find(file, digest)) is not None:
                    return frame
    return None


class PackWriter:
    def __init__(self, folder: Path) -> None:
        self._draft = folder / _DRAFT
        self._draft.unlink(missing_ok=True)
        self._file = open(os.open(self._draft, os.O_WRONLY | os.O_CREAT, 0o400), "wb")  # noqa: SIM115
        self._checksum = hashlib.sha256()
        self._entries: list[bytes] = []

    def add(self, digests: Iterable[bytes], frames: list[bytes]) -> None:
        offset = self._file.tell()
        for digest, frame in zip(digests, frames, strict=True):
            self._entries.append(_ENTRY.pack(digest, offset, len(frame)))
            offset += len(frame)
        self._write(b"".join(frames))

    def finish(self) -> Path | None:
        """Names the pack after its checksum, once it is durable. An empty one is not kept."""
        if not self._entries:
            return None
        self._write(b"".join(sorted(self._entries)) + _COUNT.pack(len(self._entries)))
        self._file.flush()
        os.fsync(self._file.fileno())
        return self._draft.replace(self._draft.with_name(_name_of(self._checksum.hexdigest())))

    def close(self) -> None:
        self._draft.unlink(missing_ok=True)
        self._file.close()

    def _write(self, data: bytes) -> None:
        self._checksum.update(data)
        self._file.write(data)


def borrow(folder: Path, lenders: Iterable[Path]) -> dict[Path, set[bytes]]:
    """Links the largest sound packs of other histories into `folder`. Returns each link with its digests."""
    offered = {}
    for pack in (pack for lender in lenders for pack in packs_in(lender)):
        with suppress(OSError):
            offered[pack.name] = (pack.stat().st_size, pack)
    borrowed = {}
    for _, pack in sorted(offered.values(), reverse=True)[:_MOST_SHARED]:
        link = folder / pack.name
        with suppress(OSError):  # Some disks have no hard links.
            link.hardlink_to(pack)
            with link.open("rb") as file:
                if _name_of(hashlib.file_digest(file, "sha256").hexdigest()) == link.name:
                    borrowed[link] = {digest for digest, _, _ in _entries(file)}
        if link not in borrowed:
            link.unlink(missing_ok=True)
    return borrowed


def link_packs(folder: Path, draft: Path) -> None:
    """Lets a database that is being built in `draft` read the packs of the one in `folder`."""
    for pack in packs_in(folder):
        try:
            (draft / pack.name).hardlink_to(pack)
        except OSError:
            (draft / pack.name).symlink_to(pack)


def remove_packs(folder: Path) -> None:
    for pack in packs_in(folder):
        pack.unlink()


def trim_packs(folder: Path, used: Collection[bytes], waste: float, shared_too: bool = False) -> None:
    """Rewrites each pack in which the share of contents that are not `used` exceeds `waste`.

    A pack that another history shares is rewritten only with `shared_too`, since a private copy takes more
    room, not less.
    """
    for pack in packs_in(folder):
        with pack.open("rb") as file:
            entries = list(_entries(file))
            kept = sorted((entry for entry in entries if entry[0] in used), key=lambda entry: entry[1])
            whole, needed = (sum(length for _, _, length in some) for some in (entries, kept))
            shared = os.fstat(file.fileno()).st_nlink > 1
            if kept and (whole - needed <= waste * whole or (shared and not shared_too)):
                continue
            with closing(PackWriter(folder)) as writer:
                for digest, offset, length in kept:
                    writer.add([digest], [os.pread(file.fileno(), length, offset)])
                smaller = writer.finish()
        make_durable(folder)
        if smaller != pack:
            pack.unlink()


def make_durable(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _name_of(checksum: str) -> str:
    return f"{checksum[:32]}.pack"


def _index_of(file: BinaryIO) -> range:
    """The offset of each entry. A pack whose end is damaged has none."""
    end = os.fstat(file.fileno()).st_size - _COUNT.size
    count = _COUNT.unpack(os.pread(file.fileno(), _COUNT.size, end))[0] if end > 0 else 0
    start = end - count * _ENTRY.size
    return range(start, end, _ENTRY.size) if start >= 0 else range(0)


def _entries(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    index = _index_of(file)
    entries = _ENTRY.iter_unpack(os.pread(file.fileno(), len(index) * _ENTRY.size, index.start))
    return (entry for entry in entries if entry[1] + entry[2] <= index.start)


def _find(file: BinaryIO, digest: bytes) -> bytes | None:
    def entry_at(offset: int) -> bytes:
        return os.pread(file.fileno(), _ENTRY.size, offset)

    index = _index_of(file)
    place = bisect_left(index, digest, key=entry_at)
    if place == len(index):
        return None
    found, offset, length = _ENTRY.unpack(entry_at(index[place]))
    whole = found == digest and offset + length <= index.start
    return os.pread(file.fileno(), length, offset) if whole else None
