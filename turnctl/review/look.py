"""The screen's colours, and the conversion of styled rows into Textual's strips."""

from functools import cache
from typing import NamedTuple, Self

from rich.color import Color
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.theme import Theme

from turnctl.render.authors import author_color
from turnctl.render.code.ink import Colour, Ink, Row, blend
from turnctl.render.code.palette import UNCOLOURED, Background, Palette, row_of, tinted

# As in the palette: each exactly, and as one of the 256.
_CHROME: dict[str, tuple[tuple[str, int], tuple[str, int]]] = {
    # name        dark               light
    "text":      (("#d7dce5", 253), ("#22272e", 235)),
    "ground":    (("#15181e", 233), ("#ffffff", 231)),
    "bar":       (("#20252e", 235), ("#edf0f4", 255)),
    "chosen":    (("#26395a", 238), ("#d7e6ff", 153)),
    "rule":      (("#3d4452", 239), ("#c9ced6", 251)),
    "accent":    (("#7fb9ff", 111), ("#1659c7", 26)),
}  # fmt: skip
_FOUND = Ink(16, 220)
# The authors' mid tones are made for any background. These are the same hues, for a dark one.
_BRIGHTER = {33: 75, 37: 44, 99: 141, 67: 110, 136: 178, 133: 176, 30: 73, 168: 211, 172: 214, 170: 213}


class Look(NamedTuple):
    background: Background
    exact: bool
    palette: Palette
    ground: Ink
    bar: Ink
    chosen: Ink  # Under the cursor, in the pane that has the keys.
    found: Ink

    @classmethod
    def of(cls, background: Background, exact: bool, colour: bool) -> Self:
        ground, bar, chosen = (
            Ink(_chrome("text", background, exact), _chrome(name, background, exact))
            for name in ("ground", "bar", "chosen")
        )
        palette = tinted(background, exact) if colour else UNCOLOURED
        return cls(background, exact, palette, ground, bar, chosen, _FOUND if colour else Ink(reverse=True))

    def flipped(self) -> Self:
        other = Background.LIGHT if self.background is Background.DARK else Background.DARK
        return self.of(other, self.exact, self.palette.coloured)

    @property
    def theme(self) -> Theme:
        """For what Textual draws by itself: scroll bars, borders and text fields."""
        named = {
            name: _colour(_chrome(name, self.background, self.exact)).get_truecolor().hex for name in _CHROME
        }
        return Theme(
            f"turnd-{self.background}",
            primary=named["accent"],
            foreground=named["text"],
            background=named["ground"],
            surface=named["ground"],
            panel=named["bar"],
            dark=self.background is Background.DARK,
            variables={
                "border-blurred": named["rule"],
                "scrollbar": named["rule"],
                **dict.fromkeys(
                    [f"scrollbar-background{s}" for s in ("", "-hover", "-active")], named["ground"]
                ),
            },
        )

    def author(self, author: str | None) -> Ink:
        return self._suited(Ink(author_color(author) if self.palette.coloured else None))

    def row(self, painted: str) -> Row:
        """A line that the commands' renderers made."""
        return row_of(painted, self.palette)

    def strip(self, row: Row, width: int, under: Ink) -> Strip:
        segments = [Segment(text, _style(self._suited(blend(under, ink)))) for text, ink in row if text]
        return Strip(segments).adjust_cell_length(width, _style(under))

    def _suited(self, ink: Ink) -> Ink:
        if self.background is Background.DARK and isinstance(ink.fore, int) and ink.fore in _BRIGHTER:
            return ink._replace(fore=_BRIGHTER[ink.fore])
        return ink


def _chrome(name: str, background: Background, exact: bool) -> Colour:
    return _CHROME[name][background is Background.LIGHT][not exact]


def _colour(colour: Colour) -> Color:
    return Color.parse(colour) if isinstance(colour, str) else Color.from_ansi(colour)


@cache
def _style(ink: Ink) -> Style:
    fore, back = (None if colour is None else _colour(colour) for colour in (ink.fore, ink.back))
    return Style(color=fore, bgcolor=back, bold=ink.bold, dim=ink.dim, italic=ink.italic, reverse=ink.reverse)
