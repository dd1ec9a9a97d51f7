"""The first copy of a work tree, into an empty store."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from turnd.recording.reading import Reading
from turnd.store.blobs import compress_all
from turnd.store.store import Store

Progress = Callable[[int, int], None]

_BATCH_FILES = 500
_BATCH_BYTES = 8 << 20
_BATCHES_AHEAD = 2


def copy_files(
    store: Store, paths: Sequence[str], read: Callable[[str], Reading], progress: Progress
) -> None:
    """Compresses and stores each batch on a second thread while the next is read.

    That thread needs the interpreter only a few times a batch. Sharing the reading between threads is slower.
    """
    rows: dict[bytes, int] = {}
    references: Counter[bytes] = Counter()

    def keep(batch: list[tuple[str, Reading]]) -> int:
        contents = {r.version.digest: r.content or b"" for _, r in batch if r.version.digest}
        digests = [digest for digest in contents if digest not in rows]
        frames = compress_all([contents[digest] for digest in digests])
        rows.update(zip(digests, store.blobs.add_frames(frames), strict=True))
        references.update(r.version.digest for _, r in batch if r.version.digest)
        store.files.add_many([(path, r.version, r.fingerprint) for path, r in batch if r.version.exists])
        return len(batch)

    done = 0
    with ThreadPoolExecutor(1) as keeper:
        waiting: deque[Future[int]] = deque()
        for batch in _batches(paths, read):
            waiting.append(keeper.submit(keep, batch))
            if len(waiting) > _BATCHES_AHEAD:
                done += waiting.popleft().result()
                progress(done, len(paths))
        for last in waiting:
            last.result()
    store.blobs.name_frames(rows, references)


def _batches(paths: Sequence[str], read: Callable[[str], Reading]) -> Iterator[list[tuple[str, Reading]]]:
    batch, size = [], 0
    for path in sorted(paths):  # The order of the store's index, and of most disks.
        reading = read(path)
        batch.append((path, reading))
        size += len(reading.content or b"")
        if len(batch) == _BATCH_FILES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
