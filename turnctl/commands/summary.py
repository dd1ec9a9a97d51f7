"""`turnctl summary`."""

from pathlib import Path

import click

from turnctl.invocation import PATHS, Invocation, command, dry_run_option, json_option, refuse_empty
from turnctl.selecting import catch_up_if_possible, mention_elsewhere, select
from turnd.api.summary import summary_shape
from turnd.errors import BadUsage, TurndError
from turnd.text import printable

_PAGE_START = (
    b'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n<meta http-equiv="Content-Security-Policy"'
)


@command(rest=PATHS)
@click.argument("selector", metavar="[SEL]", required=False)
@click.option("--html", "page_path", metavar="FILE", help="Write an HTML page, which adds diffs and blame.")
@dry_run_option
@json_option
def summary(
    invocation: Invocation, selector: str | None, page_path: str | None, dry_run: bool, as_json: bool
) -> None:
    """Describe some work for a pull request: its prompts, its checks, and what nobody has reviewed.

    SEL defaults to this branch's commits, or to the latest session if the branch has none.

    \b
    turnctl summary main.. | gh pr create -F -
    """
    project, output = invocation.project, invocation.output
    if as_json and page_path is not None:
        raise BadUsage("--html cannot be combined with --json", "Choose one of them.")
    catch_up_if_possible(invocation)
    work = select(invocation, project.story.default_selector() if selector is None else selector)
    mention_elsewhere(invocation, work)
    found = work.summary(with_diffs=page_path is not None)
    if not (found.commits or found.turns or found.files):
        raise TurndError(f"There is nothing in {work.description}", "List the turns with `turnctl log`.")
    if as_json:
        output.json(summary_shape(found))
    elif page_path is None:
        from turnctl.render.summary_markdown import markdown

        output.lines(markdown(found).splitlines())
    else:
        from turnctl.render.summary_page import page

        refuse_empty(page_path)
        text = page(found, project.root.name).encode()
        if page_path == "-":
            output.raw(text)
            return
        _write(invocation.folder / page_path, text, dry_run)
        output.say(f"{'Would write' if dry_run else 'Wrote'} {printable(page_path)}.")


def _write(path: Path, page: bytes, dry_run: bool) -> None:
    """Writes the page. It replaces an earlier summary, but no other file."""
    try:
        if path.is_file() and path.stat().st_size:
            with path.open("rb") as file:
                if file.read(len(_PAGE_START)) != _PAGE_START:
                    raise TurndError(f"{path} exists, and is no summary", "Name another file, or remove it.")
        if not dry_run:
            path.write_bytes(page)
    except OSError as error:
        raise TurndError(f"Cannot write {path}: {error.strerror}", "Name another file.") from None
