"""The first copy of a work tree, into an empty store."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from turnd.store.blobs import compress_all
from turnd.store.store import Store
from turnd.workspace.reading import Reading

Progress = Callable[[int, int], None]

_BATCH_FILES = 500
_BATCH_BYTES = 8 << 20


def copy_files(
    store: Store, paths: Sequence[str], read: Callable[[str], Reading], progress: Progress
) -> None:
    """Compresses each batch on a second thread while the next is read.

    That thread needs the interpreter only once a batch. Sharing the reading between threads is slower.
    """
    stored: set[bytes] = set()
    done = 0
    waiting = None
    with ThreadPoolExecutor(1) as compressor:
        for batch in _batches(paths, read):
            contents = {r.version.digest: r.content or b"" for _, r in batch if r.version.digest}
            digests = [digest for digest in contents if digest not in stored]
            stored.update(digests)
            frames = compressor.submit(compress_all, [contents[digest] for digest in digests])
            rows = [(path, r.version, r.fingerprint) for path, r in batch if r.version.exists]
            if waiting:
                store.blobs.add_compressed(waiting[0], waiting[1].result())
                store.files.put_many(waiting[2])
            waiting = (digests, frames, rows)
            done += len(batch)
            progress(min(done, len(paths)), len(paths))


def _batches(paths: Sequence[str], read: Callable[[str], Reading]) -> Iterator[list[tuple[str, Reading]]]:
    """Ends with an empty one, so that the last is stored too."""
    batch, size = [], 0
    for path in sorted(paths):  # The order of the store's index, and of most disks.
        reading = read(path)
        batch.append((path, reading))
        size += len(reading.content or b"")
        if len(batch) == _BATCH_FILES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
    yield []
