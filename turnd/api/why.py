"""The story of some lines: who wrote them and what was asked, what they replaced, and where they landed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from turnd.api.authors import AuthorDirectory
from turnd.api.backend import Backend
from turnd.api.blame import line_span, lines_from_other_worktrees, unrecorded_lines
from turnd.api.elsewhere import conversation_of
from turnd.api.shapes import Shape, change_shape, line_text
from turnd.api.worktrees import Worktree
from turnd.conversation import Conversation
from turnd.git.commits import BlamedInGit, Commit, git_blame, list_commits
from turnd.model import GIT, Change, Turn
from turnd.notes.format import Attester
from turnd.notes.git_notes import attesters_in, noted_commits
from turnd.store.weaves import Weaves
from turnd.views.blame import BlamedLine, blame, layout_sources, writers_of
from turnd.views.prompts import turn_agreed_to
from turnd.views.turn_states import TurnStates
from turnd.weave.cells import Line
from turnd.weave.rewrites import Rewrites

__all__ = ["Commit", "LineStory"]


@dataclass(frozen=True)
class LineStory:
    """Neighbouring lines that share one story. Whatever is not known is None."""

    path: str
    # Numbers and texts. A text is None for content that has no lines.
    lines: Sequence[tuple[int, str | None]]
    commit: Commit | None = None
    # For lines that turnd did not see written: their author by the commit's git note.
    noted: Attester | None = None
    change: Change | None = None  # The change that wrote the lines. Later reformatting does not count.
    turn: Turn | None = None
    conversation: Conversation = Conversation()  # noqa: RUF009 (it is immutable)
    earlier: Turn | None = None  # The turn before, where the prompt is no more than a "yes" to it.
    earlier_answer: str | None = None
    replaced: Sequence[str] = ()
    replaced_turns: Sequence[Turn] = ()  # The turns that had written the replaced lines.
    laid_out_by: Change | None = None
    # The other worktree from which git brought the lines, if any. `change` and `turn` are then from there.
    worktree: Worktree | None = None

    def to_json(self, authors: AuthorDirectory) -> Shape:
        authors = AuthorDirectory(self.worktree._backend) if self.worktree else authors
        author = self.change.credit.author if self.change else None
        earlier = self.earlier and {"turn": self.earlier.number, "prompt": self.earlier.prompt}
        return {
            "path": self.path,
            "lines": [{"line": number, "text": text} for number, text in self.lines],
            "author": author,
            "turn": self.turn and self.turn.number,
            "agent": self.noted.agent if self.noted else authors.agent(author),
            "model": self.noted.model if self.noted else self.conversation.model,
            "prompt": self.turn and self.turn.prompt,
            "answer": self.conversation.answer,
            "earlier": earlier and earlier | {"answer": self.earlier_answer},
            "replaced": self.replaced,
            "commit": self.commit and self.commit.id,
            "from_note": self.noted is not None,
            "change": self.change and change_shape(self.change),
            "laid_out_by": self.laid_out_by and change_shape(self.laid_out_by),
            "worktree": self.worktree and self.worktree.name,
            "resume": self.conversation.resume,
        }


def why(backend: Backend, path: str, first: int, last: int | None) -> list[LineStory]:
    lines = (
        blame(backend.store, path, through_layout=True)
        if backend.has_history
        else unrecorded_lines(backend, path)
    )
    span = line_span(path, len(lines), first, last)
    chosen = lines[span.start - 1 : span.stop - 1]
    teller = _Teller(backend, path, lines, chosen)
    stories = []
    for story, group in groupby(chosen, teller.story):
        texts = [(line.number, None if line.text is None else line_text(line.text)) for line in group]
        stories.append(replace(story, lines=texts))
    return stories


def _is_recorded(line: BlamedLine) -> bool:
    return line.change is not None and line.change.credit.author not in (None, GIT)


class _Teller:
    def __init__(
        self, backend: Backend, path: str, lines: list[BlamedLine], chosen: list[BlamedLine]
    ) -> None:
        self._store, self._git, self._path = backend.store_or_empty, backend.git, path
        self._backend = backend
        self._carried = lines_from_other_worktrees(backend, path, through_layout=True)
        own = [line for line in chosen if line.number not in self._carried]
        self._in_git: dict[int, BlamedInGit] = {}
        self._noted: dict[int, Attester] = {}
        self._commits: dict[str, Commit] = {}
        if recorded := [line.change.time for line in own if line.change and _is_recorded(line)]:
            self._weave = self._store.cached(Weaves).of_path(path)
            self._sources, self._rewrites = layout_sources(self._weave), Rewrites(self._weave)
            self._states = TurnStates(self._store, self._git, min(recorded))
        if len(recorded) < len(chosen) and backend.workspace.is_git and chosen[0].text is not None:
            content = b"".join(line.text or b"" for line in lines)
            self._in_git = git_blame(self._git, path, content, range(chosen[0].number, chosen[-1].number + 1))
            self._noted = attesters_in(self._git, self._in_git, noted_commits(self._git))
            if names := {line.commit for line in self._in_git.values()}:
                self._commits = {c.id: c for c in list_commits(self._git, "--no-walk", *names)}

    def story(self, line: BlamedLine) -> LineStory:
        if line.change and _is_recorded(line) and line.number not in self._carried:
            return self._recorded(self._weave.living[line.number - 1], line.change)
        blamed = self._in_git.get(line.number)
        commit = self._commits.get(blamed.commit) if blamed else None
        if source := self._carried.get(line.number):
            worktree, change = source
            there, number = worktree._backend, change.credit.turn or 0
            turn, said = there.store.turns.find(number), conversation_of(there, number)
            return LineStory(self._path, (), commit, None, change, turn, said, worktree=worktree)
        return LineStory(self._path, (), commit, self._noted.get(line.number))

    def _recorded(self, line: Line, change: Change) -> LineStory:
        store, weave = self._store, self._weave
        source = self._sources.get(line, line)
        turn = store.turns.find(change.credit.turn or 0)
        earlier = turn and turn_agreed_to(store, turn)
        written = frozenset([weave.atom(source, source.events[0])])
        commit = next(iter(self._states.holding(weave, written)), None)
        replaced = [x for x in self._rewrites.of(source, source.events[0]).removed if not x.whole]
        writers = writers_of(store, weave, [self._sources.get(x, x) for x in replaced])
        numbers = sorted({writer.credit.turn or 0 for writer in writers if writer} - {change.credit.turn})
        return LineStory(
            self._path,
            (),
            commit,
            change=change,
            turn=turn,
            conversation=conversation_of(self._backend, change.credit.turn or 0),
            earlier=earlier,
            earlier_answer=earlier and store.conversations.of_turn(earlier.number).answer,
            replaced=[line_text(x.text) for x in replaced],
            replaced_turns=list(filter(None, map(store.turns.find, numbers))),
            laid_out_by=None if source is line else weave.changes.get(line.owner),
        )
