"""The first copy of a work tree, into an empty store."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from turnd.store.blobs import PACKED, compress_all
from turnd.store.from_disk import Reading
from turnd.store.packs import PackWriter, borrow, remove_packs
from turnd.store.store import Store

Progress = Callable[[int, int], None]

_BATCH_FILES = 500
_BATCH_BYTES = 8 << 20
_BATCHES_AHEAD = 2
_WORTH_SHARING = 500  # Files.


def copy_files(
    store: Store,
    paths: Sequence[str],
    read: Callable[[str], Reading],
    progress: Progress,
    relatives: Iterable[Path] | None = None,
) -> None:
    """Compresses and stores each batch on a second thread while the next is read.

    That thread needs the GIL only a few times a batch. Sharing the reading between threads is slower.
    `relatives` are the histories of a repository's other worktrees. With None, the contents are never shared.
    """
    rows: dict[bytes, int] = {}
    references: Counter[bytes] = Counter()
    borrowed: dict[Path, set[bytes]] = {}
    pack: PackWriter | None = None

    def keep(batch: list[tuple[str, Reading]]) -> int:
        contents = {r.version.digest: r.content or b"" for _, r in batch if r.version.digest}
        digests = [digest for digest in contents if digest not in rows]
        lacking = [digest for digest in digests if not any(digest in held for held in borrowed.values())]
        frames = compress_all([contents[digest] for digest in lacking])
        if pack:
            pack.add(lacking, frames)
            frames = [PACKED] * len(digests)
        rows.update(zip(digests, store.blobs.add_frames(frames), strict=True))
        references.update(r.version.digest for _, r in batch if r.version.digest)
        store.files.add_many([(path, r.version, r.fingerprint) for path, r in batch if r.version.exists])
        return len(batch)

    done = 0
    with ExitStack() as stack:
        if store.folder and relatives is not None and len(paths) >= _WORTH_SHARING:
            remove_packs(store.folder)  # Left over from a baseline that was cut short.
            pack = stack.enter_context(closing(PackWriter(store.folder)))
        keeper = stack.enter_context(ThreadPoolExecutor(1))
        waiting: deque[Future[int]] = deque()
        if pack and store.folder and relatives:
            folder = store.folder
            waiting.append(keeper.submit(lambda: borrowed.update(borrow(folder, relatives)) or 0))
        for batch in _batches(paths, read):
            waiting.append(keeper.submit(keep, batch))
            if len(waiting) > _BATCHES_AHEAD:
                done += waiting.popleft().result()
                progress(done, len(paths))
        for last in waiting:
            last.result()
        finished = keeper.submit(pack.finish) if pack else None
        store.blobs.name_frames(rows, references)
        if finished:
            finished.result()
    for link in (link for link, held in borrowed.items() if held.isdisjoint(rows)):
        link.unlink()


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
