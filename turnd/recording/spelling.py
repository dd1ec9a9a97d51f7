"""Names that some disks treat as the same. Those of macOS ignore case, and how an accent is encoded."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from turnd.paths import folders_above_any


def folded(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFD", name.casefold())


def twin_names(paths: Iterable[str]) -> set[str]:
    """The names of files and folders that `paths` spell in more than one way, in one place."""
    paths = set(paths)
    spellings = defaultdict(set)
    for path in paths | folders_above_any(paths):
        spellings[folded(path)].add(path.rpartition("/")[2])
    return {name for names in spellings.values() if len(names) > 1 for name in names}
