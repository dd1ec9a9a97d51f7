"""Authors as people see them: a label, a description, and a colour that is the same in every view."""

from turnctl.render.styles import Painter, Style
from turnd.api import Project
from turnd.model import OUTSIDE, session_of

# Of the 256 colours: mid tones, none of them the red or green of a diff.
_PALETTE = (33, 170, 37, 172, 99, 168, 67, 136, 133, 30)


def author_slot(author: str | None) -> int | None:
    """Which of the ten colours a session or subagent has; None for other authors."""
    if author is None or (session := session_of(author)) is None:
        return None
    subagent = int(author.partition(".")[2] or 0)
    return (session - 1 + 3 * subagent) % len(_PALETTE)


def author_color(author: str | None) -> int | None:
    """That colour's number in the 256-colour palette."""
    slot = author_slot(author)
    return None if slot is None else _PALETTE[slot]


class Authors:
    """The project's authors, with the means to paint them."""

    def __init__(self, project: Project, paint: Painter) -> None:
        self.project = project
        self._paint = paint
        directory = project.authors
        self.session, self.agent = directory.session, directory.agent
        self.label, self.description = directory.label, directory.description

    def painted(self, author: str | None, text: str | None = None) -> str:
        """The label, or other text, in the author's colour."""
        color = author_color(author)
        style = f"38;5;{color}" if color else Style.BOLD if author == OUTSIDE else Style.DIM
        return self._paint(self.label(author) if text is None else text, style)
