"""`turnctl changes`."""

from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import PATHS, Invocation, command, json_option
from turnctl.render.authors import UNKNOWN, Authors, caveat
from turnctl.render.shapes import Shape
from turnctl.render.stats import file_name, line_counts, name_width, status_letter
from turnctl.render.styles import Painter, Style, padded
from turnctl.selecting import catch_up_if_possible
from turnd.history.uncommitted import Share, UncommittedFile, uncommitted_files
from turnd.model import MANUAL_AGENT, session_of

_Work = dict[str | None, list[UncommittedFile]]


@command(rest=PATHS)
@click.argument("paths", nargs=-1, metavar="")
@json_option
def changes(invocation: Invocation, paths: tuple[str, ...], as_json: bool) -> None:
    """List the uncommitted work, by author."""
    catch_up_if_possible(invocation)
    store, output = invocation.store, invocation.output
    paint = Painter(output.color)
    authors = Authors(store, paint)
    work = _by_author(
        uncommitted_files(store, invocation.git, (*map(invocation.path, paths), *invocation.paths))
    )
    if as_json:
        output.json([_shape(author, files, authors) for author, files in work.items()])
    elif work:
        output.page(_lines(work, authors, paint))
    else:
        output.say("There is no uncommitted work.")


def _by_author(files: Sequence[UncommittedFile]) -> _Work:
    """Sessions in their order, each before its subagents; then the others."""

    def place(author: str | None) -> tuple[bool, int, int, str]:
        session, name = session_of(author), author or UNKNOWN
        return session is None, session or 0, len(name) if session else 0, name

    authors = sorted({author for file in files for author in file.shares}, key=place)
    return {author: [file for file in files if author in file.shares] for author in authors}


def _lines(work: _Work, authors: Authors, paint: Painter) -> Iterator[str]:
    width = name_width([file_name(file.path, file.old_path) for files in work.values() for file in files])
    for index, (author, files) in enumerate(work.items()):
        yield from [""] if index else []
        yield f"{authors.painted(author)}  {paint(authors.description(author), Style.DIM)}".rstrip()
        for file in files:
            share = file.shares[author]
            name = authors.painted(author, padded(file_name(file.path, file.old_path), width))
            facts = [] if share.whole else [line_counts(share.added, share.removed, paint)]
            if share.any_staged:
                part = f"staged +{share.staged_added} -{share.staged_removed}"
                facts.append(paint("staged" if share.all_staged else part, Style.GREEN))
            if others := _others(file, author):
                facts.append("shared with " + ", ".join(authors.painted(o, o or UNKNOWN) for o in others))
            if authors.agent(author) != MANUAL_AGENT:
                doubts = dict.fromkeys(caveat(change.credit) for change in share.changes.values())
                facts += [paint(f"({doubt})", Style.DIM) for doubt in doubts if doubt]
            yield "  ".join([f"  {status_letter(file.status, paint)} {name}", *facts]).rstrip()


def _others(file: UncommittedFile, author: str | None) -> list[str | None]:
    return sorted((other for other in file.shares if other != author), key=lambda other: other or UNKNOWN)


def _shape(author: str | None, files: Sequence[UncommittedFile], authors: Authors) -> Shape:
    return {
        "author": author,
        "agent": authors.agent(author),
        "description": authors.description(author),
        "files": [
            _file_shape(file, file.shares[author]) | {"shared_with": _others(file, author)} for file in files
        ],
    }


def _file_shape(file: UncommittedFile, share: Share) -> Shape:
    credits = [change.credit for change in share.changes.values()]
    return {
        "path": file.path,
        "old_path": file.old_path,
        "status": file.status,
        "added": share.added,
        "removed": share.removed,
        "staged": "all" if share.all_staged else "part" if share.any_staged else "none",
        "staged_added": share.staged_added,
        "staged_removed": share.staged_removed,
        "turns": sorted({credit.turn for credit in credits if credit.turn}),
        "changes": sorted(share.changes),
        "inferred": any(credit.evidence.inferred for credit in credits),
    }
