"""The names that `git add` gives to files, which on a Mac need not be the disk's."""

import os
import sys
import unicodedata
from collections.abc import Callable, Iterable

from turnd.git.process import Git


def names_in_git(
    git: Git,
    paths: Iterable[str],
    tracked: Callable[[], Iterable[str]] | None = None,
    platform: str = sys.platform,
) -> dict[str, str]:
    """For each of a repository's `paths`, the name that git has for it or would give it.

    Under `core.ignoreCase`, a file or a folder keeps the spelling that it has among `tracked`, which defaults
    to the index. Under `core.precomposeUnicode`, which only macOS's git obeys, accents are composed.
    """
    asked = ("config", "--bool", "--get-regexp", r"^core\.(ignorecase|precomposeunicode)$")
    settings = dict(line.split() for line in git.run(*asked, accept=(0, 1)).splitlines())
    composes = platform == "darwin" and settings.get(b"core.precomposeunicode") == b"true"
    names = {path: unicodedata.normalize("NFC", path) if composes else path for path in paths}
    if settings.get(b"core.ignorecase") != b"true":
        return names
    known = dict.fromkeys(tracked() if tracked else git.fields("ls-files", "-z"))
    spellings: dict[bytes, str] = {}
    for name in known:
        _respelt(name, spellings)
    return {path: name if name in known else _respelt(name, spellings) for path, name in names.items()}


def _respelt(path: str, spellings: dict[bytes, str]) -> str:
    """As `spellings` has it, to which its new parts are added. A folder's path ends in a slash."""
    key = os.fsencode(path).lower()  # Git folds ASCII letters only.
    if key not in spellings:
        cut = path.rfind("/", 0, -1) + 1
        spellings[key] = (_respelt(path[:cut], spellings) if cut else "") + path[cut:]
    return spellings[key]
