"""How a diff is to be shown."""

from typing import TYPE_CHECKING, NamedTuple

from turnctl.render.code.cells import wrapped
from turnctl.render.code.ink import escaped
from turnctl.render.code.palette import Palette, row_of

if TYPE_CHECKING:
    from turnctl.render.code.folding import Folding


class View(NamedTuple):
    palette: Palette
    width: int | None
    folding: "Folding | None"
    full: bool = False
    side_by_side: bool = False

    @property
    def is_plain(self) -> bool:
        """For grep and for agents: each line starts with its sign, and is whole."""
        return self.width is None and not self.palette.coloured and not self.side_by_side

    def prose(self, painted: str) -> list[str]:
        if self.is_plain:
            return [painted]
        return [escaped(row).rstrip() for row in wrapped(row_of(painted, self.palette), self.width)]
