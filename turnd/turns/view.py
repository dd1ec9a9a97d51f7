"""One look at the screen, in the forms that a profile's patterns read."""

import re
from typing import NamedTuple, Self

from turnd.terminal.screen import Screen


class ScreenView(NamedTuple):
    screen: str = ""  # Every row, without spaces at their ends or blank rows at the foot.
    cursor: str = ""  # The same down to the cursor's row, with wrapped lines whole.
    scrolled: int = 0

    @classmethod
    def of(cls, screen: Screen) -> Self:
        return cls("\n".join(screen.display).rstrip("\n"), screen.up_to_cursor(), screen.scrolled)

    def shows(self, text: str) -> bool:
        """Whether the start or the end of `text` is on the screen, however it was wrapped."""
        wanted, shown = squashed(text), squashed(self.screen)
        return wanted[:24] in shown or wanted[-24:] in shown


def squashed(text: str) -> str:
    """Text without what drawing adds or takes: white space, the sides of boxes and a painted cursor."""
    return re.sub(r"[\s\u200b│┃█▌▏]+", "", text)


def without_numbers(text: str) -> str:
    return re.sub(r" *\d+", "0", text)


def last_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    matches = list(pattern.finditer(text))
    return matches[-1] if matches else None
