"""Conflicts in words: whose work is in the way, and on which lines."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence

from turnd.errors import Conflict
from turnd.model import GIT, OUTSIDE, TURNCTL, Change
from turnd.plans.plan import Clash
from turnd.text import headline, printable
from turnd.weave.cells import Line
from turnd.weave.dependencies import Dependency, Reason
from turnd.weave.replay import Weave
from turnd.weave.rewrites import Rewrites

_MOST_CLASHES = 20
_MOST_LINES = 3


class Entangled(Conflict):
    """A `Conflict` that lists the other work involved, as clashes."""

    def __init__(self, opening: str, clashes: Sequence[Clash], hint: str) -> None:
        super().__init__("\n".join([opening, *describe(clashes)]), hint)
        self.clashes = clashes
        self._opening = opening

    def respell(self, spell: Callable[[str], str]) -> None:
        """Rewrites the clashes' paths with `spell`, to show them from another folder."""
        self.clashes = [clash._replace(path=spell(clash.path)) for clash in self.clashes]
        self.message = "\n".join([self._opening, *describe(self.clashes)])
        self.args = (self.message,)

    @property
    def turns(self) -> list[int]:
        return sorted({c.change.credit.turn for c in self.clashes if c.change and c.change.credit.turn})


class HasDependents(Entangled):
    """Later work is in the way, and could be taken out too."""


class HasDependencies(Entangled):
    """Earlier work is missing, and could be taken along."""


def clashes_of(weave: Weave, found: Iterable[Dependency], words: Mapping[Reason, str] = {}) -> list[Clash]:
    """One clash for each other change and reason. A deleted line is numbered by where it used to be."""
    groups: dict[tuple[int, Reason], set[Line]] = {}
    for dependency in found:
        groups.setdefault((dependency.other, dependency.reason), set()).update(dependency.lines)
    weave.rank_lines()
    ranks = [line.rank for line in weave.living]

    def numbered(lines: set[Line]) -> list[tuple[int, bytes]]:
        in_order = sorted((line for line in lines if not line.whole), key=lambda line: line.rank)
        return [(max(1, min(bisect_left(ranks, x.rank) + 1, len(ranks))), x.text) for x in in_order]

    rewrites = Rewrites(weave)

    def signed(lines: set[Line], other: int) -> list[bytes]:
        own = {line for line in lines if other in line.events and other in weave.changes}
        new = {line for line in lines if other in line.events and line.alive_at(other)}
        new.update(heir for line in own - new for heir in rewrites.of(line, other).added)
        return [
            sign + text for sign, side in ((b"-", lines - new), (b"+", new)) for _, text in numbered(side)
        ]

    return [
        Clash(
            weave.path,
            weave.changes.get(other),
            words.get(reason, reason),
            numbered(lines),
            signed(lines, other),
        )
        for (other, reason), lines in sorted(groups.items())
    ]


def maker(change: Change | None) -> str:
    if change is None:
        return "work older than the history"
    if change.credit.author is None:
        return f"forgotten work (c{change.id})"
    author, turn = change.credit.author, change.credit.turn
    if turn:
        return f"turn {turn} ({author}, c{change.id})"
    names = {OUTSIDE: "an outside edit", GIT: "git", TURNCTL: change.credit.note or TURNCTL}
    return f"{printable(names.get(author, author))} (c{change.id})"


def describe(clashes: Sequence[Clash]) -> list[str]:
    text = []
    for path, change, reason, lines, diff in clashes[:_MOST_CLASHES]:
        first, last = (lines[0][0], lines[-1][0]) if lines else (0, 0)
        place = f":{first}" * bool(lines) + f"-{last}" * (last > first)
        text.append(f"  {printable(path)}{place}: {maker(change)} {reason}")
        for sign in "-+":
            side = [line[1:].decode(errors="surrogateescape") for line in diff if line[0] == ord(sign)]
            text += [f"    {sign} {headline(line)}".rstrip() for line in side[:_MOST_LINES]]
            text += [f"      and {len(side) - _MOST_LINES:,} more"] * (len(side) > _MOST_LINES)
    return text + [f"  and {len(clashes) - _MOST_CLASHES:,} more"] * (len(clashes) > _MOST_CLASHES)
