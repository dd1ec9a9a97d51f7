"""Doubts about who changed some files, printed once for the list instead of on every line."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

_MOST_REPEATS = 2
_MARK = "?"


class Caveats:
    def __init__(self, files: Sequence[Iterable[str | None]]) -> None:
        """Each file has its caveats. The commonest is said once, if it would be repeated."""
        counts = Counter(
            caveat for own in files for caveat in set(own) if caveat and caveat.startswith("inferred")
        )
        self._common, count = next(iter(counts.most_common(1)), ("", 0))
        self._is_said_once, self._is_of_all = count > _MOST_REPEATS, count == len(files)

    def shown(self, caveats: Collection[str | None]) -> list[str]:
        """What is left to say beside one file."""
        own = [caveat for caveat in dict.fromkeys(caveats) if caveat]
        if not self._is_said_once or self._common not in own:
            return own
        return [_MARK] * (not self._is_of_all) + [caveat for caveat in own if caveat != self._common]

    @property
    def legend(self) -> list[str]:
        """The line that says it, if there is one."""
        which = "every file" if self._is_of_all else f"the files marked {_MARK}"
        return [f"The author of {which} is {self._common}."] * self._is_said_once
