"""`turnctl why`."""

import re
from collections.abc import Iterator, Sequence

import click

from turnctl.invocation import Invocation, command, json_option
from turnctl.render.authors import Authors
from turnctl.render.conversation import excerpt, fact_lines
from turnctl.render.styles import Painter, Style
from turnctl.render.times import full_moment
from turnctl.render.turns import prompt_line
from turnctl.selecting import LINES, catch_up_if_possible, line_numbers
from turnd.api.authors import caveat
from turnd.api.plans import maker
from turnd.api.why import LineStory
from turnd.errors import BadUsage
from turnd.model import TurnKind
from turnd.text import counted, headline, printable

_LINES_SHOWN = 12


@command()
@click.argument("place", metavar="PATH:LINE")
@json_option
def why(invocation: Invocation, place: str, as_json: bool) -> None:
    """Tell a line's story: the prompt and answer behind it, what it replaced, and its commit.

    \b
    turnctl why cart.py:12
    turnctl why cart.py:12-20
    """
    found = re.fullmatch(rf"(.+):({LINES}):?", place, re.DOTALL)
    if found is None:
        raise BadUsage(
            f"`{headline(place)}` names no line", "Write it as in `turnctl why cart.py:12` or `:12-20`."
        )
    first, last = line_numbers(found[2], alone=True)
    path = invocation.follow_path(found[1])
    project, output = invocation.project, invocation.output
    if project.has_history:
        catch_up_if_possible(invocation)
    stories = project.why(path, first, last)
    if as_json:
        output.json([story.to_json(project.authors) for story in stories])
    else:
        paint = invocation.paint
        output.page(_lines(stories, Authors(project, paint), paint, output.width))


def _lines(
    stories: Sequence[LineStory], authors: Authors, paint: Painter, width: int | None
) -> Iterator[str]:
    told = set()  # A turn that wrote several stretches is quoted once.
    for index, story in enumerate(stories):
        first, last = story.lines[0][0], story.lines[-1][0]
        yield from [""] * bool(index)
        yield paint(f"{printable(paint.path(story.path))}:{first}" + f"-{last}" * (last > first), Style.BOLD)
        for number, text in story.lines[:_LINES_SHOWN]:
            shown = "(the whole file: it has no lines)" if text is None else printable(text, keep="\t")
            yield f"{paint(f'{number:>8} │', Style.DIM)} {shown}"
        yield from (paint(f"{'':>8} │ {more}", Style.DIM) for more in _more(story.lines))
        yield from fact_lines(_facts(story, story.turn not in told, authors, paint, width), paint)
        told.add(story.turn)


def _facts(
    story: LineStory, quote: bool, authors: Authors, paint: Painter, width: int | None
) -> dict[str, list[str]]:
    facts = {"Written": [_writer(story, authors, paint)]}
    if story.earlier and quote:
        facts["Earlier"] = excerpt(f"(turn {story.earlier.number}) {story.earlier.prompt}", width)
        facts["Proposed"] = excerpt(story.earlier_answer, width)
    if story.turn and story.turn.session:
        asked = story.turn.prompt or prompt_line(story.turn)
        facts["Prompt"] = excerpt(asked, width, most=20) if quote else [prompt_line(story.turn)]
        facts["Answer"] = excerpt(story.conversation.answer if quote else None, width, most=20)
    replaced = [paint("- " + printable(text, keep="\t"), Style.RED) for text in story.replaced[:_LINES_SHOWN]]
    writers = [
        f"written in turn {turn.number}: {prompt_line(authors.project.story.asking(turn))}"
        for turn in story.replaced_turns[:3]
    ]
    facts["Replaced"] = [*replaced, *_more(story.replaced), *writers]
    facts["Layout"] = [f"by {maker(story.laid_out_by)}"] if story.laid_out_by else []
    if commit := story.commit:
        by = "" if story.change else f" ({headline(commit.author)}, {full_moment(commit.time)})"
        facts["Commit"] = [f"{paint(commit.id[:12], Style.YELLOW)} {headline(commit.subject)}{by}"]
    else:
        facts["Commit"] = ["not committed"]
    facts["Resume"] = [printable(story.conversation.resume)] if story.conversation.resume and quote else []
    return facts


def _writer(story: LineStory, authors: Authors, paint: Painter) -> str:
    if story.noted:
        model = f" ({headline(story.noted.model)})" if story.noted.model else ""
        return f"by {headline(story.noted.agent)}{model}, as the commit's git note says"
    if story.change is None:
        return "by an unknown author: turnd did not see it written"
    place = f"{printable(story.worktree.label)}/" if story.worktree else ""
    authors = Authors(authors.project.in_place(story.worktree), paint) if story.worktree else authors
    credit, used = story.change.credit, story.conversation.model
    who = authors.painted(credit.author) + (f" ({headline(used)})" if used else "")
    doubt = None if story.turn and story.turn.kind is TurnKind.MANUAL else caveat(credit)
    when = paint(full_moment(story.change.time), Style.DIM)
    if story.turn and story.turn.session:
        return f"in turn {place}{story.turn.number} by {who}  {when}" + (f"  ({doubt})" if doubt else "")
    return f"by {who} ({doubt or authors.description(credit.author)}), c{story.change.id}  {when}"


def _more(items: Sequence[object]) -> list[str]:
    return [f"… {counted(len(items) - _LINES_SHOWN, 'more line')}"] if len(items) > _LINES_SHOWN else []
