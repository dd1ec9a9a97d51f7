"""The protocol's standard views of a buffer's marks: hints, lenses, inlay hints, hovers and code actions."""

from collections.abc import Iterator, Sequence

from lsprotocol import types
from pygls.workspace import PositionCodec

from turnctl.lsp.markdown import command_link, escaped, excerpt, fenced
from turnctl.lsp.marks import FileMarks, Mark, byline
from turnctl.lsp.targets import Json
from turnctl.render.times import moment
from turnd.api import Project
from turnd.api.authors import caveat
from turnd.api.comments import CommentPlace
from turnd.api.diffs import DiffLine, Sign
from turnd.model import Credit, Evidence, is_subagent, session_of
from turnd.text import counted, encoding_of

_VERBS = ("Keep", "Undo", "Stage")


def _command(title: str, action: str, target: Json) -> types.Command:
    return types.Command(title=title, command=f"turnctl.{action}", arguments=[target])


def _end_of(marks: FileMarks, line: int, codec: PositionCodec) -> types.Position:
    text = marks.lines[line] if marks.lines else ""
    return types.Position(line=line, character=len(text) if text.isascii() else codec.client_num_units(text))


def diagnostics(marks: FileMarks, codec: PositionCodec) -> list[types.Diagnostic]:
    def size(mark: Mark) -> str:
        added, removed = len(mark.hunk.added), sum(count for _, count in mark.removed)
        return f"+{added} -{removed}" if added or removed else "the whole file"

    return [
        types.Diagnostic(
            range=types.Range(
                start=types.Position(line=mark.first, character=0), end=_end_of(marks, mark.last, codec)
            ),
            message=f"Pending: {mark.summary} ({size(mark)})",
            severity=types.DiagnosticSeverity.Hint,
            source="turnd",
        )
        for mark in marks.hunks
    ]


def lenses(marks: FileMarks, extension: bool) -> Iterator[types.CodeLens]:
    for mark in marks.hunks:
        start, target = types.Position(line=mark.first, character=0), marks.target_of([mark])
        commands = [_command(verb, verb.lower(), target) for verb in _VERBS[:2]]
        if extension:  # In VS Code, `$(name)` would be drawn as an icon.
            title, turn = mark.summary.replace("$(", "$\u200b("), _whole_turn(marks, mark.credit)
            commands.append(
                types.Command(title=title, command="turnd.compare", arguments=[{"target": turn or target}])
            )
        yield from (
            types.CodeLens(range=types.Range(start=start, end=start), command=each) for each in commands
        )


def inlay_hints(marks: FileMarks, first: int, last: int, codec: PositionCodec) -> list[types.InlayHint]:
    return [
        types.InlayHint(position=_end_of(marks, mark.first, codec), label=f"← turn {turn}", padding_left=True)
        for mark in marks.hunks
        if first <= mark.first <= last and (turn := mark.credit.turn)
    ]


def code_actions(marks: FileMarks, first: int, last: int) -> list[types.CodeAction]:
    chosen = marks.within(first, last)[: 1 if first == last else None]
    if not chosen:
        return []
    these = f"this hunk ({chosen[0].byline})" if len(chosen) == 1 else f"these {len(chosen)} hunks"
    subjects = {these: marks.target_of(chosen)}
    subjects[f"this file ({counted(len(marks.hunks), 'pending hunk')})"] = marks.target_of(marks.hunks)
    credit = chosen[0].credit
    if turn := _whole_turn(marks, credit):
        subjects[f"all of turn {credit.turn}"] = turn
    commands = [
        _command(f"{verb} {subject}", verb.lower(), target)
        for subject, target in subjects.items()
        for verb in _VERBS
    ]
    place = _comment_place(marks, chosen[0], first)
    commands.append(_command("Comment for the agent…", "comment", marks.target.but(place=place).to_json()))
    return [
        types.CodeAction(title=each.title, kind=types.CodeActionKind.QuickFix, command=each)
        for each in commands
    ]


def hover(project: Project, marks: FileMarks, line: int, extension: bool) -> str | None:
    """Markdown. A line that no agent may have written has none, to leave room for other servers' hovers."""
    pending, parts = marks.within(line, line), []
    # Blame takes far longer than the marks do, so a pending line does without it.
    origin = None if any(line in mark.added for mark in pending) else marks.origin(line)
    if origin and (session_of(origin.author) or origin.evidence is Evidence.AMBIGUOUS):
        there = origin.worktree.label if origin.worktree else None
        heading, *story = _story(
            project.in_place(origin.worktree) if origin.worktree else project, origin.credit, there
        )
        parts.append([heading, _links(marks, origin.credit, None, there) * extension, *story])
    for mark in pending:
        heading, *story = _story(project, mark.credit)
        parts.append([heading, _links(marks, mark.credit, mark) * extension, *story, *_removed(mark)])
    return "\n\n---\n\n".join("\n\n".join(filter(None, part)) for part in parts) or None


def _whole_turn(marks: FileMarks, credit: Credit, worktree: str | None = None) -> Json | None:
    place = {"root": marks.target.root} | ({"worktree": worktree} if worktree else {})
    return place | {"selection": str(credit.turn)} if credit.turn else None


def _story(project: Project, credit: Credit, worktree: str | None = None) -> Iterator[str]:
    authors, turn = project.authors, project.turn(credit.turn) if credit.turn else None
    label = byline(credit, authors, worktree).removesuffix("?")
    task = authors.description(credit.author) if is_subagent(credit.author) else None
    facts = filter(None, [task, turn and moment(turn.started), caveat(credit)])
    yield " · ".join(
        [f"**{escaped(label[0].upper() + label[1:] if turn else label)}**", *map(escaped, facts)]
    )
    if turn and turn.prompt:
        yield fenced(excerpt(turn.prompt))
    if turn and (answer := project.story.conversation(turn).answer):
        yield from ("The agent answered:", fenced(excerpt(answer)))


def _removed(mark: Mark) -> Iterator[str]:
    if texts := [text for _, run in mark.hunk.removed for text in run]:
        yield f"Removed {counted(len(texts), 'line')}:"
        removed = b"-".join([b"", *texts])
        yield fenced(excerpt(removed.decode(encoding_of(removed), "replace")), "diff")


def _links(marks: FileMarks, credit: Credit, mark: Mark | None, worktree: str | None = None) -> str:
    """Diff editors have no lenses, so the hover carries the actions too."""
    verbs: Sequence[str] = _VERBS if mark else ()
    target = marks.target_of([mark] if mark else [])
    links = [command_link(verb, f"turnctl.{verb.lower()}", [target]) for verb in verbs]
    if turn := _whole_turn(marks, credit, worktree):
        links.append(command_link("Open the turn", "turnd.compare", [{"target": turn}]))
    return " · ".join(links)


def _comment_place(marks: FileMarks, mark: Mark, line: int) -> CommentPlace:
    hunk, recorded = mark.hunk, marks.map.recorded(line)
    group = str(mark.credit.turn or f"c{hunk.by_agents[-1].id}")
    if hunk.added:
        index = recorded if recorded is not None and recorded in hunk.added else hunk.added[0]
        shown = DiffLine(Sign.ADDED, marks.review.lines[index], None, index + 1)
    else:
        index, texts = hunk.removed[0] if hunk.removed else (0, [b""])
        shown = DiffLine(Sign.REMOVED, texts[0], index + 1, None)
    return CommentPlace.of(group, hunk.by_agents[-1].path, shown)
