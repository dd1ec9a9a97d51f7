"""`turnctl file`."""

from collections.abc import Iterator, Sequence

import click

from turnctl.auditing import open_history, transcripts_option
from turnctl.invocation import Invocation, command, json_option
from turnctl.render.audit import route_words
from turnctl.render.authors import Authors
from turnctl.render.code.palette import palette_for
from turnctl.render.diff import diff_lines
from turnctl.render.shapes import Shape, change_shape, detailed_file_shape
from turnctl.render.styles import Painter, Style
from turnctl.render.times import full_moment
from turnctl.render.turns import prompt_line
from turnctl.render.view import View
from turnctl.selecting import catch_up_if_possible
from turnd.errors import TurndError
from turnd.history.diff import SelectionDiff
from turnd.history.lineage import lineage
from turnd.history.report import route_of
from turnd.history.selection import Selection, Selector
from turnd.model import Change
from turnd.store.store import Store
from turnd.text import headline, printable


@command()
@click.argument("path")
@transcripts_option
@json_option
def file(invocation: Invocation, path: str, transcripts: bool, as_json: bool) -> None:
    """Show every change to one file, oldest first, with its prompt, route and diff."""
    path = invocation.path(path)
    history = open_history(invocation, transcripts)
    if history is None:
        catch_up_if_possible(invocation)
    store, output = invocation.store, invocation.output
    changes = _changes(store, path)
    if history:
        changes = [change for change in changes if change.credit.author]  # The rest only reveal lines.
        for sentence in history.unseen([]):
            output.say(sentence)
    diffs = (_diff(store, change) for change in changes)
    if as_json:
        output.json([_shape(diff) for diff in diffs])
    elif changes:
        view = View(palette_for(invocation.environment, output.color), output.width, folding=None)
        output.page(_lines(store, diffs, Painter(output.color), view))
    else:
        output.say(f"{printable(path)} has not changed since recording began.")


def _changes(store: Store, path: str) -> Sequence[Change]:
    if latest := store.ledger.latest_of(path):
        return [change for change in lineage(store, latest) if not change.crosses_file_set]
    if store.files.version(path).exists:
        return []
    if store.files.tree([path]):
        raise TurndError(f"{path or '.'} is a folder", "Name one file in it.")
    raise TurndError(
        f"Nothing is recorded of {path}", "Check the name. `turnctl report` lists changed files."
    )


def _diff(store: Store, change: Change) -> SelectionDiff:
    turn = store.turns.find(change.credit.turn) if change.credit.turn else None
    selection = Selection(
        Selector(change=change.id), f"change c{change.id}", [change], [turn] if turn else []
    )
    return SelectionDiff(store, selection)


def _lines(store: Store, diffs: Iterator[SelectionDiff], paint: Painter, view: View) -> Iterator[str]:
    authors = Authors(store, paint)
    for index, diff in enumerate(diffs):
        (change,), turns = diff.selection.changes, diff.selection.turns
        facts = [
            paint(f"c{change.id}", Style.BOLD),
            *(f"turn {turn.number}" for turn in turns),
            authors.painted(change.credit.author),
            paint(full_moment(change.time), Style.DIM),
            route_words(change) or headline(change.credit.note or ""),
        ]
        yield from [""] if index else []
        yield "  ".join(facts).rstrip()
        yield from (
            f"{paint('>', Style.DIM)} {prompt_line(turn, max(20, (view.width or 160) - 2))}" for turn in turns
        )
        yield from filter(None, diff_lines(diff, authors, paint, view))


def _shape(diff: SelectionDiff) -> Shape:
    (change,), turns = diff.selection.changes, diff.selection.turns
    details = detailed_file_shape(diff.files[0], 1) if diff.files else {}
    return {
        **{key: value for key, value in details.items() if key not in ("changes", "built_on")},
        **change_shape(change),
        "prompt": turns[0].prompt if turns else None,
        "route": route_of(change),
        "approval": change.credit.approval,
    }
