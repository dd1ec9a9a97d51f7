"""`turnctl show`."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.output import Output
from turnctl.render.authors import Authors
from turnctl.render.code.palette import palette_for
from turnctl.render.places import not_recorded_lines, place_heading
from turnctl.render.stats import stat_lines, total_line
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import turn_heading, turn_line
from turnctl.render.view import View
from turnctl.selecting import catch_up_if_possible, mention_elsewhere, select
from turnd.api.selectors import PENDING, parse_selector
from turnd.api.work import Diff, Work
from turnd.errors import BadUsage
from turnd.text import counted, printable

_Function = TypeVar("_Function", bound=Callable[..., object])
_TURNS_LISTED = 20


class DiffForm(NamedTuple):
    as_patch: bool
    stat: bool
    full: bool
    side_by_side: bool
    unfold: bool
    as_json: bool

    def check(self, in_tool: bool = False) -> None:
        chosen = {"--patch": self.as_patch, "--tool": in_tool, "--stat": self.stat, "--json": self.as_json}
        chosen |= {"--full": self.full, "--side-by-side": self.side_by_side}
        names = [name for name, given in chosen.items() if given]
        if len(names) > 1 and names not in (["--stat", "--json"], ["--full", "--side-by-side"]):
            raise BadUsage(f"{names[0]} cannot be combined with {names[-1]}", "Choose one of them.")


def form_options(function: _Function) -> _Function:
    """The fields of a `DiffForm`."""
    options = [
        click.option("--patch", "-p", "as_patch", is_flag=True, help="Print a patch for `git apply`."),
        click.option("--stat", is_flag=True, help="List the files and their counts only."),
        click.option("--full", is_flag=True, help="Show whole files, with the changes in place."),
        click.option("--side-by-side", "-s", is_flag=True, help="Put the old lines beside the new."),
        click.option("--unfold", is_flag=True, help="Show the lines of lock files and generated files too."),
    ]
    function = json_option(function)
    for option in reversed(options):
        function = option(function)
    return function


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@form_options
@click.option(
    "--tool",
    is_flag=False,
    flag_value="",
    metavar="[COMMAND]",
    help="Open copies of each file in git's difftool, or in COMMAND.",
)
@click.option("--uncommitted", is_flag=True, help="For an author such as s2, show only its uncommitted work.")
def show(
    invocation: Invocation, selector: str | None, tool: str | None, uncommitted: bool, **options: bool
) -> None:
    """Show what a turn or another selection changed, and only that.

    SEL defaults to the latest turn that changed a file.
    """
    form = DiffForm(**options)
    form.check(tool is not None)
    if tool and selector is None and _is_selector(tool):  # As in `show --tool 7`.
        selector, tool = tool, ""
    if uncommitted or selector == PENDING:
        catch_up_if_possible(invocation)
    work = select(invocation, selector)
    work = work.for_writing() if uncommitted else work
    if tool is None:
        print_diff(invocation, work, form)
    else:
        from turnctl.difftool import open_in_tool

        for part in (work, *work.elsewhere()):
            open_in_tool(part.diff().files, tool, invocation.project.in_place(part), invocation.output.say)


def print_diff(invocation: Invocation, work: Work, form: DiffForm) -> None:
    output = invocation.output
    if form.as_patch:
        _print_patch(work.diff(), output)
        mention_elsewhere(invocation, work)
    elif form.as_json:
        output.json(work.diff().to_lazy_json(with_hunks=not form.stat))
    else:
        output.page(_lines(invocation, work, form))


def _is_selector(word: str) -> bool:
    try:
        parse_selector(word)
    except BadUsage:
        return False
    return True


def _lines(invocation: Invocation, work: Work, form: DiffForm) -> Iterator[str]:
    output, paint, diff = invocation.output, invocation.paint, work.diff()
    others, unrecorded = work.elsewhere(), work.not_recorded()
    view = View(
        palette_for(invocation.environment, output.color), output.width, None, form.full, form.side_by_side
    )
    authors = Authors(invocation.project.in_place(work), paint)
    for line in (*_heading(work, authors, paint, view.width), *not_recorded_lines(unrecorded, paint)):
        yield from view.prose(line)
    if diff.files:
        yield from _file_lines(diff, form, authors, paint, view)
    elif work.changes or not others:
        nothing = "No recorded file changed." if unrecorded else "No file changed."
        yield from ("", "Its changes cancel out." if work.changes else nothing)
    for other in others:
        yield from ("", *view.prose(paint(place_heading(other, paint), Style.BOLD)))
        there = Authors(invocation.project.in_place(other), paint)
        yield from _file_lines(other.diff(), form, there, paint.within(other.folder), view)


def _file_lines(diff: Diff, form: DiffForm, authors: Authors, paint: Painter, view: View) -> Iterator[str]:
    if form.stat:
        yield from ("", *stat_lines(diff.files, paint), total_line(diff.files, paint))
        return
    from turnctl.render.code.folding import Folding
    from turnctl.render.diff import diff_lines

    folding = None if form.unfold else Folding(diff.declared_generated(), diff.work.paths)
    yield from diff_lines(diff, authors, paint, view._replace(folding=folding))


def _heading(work: Work, authors: Authors, paint: Painter, width: int | None) -> Iterator[str]:
    progress = authors.project.story.progress(work.turns[-_TURNS_LISTED:])
    if turn := work.turn:
        yield from turn_heading(turn, work.changes, authors, paint, width, progress.of(turn.number))
        return
    yield paint(work.description[0].upper() + work.description[1:], Style.BOLD)
    if (author := work.selector.author) and (description := authors.description(author)):
        yield f"{authors.painted(author)}  {paint(description, Style.DIM)}"
    if (earlier := len(work.turns) - _TURNS_LISTED) > 0:
        yield paint(f"… {counted(earlier, 'earlier turn')}", Style.DIM)
    for turn in work.turns[-_TURNS_LISTED:]:
        digits = len(str(work.turns[-1].number))
        yield turn_line(turn, authors, paint, width, digits, progress=progress.of(turn.number))


def _print_patch(diff: Diff, output: Output) -> None:
    for file in diff.files:
        if not file.captured:
            reason = file.after.reason or file.before.reason
            output.say(
                f"Warning: the patch leaves out {printable(file.path)}, which was not captured: {reason}"
            )
        elif file.built_on:
            others = ", ".join(dict.fromkeys(f"c{edit.change.id}" for edit in file.built_on))
            output.say(f"Note: {printable(file.path)} includes others' edits that it built on: {others}")
    if output.is_terminal:
        text = b"".join(diff.patch()).decode(errors="surrogateescape")
        output.page(printable(line, keep="\t") for line in text.split("\n")[:-1])
    else:
        for section in diff.patch():
            output.raw(section)
