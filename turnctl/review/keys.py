"""Every key of the screen. This table is what dispatches them, fills the footer and makes the help."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from turnctl.review.app import ReviewApp

_NAMES = {
    "up": "↑", "down": "↓", "left": "←", "right": "→", "pageup": "pgup", "pagedown": "pgdn", "escape": "esc",
}  # fmt: skip


class Key(NamedTuple):
    keys: str  # Characters, or Textual's names for keys, with spaces between.
    meaning: str
    run: "Callable[[ReviewApp], Awaitable[None]]"
    hint: "Callable[[ReviewApp], object] | None" = None  # Its words in the footer, if it belongs there now.

    @property
    def names(self) -> list[str]:
        return [_NAMES.get(key, key).replace("ctrl+", "^") for key in self.keys.split()]


def _on_target(verb: str) -> "Callable[[ReviewApp], object]":
    return lambda app: app.acting.noun and verb.format(app.acting.noun)


def _manual_hint(app: "ReviewApp") -> object:
    outline = app.work_tree.outline
    return "end turn" if outline.manual_turn else outline.is_empty and "start a turn"


KEYS = {
    "Act on the hunk, file, turn or author at the cursor": (
        Key("space", "Keep: mark as reviewed, or take the mark away", lambda app: app.acting.keep(),
            _on_target("keep {}")),
        Key("u", "Undo", lambda app: app.acting.undo(), _on_target("undo")),
        Key("s", "Stage", lambda app: app.acting.stage(), _on_target("stage")),
        Key("!", "After a conflict, go ahead as it offers", lambda app: app.acting.insist(),
            lambda app: app.acting.offer),
        Key("C", "Commit", lambda app: app.acting.commit()),
        Key("r ctrl+r", "Redo: take back the latest undo", lambda app: app.acting.redo()),
    ),
    "Move": (
        Key("n", "Next change, across files; in a search, next match", lambda app: app.moving.onward(1),
            lambda app: "next match" if app.pane.sought else app.acting.noun and "next"),
        Key("p N", "Previous change or match", lambda app: app.moving.onward(-1)),
        Key("]", "Next file", lambda app: app.moving.to_file(1)),
        Key("[", "Previous file", lambda app: app.moving.to_file(-1)),
        Key("j down", "Down", lambda app: app.moving.step(1)),
        Key("k up", "Up", lambda app: app.moving.step(-1)),
        Key("l right", "Open a group, or go to the page", lambda app: app.moving.inward()),
        Key("h left", "Close a group, or go to the tree", lambda app: app.moving.outward()),
        Key("enter", "Open or close a group", lambda app: app.moving.inward(toggle=True)),
        Key("tab", "The other pane", lambda app: app.moving.switch_pane()),
        Key("ctrl+d", "Half a screen down", lambda app: app.moving.turn_pages(0.5)),
        Key("ctrl+u", "Half a screen up", lambda app: app.moving.turn_pages(-0.5)),
        Key("pagedown ctrl+f", "A screen down", lambda app: app.moving.turn_pages(1)),
        Key("pageup ctrl+b", "A screen up", lambda app: app.moving.turn_pages(-1)),
        Key("g home", "Top", lambda app: app.moving.to_end(last=False)),
        Key("G end", "Bottom", lambda app: app.moving.to_end(last=True)),
        Key("J", "Scroll the page down, from either pane", lambda app: app.moving.scroll_page(3)),
        Key("K", "Scroll the page up", lambda app: app.moving.scroll_page(-3)),
        Key("@", "The latest turn that changed a file", lambda app: app.moving.to_latest()),
    ),
    "Answer the agent": (
        Key("c", "Comment on the line", lambda app: app.remarks.comment(),
            lambda app: app.viewer.active and app.viewer.item.line is not None and "comment"),
        Key("y", "Copy the comments as a prompt", lambda app: app.remarks.gather(),
            lambda app: (app.viewer.comments or app.remarks.notes) and "copy prompt"),
        Key("e", "Edit the file at the line, in $EDITOR", lambda app: app.remarks.edit(), _on_target("edit")),
        Key("m", "Start or end a manual turn", lambda app: app.acting.manual_turn(), _manual_hint),
    ),
    "View": (
        Key("a", "Group by turn, or by author", lambda app: app.moving.regroup(),
            lambda app: app.acting.noun and ("by author" if app.loader.grouping == "turn" else "by turn")),
        Key("v", "Side by side, or inline", lambda app: app.toggle_sides(),
            lambda app: app.acting.noun and ("inline" if app.viewer.side_by_side else "side by side")),
        Key("/", "Search the pane", lambda app: app.moving.search(),
            lambda app: app.pane.count > 9 and "search"),
        Key("z", "Hide or show the tree", lambda app: app.toggle_zoom()),
        Key("o", "Unfold a lock file or generated file", lambda app: app.moving.unfold()),
        Key("1", "The changes", lambda app: app.open_tab(report=False),
            lambda app: app.shows_report and "changes"),
        Key("2", "The audit report on the session at the cursor", lambda app: app.open_tab(report=True)),
        Key("t", "Light or dark", lambda app: app.toggle_theme()),
        Key("escape", "Put away a conflict or a search; go back", lambda app: app.moving.back()),
        Key("ctrl+z", "Suspend, as any program", lambda app: app.pause()),
        Key("q ctrl+c", "Quit", lambda app: app.action_quit(), lambda app: "quit"),
        Key("?", "Help", lambda app: app.show_help(), lambda app: "help"),
    ),
}  # fmt: skip

ALL_KEYS = [key for section in KEYS.values() for key in section]
BY_PRESS = {press: key for key in ALL_KEYS for press in key.keys.split()}
