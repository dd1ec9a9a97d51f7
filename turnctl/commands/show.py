"""`turnctl show`."""

from collections.abc import Iterator

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.output import Output
from turnctl.render.authors import Authors
from turnctl.render.code.palette import palette_for
from turnctl.render.stats import stat_lines, total_line
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import turn_heading, turn_line
from turnctl.render.view import View
from turnctl.selecting import catch_up_if_possible, select
from turnd.api.selectors import PENDING, parse_selector
from turnd.api.work import Diff, Work
from turnd.errors import BadUsage
from turnd.text import counted, printable

_TURNS_LISTED = 20


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@click.option("--patch", "-p", "as_patch", is_flag=True, help="Print a patch for `git apply`.")
@click.option("--stat", is_flag=True, help="List the files and their counts only.")
@click.option("--full", is_flag=True, help="Show whole files, with the changes in place.")
@click.option("--side-by-side", "-s", is_flag=True, help="Put the old lines beside the new.")
@click.option("--unfold", is_flag=True, help="Show the lines of lock files and generated files too.")
@click.option(
    "--tool",
    is_flag=False,
    flag_value="",
    metavar="[COMMAND]",
    help="Open copies of each file in git's difftool, or in COMMAND.",
)
@click.option(
    "--uncommitted", is_flag=True, help="Take an author as `undo` and `stage` do: its uncommitted work."
)
@json_option
def show(
    invocation: Invocation,
    selector: str | None,
    as_patch: bool,
    stat: bool,
    full: bool,
    side_by_side: bool,
    unfold: bool,
    tool: str | None,
    uncommitted: bool,
    as_json: bool,
) -> None:
    """Show what a turn or another selection changed, and only that.

    SEL is the latest turn that changed a file, unless it is given.
    """
    forms = {"--patch": as_patch, "--tool": tool is not None, "--stat": stat, "--json": as_json}
    _check_forms(forms | {"--full": full, "--side-by-side": side_by_side})
    if tool and selector is None and _is_selector(tool):  # As in `show --tool 7`.
        selector, tool = tool, ""
    if uncommitted or selector == PENDING:
        catch_up_if_possible(invocation)
    work = select(invocation, selector)
    project, output = invocation.project, invocation.output
    diff, paint = (work.for_writing() if uncommitted else work).diff(), Painter(output.color)
    if as_patch:
        _print_patch(diff, output)
    elif tool is not None:
        from turnctl.difftool import open_in_tool

        open_in_tool(diff.files, tool, project, output.say)
    elif as_json:
        output.json(diff.to_json(with_hunks=not stat))
    else:
        folding = None
        if not (unfold or stat):
            from turnctl.render.code.folding import Folding

            folding = Folding(diff.declared_generated(), work.paths)
        view = View(
            palette_for(invocation.environment, output.color), output.width, folding, full, side_by_side
        )
        output.page(_lines(diff, stat, Authors(project, paint), paint, view))


def _check_forms(chosen: dict[str, bool]) -> None:
    names = [name for name, given in chosen.items() if given]
    if len(names) > 1 and names not in (["--stat", "--json"], ["--full", "--side-by-side"]):
        raise BadUsage(f"{names[0]} cannot be combined with {names[-1]}", "Choose one of them.")


def _is_selector(word: str) -> bool:
    try:
        parse_selector(word)
    except BadUsage:
        return False
    return True


def _lines(diff: Diff, stat: bool, authors: Authors, paint: Painter, view: View) -> Iterator[str]:
    for line in _heading(diff.work, authors, paint, view.width):
        yield from view.prose(line)
    if not diff.files:
        yield from ("", "Its changes cancel out." if diff.work.changes else "No file changed.")
    elif stat:
        yield from ("", *stat_lines(diff.files, paint), total_line(diff.files, paint))
    else:
        from turnctl.render.diff import diff_lines

        yield from diff_lines(diff, authors, paint, view)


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
