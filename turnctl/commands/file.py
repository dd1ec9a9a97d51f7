"""`turnctl file`."""

from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import Invocation, command, json_option, transcripts_option
from turnctl.render.audit import route_words
from turnctl.render.authors import Authors
from turnctl.render.code.palette import palette_for
from turnctl.render.diff import diff_lines
from turnctl.render.styles import Painter, Style
from turnctl.render.times import full_moment
from turnctl.render.turns import prompt_line
from turnctl.render.view import View
from turnctl.selecting import audited_project
from turnd.api.audit import FileChange
from turnd.text import headline, printable


@command()
@click.argument("path")
@transcripts_option
@json_option
def file(invocation: Invocation, path: str, transcripts: bool, as_json: bool) -> None:
    """Show every change to one file, oldest first, with its prompt, route and diff."""
    path = invocation.follow_path(path)
    project, output = audited_project(invocation, transcripts), invocation.output
    edits = project.file_history(path)
    for sentence in project.audit.unseen():
        output.say(sentence)
    if as_json:
        output.json([edit.to_json() for edit in edits])
    elif edits:
        view = View(palette_for(invocation.environment, output.color), output.width, folding=None)
        paint = invocation.paint
        output.page(_lines(edits, Authors(project, paint), paint, view))
    else:
        output.say(f"{printable(invocation.paint.path(path))} has not changed since recording began.")


def _lines(edits: Sequence[FileChange], authors: Authors, paint: Painter, view: View) -> Iterator[str]:
    for index, (change, work) in enumerate(edits):
        facts = [
            paint(f"c{change.id}", Style.BOLD),
            *(f"turn {turn.number}" for turn in work.turns),
            authors.painted(change.credit.author),
            paint(full_moment(change.time), Style.DIM),
            route_words(change) or headline(change.credit.note or ""),
        ]
        yield from [""] if index else []
        yield "  ".join(facts).rstrip()
        yield from (
            f"{paint('>', Style.DIM)} {prompt_line(turn, max(20, (view.width or 160) - 2))}"
            for turn in work.turns
        )
        yield from filter(None, diff_lines(work.diff(), authors, paint, view))
