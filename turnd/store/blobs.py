"""Contents by digest, compressed with zstd.

Where it saves space, one is stored as a delta of the version before.
"""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

import zstandard

from turnd.errors import DamagedStore
from turnd.store.rows import insert_rows

# Reading a version decompresses its whole chain, and damage to one link loses those after it.
MAX_DEPTH = 32
PACKED = b""  # In place of the data of a content that lies in a pack.
_LEVEL = 1
_DELTA_SIZES = range(1024, 16 << 20)
_BEST_RATIO = 16  # A delta this much smaller than its content is kept without trying the content alone.
_CACHE_BYTES = 4 << 20
_ROWS_AT_ONCE = 500


def digest_of(content: bytes) -> bytes:
    import hashlib  # It is slow to import, and the log reads no content.

    return hashlib.sha256(content).digest()


def compress_all(contents: list[bytes]) -> list[bytes]:
    """Compresses contents for `Blobs.add_frames`. Other threads can run meanwhile."""
    compressor = zstandard.ZstdCompressor(level=_LEVEL)
    if not any(contents) or "multi_compress_to_buffer" not in zstandard.backend_features:
        return [compressor.compress(content) for content in contents]
    frames = compressor.multi_compress_to_buffer(list(contents))
    return [frames[index].tobytes() for index in range(len(contents))]


class Blobs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._compressor = zstandard.ZstdCompressor(level=_LEVEL)
        self._decompressor = zstandard.ZstdDecompressor()
        self._cache: dict[bytes, bytes] = {}
        self._cached_bytes = 0

    def __contains__(self, digest: bytes) -> bool:
        return self._db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone() is not None

    def add(self, digest: bytes, content: bytes, similar: bytes | None = None) -> None:
        """Stores `content`, unreferenced as yet. `similar` is the digest of a likely base."""
        if digest in self:
            return
        delta = self._delta(content, similar) if similar and len(content) in _DELTA_SIZES else None
        is_tiny = delta and len(delta[0]) < len(content) // _BEST_RATIO
        data, base, depth = b"" if is_tiny else self._compressor.compress(content), None, 0
        if delta and (is_tiny or len(delta[0]) < len(data) // 2):
            (data, depth), base = delta, similar
        row = self._db.execute("INSERT INTO contents (data) VALUES (?)", (data,)).lastrowid
        self._db.execute("INSERT INTO blobs VALUES (?, ?, ?, ?, 0)", (digest, row, base, depth))
        self._remember(digest, content)

    def add_frames(self, frames: Sequence[bytes]) -> range:
        """Stores compressed contents, and returns their rows. `name_frames` must follow before the commit."""
        first = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM contents").fetchone()[0]
        insert_rows(self._db, "contents", list(enumerate(frames, first)))
        return range(first, first + len(frames))

    def name_frames(self, rows: Mapping[bytes, int], references: Mapping[bytes, int]) -> None:
        """Gives frames their digests and their reference counts so far.

        Inserting in sorted order is far faster.
        """
        digests = sorted(rows)
        for start in range(0, len(digests), _ROWS_AT_ONCE):
            some = digests[start : start + _ROWS_AT_ONCE]
            insert_rows(self._db, "blobs", [(one, rows[one], None, 0, references[one]) for one in some])

    def read(self, digest: bytes) -> bytes:
        """The exact content, checked against its digest."""
        if (content := self._cache.get(digest)) is not None:
            return content
        frames: list[bytes] = []
        link: bytes | None = digest
        while link is not None and link not in self._cache:
            row = self._db.execute(
                "SELECT data, base FROM blobs JOIN contents ON id = content WHERE digest = ?", (link,)
            ).fetchone()
            if row is None or len(frames) > MAX_DEPTH:
                raise DamagedStore(f"The stored content {digest.hex()[:12]} is missing")
            frames.append(self._packed(link) if row[0] == PACKED else row[0])
            link = row[1]
        content = None if link is None else self._cache[link]
        try:
            for frame in reversed(frames):
                content = self._decompress(frame, content)
        except (zstandard.ZstdError, MemoryError, OverflowError, TypeError):
            content = None
        if content is None or digest_of(content) != digest:
            raise DamagedStore(f"The stored content {digest.hex()[:12]} is damaged")
        self._remember(digest, content)
        return content

    def packed(self) -> set[bytes]:
        """The digests of the contents that lie in packs."""
        query = "SELECT digest FROM blobs JOIN contents ON id = content WHERE length(data) = 0"
        return {digest for (digest,) in self._db.execute(query)}

    def drop_cache(self) -> None:
        self._cache.clear()
        self._cached_bytes = 0

    @cached_property
    def _folder(self) -> Path:
        query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'"
        return Path(os.fsdecode(self._db.execute(query).fetchone()[0])).parent

    def _packed(self, digest: bytes) -> bytes:
        from turnd.store.packs import read_frame

        frame = read_frame(self._folder, digest)
        if frame is None:
            raise DamagedStore(f"The stored content {digest.hex()[:12]} is missing")
        return frame

    def _delta(self, content: bytes, base: bytes) -> tuple[bytes, int] | None:
        row = self._db.execute("SELECT depth FROM blobs WHERE digest = ?", (base,)).fetchone()
        if row is None or row[0] >= MAX_DEPTH:
            return None
        try:
            old = self.read(base)
        except DamagedStore:
            return None
        if len(old) not in _DELTA_SIZES:
            return None
        # The window must reach back over the whole base, and the tables must be large enough to index it.
        reach = (len(old) + len(content)).bit_length()
        parameters = zstandard.ZstdCompressionParameters.from_level(
            _LEVEL, window_log=reach, hash_log=min(22, max(8, reach - 3)), write_content_size=True
        )
        compressor = zstandard.ZstdCompressor(dict_data=_as_dictionary(old), compression_params=parameters)
        return compressor.compress(content), row[0] + 1

    def _decompress(self, frame: bytes, base: bytes | None) -> bytes:
        if base is None:
            return self._decompressor.decompress(frame)
        return zstandard.ZstdDecompressor(dict_data=_as_dictionary(base)).decompress(frame)

    def _remember(self, digest: bytes, content: bytes) -> None:
        if len(content) > _CACHE_BYTES:
            return
        if self._cached_bytes + len(content) > _CACHE_BYTES:
            self.drop_cache()
        self._cache[digest] = content
        self._cached_bytes += len(content) + 200


def _as_dictionary(content: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
