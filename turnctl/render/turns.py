"""Turns as one line, and as the heading of their diff."""

from collections.abc import Iterator, Sequence

from turnctl.render.authors import Authors
from turnctl.render.conversation import conversation_facts, fact_lines
from turnctl.render.styles import Painter, Style, columns, padded
from turnctl.render.times import duration, full_moment, moment
from turnd.api.authors import caveat
from turnd.api.story import TurnProgress
from turnd.model import GIT, OUTSIDE, Change, Dialog, Outcome, Turn, TurnKind, author_of, is_subagent
from turnd.text import counted, headline, printable

_ANSWERS = {True: "approved", False: "denied", None: "answer unknown"}
_NAMES_LISTED = 4
_STATE_STYLES = {"pending": Style.YELLOW, "kept": Style.GREEN, "undone": Style.RED, "committed": Style.DIM}


def turn_author(turn: Turn) -> str:
    return OUTSIDE if turn.session is None else author_of(turn.session)


def prompt_line(turn: Turn, width: int = 72) -> str:
    if turn.prompt and turn.prompt.strip():
        return headline(turn.prompt, width)
    return "(changes with no session)" if turn.kind is TurnKind.BURST else "(no prompt recorded)"


def outcome_word(turn: Turn, paint: Painter) -> str:
    styles = {Outcome.COMPLETED: Style.DIM, Outcome.OPEN: Style.GREEN, Outcome.ERROR: Style.RED}
    return paint(turn.outcome, styles.get(turn.outcome, Style.YELLOW))


def state_words(progress: TurnProgress, paint: Painter, most_commits: int) -> str:
    """As in "undone", "committed 1a2b3c4" and "mixed: committed 1a2b3c4, pending"."""
    more = len(progress.commits) - most_commits
    commits = "".join(f" {commit[:7]}" for commit in progress.commits[-most_commits:]) + f" +{more}" * (
        more > 0
    )
    parts = [paint(part + commits * (part == "committed"), _STATE_STYLES[part]) for part in progress.parts]
    return "mixed: " * (len(parts) > 1) + ", ".join(parts)


def turn_line(
    turn: Turn,
    authors: Authors,
    paint: Painter,
    width: int | None,
    digits: int = 0,
    label: int = 0,
    progress: TurnProgress | None = None,
    place: str = "",
) -> str:
    """`digits` and `label` are the widths of its first columns, where turns are listed together."""
    author = turn_author(turn)
    number, who = f"{place}{turn.number}".rjust(digits), padded(authors.label(author), label)
    outcome = "" if turn.outcome is Outcome.COMPLETED else f"  [{outcome_word(turn, paint)}]"
    room = (width or 160) - len(number) - columns(who) - 18 - (len(turn.outcome) + 4 if outcome else 0)
    if progress and progress.state:
        outcome += f"  [{state_words(progress, paint, 1)}]"
        room -= len(state_words(progress, Painter(color=False), 1)) + 4
    when, prompt = paint(moment(turn.started), Style.DIM), prompt_line(turn, max(20, room))
    return f"{paint(number, Style.BOLD)}  {when}  {authors.painted(author, who)}  {prompt}{outcome}"


def warning_lines(turn: Turn, paint: Painter) -> Iterator[str]:
    return (paint(f"! {printable(warning)}", Style.YELLOW) for warning in turn.warnings)


def turn_heading(
    turn: Turn,
    changes: Sequence[Change],
    authors: Authors,
    paint: Painter,
    width: int | None = None,
    progress: TurnProgress | None = None,
) -> Iterator[str]:
    """All that is known of a turn but its diff. `changes` are those of its own that are being shown."""
    project, author = authors.project, turn_author(turn)
    lasted = "" if turn.ended is None else f", {duration(turn.ended - turn.started)}"
    title, when = (
        paint(f"Turn {turn.number}", Style.BOLD),
        paint(full_moment(turn.started) + lasted, Style.DIM),
    )
    yield f"{title}  {authors.painted(author)}  {when}  {outcome_word(turn, paint)}"
    for line in (turn.prompt or prompt_line(turn)).replace("\r\n", "\n").strip("\n").split("\n"):
        yield f"{paint('>', Style.DIM)} {printable(line, keep=chr(9))}"
    yield from warning_lines(turn, paint)
    state = {"State": [state_words(progress, paint, 6)] if progress and progress.state else []}
    yield from fact_lines(conversation_facts(project.story.conversation(turn), paint, width) | state, paint)
    session = authors.session(turn.session)
    subagents = {change.credit.author for change in changes if is_subagent(change.credit.author)}
    if session:
        subagents |= {
            sub.author for sub in project.authors.subagents(session.number) if sub.turn == turn.number
        }
    name = authors.description(author) if session and session.name else ""
    facts = {
        "Session": [name] if not prompt_line(turn, 60).startswith(name.rstrip("…")) else [],
        "Dialog": [_dialog_line(dialog) for dialog in turn.dialogs],
        "Subagent": [
            f"{authors.painted(sub, sub)}  {authors.description(sub)}"
            for sub in sorted(filter(None, subagents), key=lambda sub: (len(sub), sub))
        ],
        "Overlaps": [
            f"turn {other.number}, {authors.painted(turn_author(other))}: {prompt_line(other, 50)}"
            for other in project.timeline.overlapping(turn)
        ],
        "Meanwhile": list(_meanwhile_lines(project.timeline.meanwhile(turn), authors, paint)),
    }
    yield from fact_lines(facts, paint, repeat=True)


def _dialog_line(dialog: Dialog) -> str:
    answer = (
        "not answered" if dialog.answered is None and dialog.approved is None else _ANSWERS[dialog.approved]
    )
    return f"{answer}: {headline(dialog.text)}"


def _meanwhile_lines(changes: Sequence[Change], authors: Authors, paint: Painter) -> Iterator[str]:
    groups: dict[tuple[str | None, str | None], dict[str, None]] = {}
    for change in changes:
        credit = change.credit
        note = caveat(credit) if credit.candidates else credit.note
        groups.setdefault((credit.author, note), {})[change.path] = None
    for (author, note), paths in groups.items():
        listed = author != GIT and len(paths) <= _NAMES_LISTED
        what = printable(", ".join(map(paint.path, paths))) if listed else counted(len(paths), "file")
        yield f"{authors.painted(author)} changed {what}" + (f" ({headline(note)})" if note else "")
