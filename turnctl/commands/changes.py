"""`turnctl changes`."""

from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.caveats import Caveats
from turnctl.render.stats import file_name, line_counts, name_width, status_letter
from turnctl.render.styles import Painter, Style, padded
from turnctl.selecting import catch_up_if_possible
from turnd.api.authors import UNKNOWN, caveat
from turnd.api.changes import AuthorChanges
from turnd.model import MANUAL_AGENT


@command(rest=PATHS)
@click.argument("paths", nargs=-1, metavar="")
@json_option
def changes(invocation: Invocation, paths: tuple[str, ...], as_json: bool) -> None:
    """List the uncommitted work, by author."""
    catch_up_if_possible(invocation)
    project, output = invocation.project, invocation.output
    paint = invocation.paint
    work = project.changes((*map(invocation.path, paths), *invocation.paths))
    if as_json:
        output.json([each.to_json() for each in work])
    elif work:
        output.page(_lines(work, Authors(project, paint), paint))
    else:
        output.say("There is no uncommitted work.")


def _lines(work: Sequence[AuthorChanges], authors: Authors, paint: Painter) -> Iterator[str]:
    width = name_width([file_name(file.path, file.old_path, paint) for each in work for file in each.files])
    for index, (author, agent, description, files) in enumerate(work):
        yield from [""] if index else []
        yield f"{authors.painted(author)}  {paint(description, Style.DIM)}".rstrip()
        doubts = [
            [caveat(change.credit) for change in file.stats.changes.values() if agent != MANUAL_AGENT]
            for file in files
        ]
        caveats = Caveats(doubts)
        yield from (f"  {paint(line, Style.DIM)}" for line in caveats.legend)
        for file, own in zip(files, doubts, strict=True):
            share = file.stats
            name = authors.painted(author, padded(file_name(file.path, file.old_path, paint), width))
            facts = [] if share.whole else [line_counts(share.added, share.removed, paint)]
            if share.any_staged:
                part = f"staged +{share.staged_added} -{share.staged_removed}"
                facts.append(paint("staged" if share.all_staged else part, Style.GREEN))
            if others := file.shared_with:
                facts.append("shared with " + ", ".join(authors.painted(o, o or UNKNOWN) for o in others))
            facts += [paint(f"({doubt})", Style.DIM) for doubt in caveats.shown(own)]
            yield "  ".join([f"  {status_letter(file.status, paint)} {name}", *facts]).rstrip()
