"""Every key of the screen. This table is what dispatches them, fills the footer and makes the help."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from turnctl.render.code.ink import BOLD, PLAIN, Row
from turnctl.review.acting import Acting
from turnctl.review.content import StatusMark
from turnctl.review.dialogs import TextBox
from turnctl.review.look import Look
from turnctl.review.moving import Moving
from turnctl.review.remarks import Remarks
from turnctl.review.state import ReviewState

_KEY_CELLS = 16
_NAMES = {
    "up": "↑", "down": "↓", "left": "←", "right": "→", "pageup": "pgup", "pagedown": "pgdn", "escape": "esc",
}  # fmt: skip


class Controls(NamedTuple):
    state: ReviewState
    moving: Moving
    acting: Acting
    remarks: Remarks


class Key(NamedTuple):
    keys: str  # Characters, or Textual's names for keys, with spaces between.
    meaning: str
    run: Callable[[Controls], Awaitable[None]]
    hint: Callable[[Controls], object] | None = None  # Its words in the footer, if it belongs there now.

    @property
    def names(self) -> list[str]:
        return [_NAMES.get(key, key).replace("ctrl+", "^") for key in self.keys.split()]


def _on_target(verb: str) -> Callable[[Controls], object]:
    return lambda ui: ui.state.noun and verb.format(ui.state.noun)


def _manual_hint(ui: Controls) -> object:
    outline = ui.state.tree.outline
    return "end turn" if outline.manual_turn else outline.is_empty and "start a turn"


def _select_hint(ui: Controls) -> object:
    return (ui.state.noun in ("hunk", "turn", "change") or ui.state.pane.has_selection) and "select"


def _assign_hint(ui: Controls) -> object:
    node, groups = ui.state.tree.node, ui.state.tree.outline.groups
    change = groups[node.group].change if node and not ui.state.shows_report else None
    return change and change.credit.candidates and "assign"


async def _suspend(ui: Controls) -> None:
    ui.state.host.action_suspend_process()


async def _quit(ui: Controls) -> None:
    ui.state.host.leave()


async def _help(ui: Controls) -> None:
    await ui.state.host.open_box(_help_box(ui.state.look), None)


KEYS = {
    "Act on what is selected, or else on what is at the cursor": (
        Key("A", "Assign: say whose work it is", lambda ui: ui.acting.assign(), _assign_hint),
        Key("space", "Keep, and go to the next pending hunk; or unkeep", lambda ui: ui.acting.keep(),
            _on_target("keep {}")),
        Key("u", "Undo", lambda ui: ui.acting.undo(), _on_target("undo")),
        Key("s", "Stage", lambda ui: ui.acting.stage(), _on_target("stage")),
        Key("!", "After a conflict, go ahead as it offers", lambda ui: ui.acting.insist(),
            lambda ui: ui.acting.offer),
        Key("C", "Commit", lambda ui: ui.acting.commit(),
            lambda ui: ui.state.pane.has_selection and "commit"),
        Key("r ctrl+r", "Redo: take back the latest undo", lambda ui: ui.acting.redo()),
        Key("x", "Select the line, or the turn in the tree", lambda ui: ui.moving.select(), _select_hint),
        Key("X", "Select all the lines of the hunk", lambda ui: ui.moving.select(whole_hunk=True)),
    ),
    "Move": (
        Key("n", "Next change, across files; in a search, next match", lambda ui: ui.moving.onward(1),
            lambda ui: "next match" if ui.state.pane.sought else ui.state.noun and "next"),
        Key("p N", "Previous change or match", lambda ui: ui.moving.onward(-1)),
        Key("]", "Next file", lambda ui: ui.moving.to_file(1)),
        Key("[", "Previous file", lambda ui: ui.moving.to_file(-1)),
        Key("j down", "Down", lambda ui: ui.moving.step(1)),
        Key("k up", "Up", lambda ui: ui.moving.step(-1)),
        Key("l right", "Open a group, or go to the page", lambda ui: ui.moving.inward()),
        Key("h left", "Close a group, or go to the tree", lambda ui: ui.moving.outward()),
        Key("enter", "Open or close a group", lambda ui: ui.moving.inward(toggle=True)),
        Key("tab", "The other pane", lambda ui: ui.moving.switch_pane()),
        Key("ctrl+d", "Half a screen down", lambda ui: ui.moving.turn_pages(0.5)),
        Key("ctrl+u", "Half a screen up", lambda ui: ui.moving.turn_pages(-0.5)),
        Key("pagedown ctrl+f", "A screen down", lambda ui: ui.moving.turn_pages(1)),
        Key("pageup ctrl+b", "A screen up", lambda ui: ui.moving.turn_pages(-1)),
        Key("g home", "Top", lambda ui: ui.moving.to_end(last=False)),
        Key("G end", "Bottom", lambda ui: ui.moving.to_end(last=True)),
        Key("J", "Scroll the page down, from either pane", lambda ui: ui.moving.scroll_page(3)),
        Key("K", "Scroll the page up", lambda ui: ui.moving.scroll_page(-3)),
        Key("@", "The latest turn that changed a file", lambda ui: ui.moving.to_latest()),
    ),
    "Answer the agent": (
        Key("c", "Comment on the line", lambda ui: ui.remarks.comment(),
            lambda ui: ui.state.viewer.active and ui.state.viewer.item.line is not None and "comment"),
        Key("y", "Copy the comments as a prompt", lambda ui: ui.remarks.gather(),
            lambda ui: (ui.state.viewer.comments or ui.state.agent_notes) and "copy prompt"),
        Key("e", "Edit the file at the line, in $EDITOR", lambda ui: ui.remarks.edit(), _on_target("edit")),
        Key("m", "Start or end a manual turn", lambda ui: ui.acting.manual_turn(), _manual_hint),
    ),
    "View": (
        Key("a", "Group by turn, or by author", lambda ui: ui.moving.regroup(),
            lambda ui: ui.state.noun and ("by author" if ui.state.grouping == "turn" else "by turn")),
        Key("w", "Go to another worktree", lambda ui: ui.moving.switch_worktree(),
            lambda ui: ui.state.other_worktrees and "worktree"),
        Key("v", "Side by side, or inline", lambda ui: ui.moving.toggle_sides(),
            lambda ui: ui.state.noun and ("inline" if ui.state.viewer.side_by_side else "side by side")),
        Key("/", "Search the pane", lambda ui: ui.moving.search(),
            lambda ui: ui.state.pane.count > 9 and "search"),
        Key("z", "Hide or show the tree", lambda ui: ui.moving.toggle_zoom()),
        Key("o", "Unfold a lock file or generated file", lambda ui: ui.moving.unfold()),
        Key("1", "The changes", lambda ui: ui.moving.open_tab(report=False),
            lambda ui: ui.state.shows_report and "changes"),
        Key("2", "The audit report on the session at the cursor", lambda ui: ui.moving.open_tab(report=True)),
        Key("t", "Light or dark", lambda ui: ui.moving.toggle_theme()),
        Key("escape", "Put away a conflict, selection or search; go back", lambda ui: ui.moving.back(),
            lambda ui: ui.state.pane.has_selection and "deselect"),
        Key("ctrl+z", "Suspend, as any program", _suspend),
        Key("q ctrl+c", "Quit", _quit, lambda ui: "quit"),
        Key("?", "Help", _help, lambda ui: "help"),
    ),
}  # fmt: skip

ALL_KEYS = [key for section in KEYS.values() for key in section]
BY_PRESS = {press: key for key in ALL_KEYS for press in key.keys.split()}


def _help_box(look: Look) -> TextBox:
    rows: list[Row] = []
    for heading, keys in KEYS.items():
        rows.append([(heading, BOLD)])
        rows += [
            [(f"  {' '.join(key.names)}".ljust(_KEY_CELLS), look.palette.accent), (key.meaning, PLAIN)]
            for key in keys
        ]
        rows.append([])
    rows.append([("Marks", BOLD)])
    for mark in StatusMark:
        sign, _, meaning = mark.value
        rows.append(
            [(f"  {sign} {mark.name.lower()}".ljust(_KEY_CELLS), mark.ink(look.palette)), (meaning, PLAIN)]
        )
    return TextBox(look, "Keys", "j k scroll · esc close", rows)
