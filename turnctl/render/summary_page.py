"""A summary as one page for a browser. It has no script, and its own policy forbids it to load anything."""

import base64
import hashlib
import html
from collections.abc import Iterator, Sequence
from pathlib import Path

from turnctl.render.summary_markdown import (
    check_outcome,
    is_by_hand,
    is_unreviewed,
    no_checks,
    overview,
    places,
)
from turnd.api.summary import Summary, SummaryFile, SummaryLine, SummaryTurn, WriterKind
from turnd.text import counted, headline, printable

_MOST_LINES = 3000  # Of one file's diff.
_LONGEST_LINE = 1000
_HUES = 6
_ROWS = {"+": "add", "-": "del", " ": "same"}
_WRITERS = {
    WriterKind.HAND: "by hand",
    WriterKind.LAYOUT: "layout only",
    WriterKind.UNKNOWN: "unknown",
    WriterKind.AGENT: "an agent",
}


def page(summary: Summary, project: str) -> str:
    style = Path(__file__).with_name("summary_page.css").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'"
    title = _text(f"{project}: {summary.description}")
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>{title}</title>\n<style>{style}</style>",
            f"<header><h1>{title}</h1><p>{overview(summary)}</p>",
            '<nav><a href="#commits">Commits</a> <a href="#checks">Checks</a> <a href="#changes">Changes</a> '
            '<a href="#turns">Turns</a></nav></header>\n<main>',
            *_sections(summary),
            "</main>\n<footer>Made by <code>turnctl summary</code> from turnd's record, and not by a model. "
            "What looked like a credential is masked.</footer>\n</html>\n",
        ]
    )


def _text(text: str) -> str:
    return html.escape(printable(text.replace("\r\n", "\n"), keep="\n\t"))


def _sections(summary: Summary) -> Iterator[str]:
    yield '<h2 id="commits">Commits</h2>'
    for commit in summary.commits:
        name = f"<code>{commit.id[:12]}</code> {_text(commit.subject)}" if commit.id else "Not committed"
        yield f"<h3>{name}</h3>"
        turns = [_turn_link(summary.turns[number], 160) for number in commit.turns]
        yield _list(turns, "No recorded turn is behind it.")
    yield '<h2 id="checks">Checks</h2>'
    checks = [
        f"<code>{_text(headline(c.command, 200))}</code> "
        f'<span class="{_status_class(None if c.is_compound else c.status)}">{check_outcome(c)}</span>'
        for c in reversed(summary.checks)
    ]
    yield _list(checks, no_checks(summary))
    dropped = [
        f"{_turn_link(t, 160)} <small>{t.dropped}</small>" for t in summary.turns.values() if t.dropped
    ]
    yield f"<h2>Tried and dropped</h2>{_list(dropped, '')}" if dropped else ""
    indexes = {file.path: index for index, file in enumerate(summary.files)}
    for heading, wanted in (("By hand", is_by_hand), ("Not reviewed", is_unreviewed)):
        found = places(summary, wanted)
        items = [
            f'<a href="#file-{indexes[path]}"><code>{_text(path)}</code></a> {lines}' for path, lines in found
        ]
        yield f"<h2>{heading}</h2>{_list(items, 'No lines.')}"
    yield '<h2 id="changes">Changes</h2>'
    yield "<p>Beside each added line is the turn that wrote it. A dot marks what nobody has reviewed.</p>"
    for index, file in enumerate(summary.files):
        yield from _file(file, summary, f' id="file-{index}"')
    yield '<h2 id="turns">Turns</h2>'
    for turn in summary.turns.values():
        yield from _turn(turn)


def _list(items: Sequence[str], otherwise: str) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>" if items else f"<p>{otherwise}</p>"


def _status_class(status: int | None) -> str:
    return "unsure" if status is None else "failed" if status else "passed"


def _turn_link(turn: SummaryTurn, width: int) -> str:
    prompt = _text(headline(turn.earlier_prompt or turn.prompt or "(no prompt recorded)", width))
    return f'<a href="#turn-{turn.number}"><b class="hue{turn.number % _HUES}">{turn.number}</b> {prompt}</a>'


def _turn(turn: SummaryTurn) -> Iterator[str]:
    facts = " · ".join(_text(fact) for fact in (turn.agent, turn.model, turn.dropped) if fact)
    yield f'<article id="turn-{turn.number}">'
    yield f'<h3><b class="hue{turn.number % _HUES}">Turn {turn.number}</b> <small>{facts}</small></h3>'
    if turn.earlier_prompt:
        yield f'<h4>Earlier prompt</h4><p class="said">{_text(turn.earlier_prompt.strip())}</p>'
    yield f'<h4>Prompt</h4><p class="said prompt">{_text((turn.prompt or "(not recorded)").strip())}</p>'
    if turn.answer:
        yield f'<h4>Answer</h4><p class="said">{_text(turn.answer)}</p>'
    if turn.commands:
        yield f"<details><summary>{counted(len(turn.commands), 'command')}</summary><ul>"
        for command, status in turn.commands:
            ending = "no exit status" if status is None else f"exit {status}"
            mark = f'<span class="{_status_class(status)}">{ending}</span>'
            yield f"<li><code>{_text(command)}</code> {mark}</li>"
        yield "</ul></details>"
    for file in turn.files:
        yield from _file(file, None, "")
    yield "</article>"


def _file(file: SummaryFile, summary: Summary | None, anchor: str) -> Iterator[str]:
    """With a `summary`, each added line is blamed."""
    lines = [line for hunk in file.hunks for line in hunk]
    added, removed = (sum(line.sign == sign for line in lines) for sign in "+-")
    counts = f'<span class="passed">+{added}</span> <span class="failed">-{removed}</span>' if lines else ""
    yield f'<details class="file"{anchor}{" open" * (len(lines) <= 400)}>'
    yield f"<summary><code>{_text(file.path)}</code> {counts}</summary><table>"
    room = _MOST_LINES
    for index, hunk in enumerate(file.hunks):
        yield '<tr class="gap"><td colspan="3">⋯</td></tr>' * bool(index and room > 0)
        for above, line in zip([None, *hunk], hunk[: max(0, room)], strict=False):
            blame = _blame(line, above, summary) if summary else ""
            text = _text(line.text[:_LONGEST_LINE]) + "…" * (len(line.text) > _LONGEST_LINE)
            number = f'<td class="number{" unreviewed" * is_unreviewed(line)}">{line.number or ""}</td>'
            yield f'<tr class="{_ROWS[line.sign]}">{blame}{number}<td class="code">{text}</td></tr>'
        room -= len(hunk)
    yield "</table>"
    if room < 0 or not lines:
        yield f"<p>{counted(-room, 'more line') + ' are left out.' if lines else 'No lines to show.'}</p>"
    yield "</details>"


def _blame(line: SummaryLine, above: SummaryLine | None, summary: Summary) -> str:
    """Only the first of a turn's lines in a row says so in words."""
    if line.writer is None:
        return '<td class="blame"></td>'
    turn = summary.turns.get(line.turn or 0)
    is_first = above is None or (above.writer, above.turn) != (line.writer, line.turn)
    if turn is None:
        return f'<td class="blame other">{_WRITERS[line.writer] * is_first}</td>'
    tip = _text(headline(turn.earlier_prompt or turn.prompt or "", 300))
    link = _turn_link(turn, 60) if is_first else f'<a href="#turn-{turn.number}" tabindex="-1">&nbsp;</a>'
    return f'<td class="blame hue{turn.number % _HUES}" title="{tip}">{link}</td>'
