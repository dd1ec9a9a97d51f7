"""Pairing files that vanished with files that appeared in the same moment."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from turnd.model import Change, Credit, Kind, Version
from turnd.textdiff.lines import is_text

_MOST_PAIRS = 10_000
_LARGEST = 1 << 20
_ALIKE = 0.5  # Git's threshold.
_SAVE_SECONDS = 60


def find_renames(
    deleted: Mapping[str, Version], created: Mapping[str, Version], content_of: Callable[[str], bytes | None]
) -> dict[str, str]:
    """New path: old path. `content_of` gives a deleted path's last content, or a created one's first."""
    renames = exact_renames(deleted, created)
    taken = set(renames.values())
    old = [path for path, version in deleted.items() if path not in taken and _comparable(version)]
    new = [path for path, version in created.items() if path not in renames and _comparable(version)]
    if not 0 < len(old) * len(new) <= _MOST_PAIRS:
        return renames
    lines = {path: _weighed_lines(content_of(path) or b"") for path in (*old, *new)}
    scores = ((_likeness(lines[source], lines[path]), source, path) for source in old for path in new)
    for _, source, path in sorted((score for score in scores if score[0] >= _ALIKE), reverse=True):
        if path not in renames and source not in taken:
            renames[path] = source
            taken.add(source)
    return renames


def exact_renames(deleted: Mapping[str, Version], created: Mapping[str, Version]) -> dict[str, str]:
    """New path: old path, for the files that arrived unchanged."""
    by_content = defaultdict(list)
    for path, version in deleted.items():
        if version.digest and version.size:
            by_content[version.kind, version.digest].append(path)
    renames = {}
    for path, version in created.items():
        if version.digest and (sources := by_content.get((version.kind, version.digest))):
            namesakes = (source for source in sources[:64] if _name(source) == _name(path))
            renames[path] = next(namesakes, sources[0])
            sources.remove(renames[path])
    return renames


def is_same_work(change: Change, credit: Credit, now: float) -> bool:
    """Whether `credit` continues the work of `change`: the same turn, or outside turns the same save."""
    same = (change.credit.author, change.credit.turn) == (credit.author, credit.turn)
    return same and (credit.turn is not None or now - change.time < _SAVE_SECONDS)


def is_backup(move: Change, old: bytes, new: bytes, credit: Credit, now: float) -> bool:
    """Whether `move` only put a file aside, given that `new` has been written where `old` was."""
    alike = len(new) <= _LARGEST and _likeness(_weighed_lines(old), _weighed_lines(new)) >= _ALIKE
    return alike and is_same_work(move, credit, now)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def _comparable(version: Version) -> bool:
    return version.kind is Kind.FILE and 0 < version.size <= _LARGEST


def _weighed_lines(content: bytes) -> Counter[bytes]:
    weights: Counter[bytes] = Counter()
    for line in content.splitlines(keepends=True) if is_text(content) else ():
        weights[line] += len(line)
    return weights


def _likeness(one: Counter[bytes], other: Counter[bytes]) -> float:
    shared = sum(min(one[line], other[line]) for line in one.keys() & other.keys())
    return shared / max(one.total(), other.total(), 1)
