"""The colours of a diff, for a dark background, a light one, and one that is not known.

The terminal is never asked: its answer could arrive late, in the pager or the shell.
"""

import re
from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from turnctl.render.code.ink import BOLD, PLAIN, Colour, Ink, Row, blend
from turnctl.render.styles import Style
from turnd.errors import BadInput
from turnd.text import headline

THEME_VARIABLE = "TURND_THEME"

_PAINT = re.compile("\x1b\\[([0-9;]*)m")
_CODE = re.compile("38;5;([0-9]+)|([0-9]+)")


class Background(StrEnum):
    DARK = "dark"
    LIGHT = "light"


class Role(Enum):
    """What a piece of source code is."""

    TEXT = auto()
    KEYWORD = auto()
    STRING = auto()
    CONSTANT = auto()
    COMMENT = auto()
    FUNCTION = auto()
    TYPE = auto()
    HEADING = auto()


class Side(NamedTuple):
    """The inks of one kind of line."""

    line: Ink = PLAIN
    gutter: Ink = PLAIN
    words: Ink = PLAIN
    has_syntax: bool = True


class Palette(NamedTuple):
    syntax: Mapping[Role, Ink]  # Empty without colour.
    kept: Side = Side()
    added: Side = Side()
    removed: Side = Side()
    title: Ink = PLAIN
    accent: Ink = PLAIN
    faint: Ink = PLAIN
    rule: Ink = PLAIN
    good: Ink = PLAIN
    bad: Ink = PLAIN
    warning: Ink = PLAIN
    spelled: Ink = PLAIN  # A character that is shown as its code.

    @property
    def coloured(self) -> bool:
        return bool(self.syntax)


UNCOLOURED = Palette({})

# Text takes the terminal's own colours, which suit its background. Whatever sets a background also sets
# the text on it.
EITHER = Palette(
    {
        Role.KEYWORD: Ink(5),
        Role.STRING: Ink(2),
        Role.CONSTANT: Ink(6),
        Role.COMMENT: Ink(244, italic=True),
        Role.FUNCTION: Ink(32),
        Role.TYPE: Ink(166),
        Role.HEADING: BOLD,
    },
    kept=Side(gutter=Ink(244)),
    added=Side(PLAIN, Ink(231, 28), Ink(231, 28)),
    removed=Side(Ink(167), Ink(231, 124), Ink(231, 124), has_syntax=False),
    title=BOLD,
    accent=Ink(32),
    faint=Ink(244),
    rule=Ink(244, dim=True),
    good=Ink(2),
    bad=Ink(167),
    warning=Ink(172),
    spelled=Ink(reverse=True),
)

# Each colour exactly, and as one of the 256. The nearest of those to a dark tint would be a grey.
_TINTS: dict[str, tuple[tuple[str, int], tuple[str, int]]] = {
    # name            dark               light
    "keyword":       (("#d49cf5", 183), ("#8a35c9", 91)),
    "string":        (("#a9d98c", 150), ("#2a6e1f", 22)),
    "constant":      (("#f5b072", 215), ("#a84d00", 130)),
    "comment":       (("#939cad", 247), ("#646d7a", 242)),
    "function":      (("#7fb9ff", 111), ("#1659c7", 26)),
    "type":          (("#6fd6d0", 80),  ("#00707a", 30)),
    "faint":         (("#828b9c", 245), ("#6e7683", 243)),
    "rule":          (("#3d4452", 239), ("#c9ced6", 251)),
    "good":          (("#68d185", 114), ("#17782f", 28)),
    "bad":           (("#ff8787", 210), ("#c4262e", 160)),
    "warning":       (("#f0c560", 221), ("#946200", 136)),
    "added":         (("#17321f", 22),  ("#e1f8e5", 194)),
    "added words":   (("#25603a", 28),  ("#a5e8b3", 157)),
    "removed":       (("#3d1d22", 52),  ("#ffe9e8", 224)),
    "removed words": (("#772d35", 88),  ("#ffb9b6", 217)),
}  # fmt: skip


def background_of(environment: Mapping[str, str]) -> Background | None:
    if named := environment.get(THEME_VARIABLE, "").strip().lower():
        if named not in list(Background):
            raise BadInput(
                f"{THEME_VARIABLE} is `{headline(named)}`, which is not a theme",
                "Set it to `dark` or `light`, or unset it.",
            )
        return Background(named)
    index = environment.get("COLORFGBG", "").rpartition(";")[2]
    if index not in map(str, range(16)):
        return None
    return Background.LIGHT if int(index) == 7 or int(index) > 8 else Background.DARK


def has_exact_colours(environment: Mapping[str, str]) -> bool:
    return environment.get("COLORTERM", "").lower() in ("truecolor", "24bit")


def palette_for(environment: Mapping[str, str], colour: bool) -> Palette:
    if not colour:
        return UNCOLOURED
    background = background_of(environment)
    return tinted(background, has_exact_colours(environment)) if background else EITHER


def row_of(painted: str, palette: Palette) -> Row:
    """A line that a `Painter` coloured, in the palette's inks."""
    inks = {
        Style.BOLD: palette.title,
        Style.DIM: palette.faint,
        Style.RED: palette.bad,
        Style.GREEN: palette.good,
        Style.YELLOW: palette.warning,
    }
    first, *rest = _PAINT.split(painted)
    row = [(first, PLAIN)]
    for codes, text in zip(rest[::2], rest[1::2], strict=True):
        ink = PLAIN
        for index, code in _CODE.findall(codes) if codes != "0" else ():
            ink = blend(ink, Ink(int(index)) if index else inks.get(code, palette.accent))
        row.append((text, ink))
    return [(text.expandtabs(4), ink) for text, ink in row if text]


def tinted(background: Background, exact: bool) -> Palette:
    tint: dict[str, Colour] = {
        name: both[background is Background.LIGHT][not exact] for name, both in _TINTS.items()
    }

    def side(name: str, sign: str) -> Side:
        # The 256 colours have no dark tints, and syntax colours are unreadable on the nearest substitutes.
        words = Ink(231 if background is Background.DARK and not exact else None, tint[f"{name} words"])
        return Side(Ink(back=tint[name]), Ink(tint[sign], tint[name]), words)

    syntax = {role: Ink(tint[role.name.lower()]) for role in Role if role.name.lower() in tint}
    syntax[Role.COMMENT] = Ink(tint["comment"], italic=True)
    syntax[Role.HEADING] = Ink(tint["function"], bold=True)
    return Palette(
        syntax,
        kept=Side(gutter=Ink(tint["faint"])),
        added=side("added", "good"),
        removed=side("removed", "bad"),
        title=BOLD,
        accent=Ink(tint["function"]),
        faint=Ink(tint["faint"]),
        rule=Ink(tint["rule"]),
        good=Ink(tint["good"]),
        bad=Ink(tint["bad"]),
        warning=Ink(tint["warning"]),
        spelled=Ink(tint["warning"], reverse=True),
    )
