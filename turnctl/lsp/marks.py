"""A buffer's pending hunks and blame, at the lines where the editor has them now."""

from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from turnctl.lsp.buffers import LineMap
from turnctl.lsp.targets import PENDING, Json, Target
from turnctl.render.authors import author_slot
from turnd.api import Project
from turnd.api.authors import AuthorDirectory, caveat
from turnd.api.blame import LineOrigin
from turnd.api.editing import FileReview, PlacedHunk, hunk_id
from turnd.model import Credit, Evidence
from turnd.text import headline, listed, printable


def byline(credit: Credit, authors: AuthorDirectory, worktree: str | None = None) -> str:
    """As in "turn 7, s2 claude". A question mark follows an author that is not certain."""
    who = "you" if credit.evidence is Evidence.EDITOR else authors.label(credit.author)
    where = f"{printable(worktree)}/" if worktree else ""
    return f"turn {where}{credit.turn}, " * bool(credit.turn) + who + "?" * bool(caveat(credit))


class Mark(NamedTuple):
    hunk: PlacedHunk
    first: int
    last: int
    added: Sequence[int]  # Without those that unsaved edits have changed.
    removed: Sequence[tuple[int, int]]  # The line above which some were removed, and how many.
    byline: str
    summary: str  # With the start of the prompt.

    @property
    def credit(self) -> Credit:
        return self.hunk.by_agents[-1].credit


class FileMarks:
    """`origin` and `blame_runs` read the history, so they belong in the snapshot that gave the marks."""

    def __init__(
        self, project: Project, review: FileReview, lines: list[str], old: "FileMarks | None"
    ) -> None:
        self._project = project
        self.review = review
        self.lines = lines
        self.map = LineMap(review.lines, lines)
        self._kept = [line for recorded in review.kept for line in self.map.shown(recorded)]
        self.target = Target(root=str(project.root), selection=PENDING, path=review.path)
        self._labels: list[tuple[str, str]] = (
            old._labels if old and old.review is review else _labels(project, review.hunks)
        )
        self.hunks = [
            self._place(hunk, *label) for hunk, label in zip(review.hunks, self._labels, strict=True)
        ]

    def target_of(self, marks: Sequence[Mark]) -> Json:
        return {**self._file, "hunks": [hunk_id(mark.hunk) for mark in marks]}

    def within(self, first: int, last: int) -> list[Mark]:
        """The hunks that touch these lines. One that added the first of them comes first."""
        found = [mark for mark in self.hunks if mark.first <= last and first <= mark.last]
        return sorted(found, key=lambda mark: first not in mark.added)

    def origin(self, line: int) -> LineOrigin | None:
        recorded = self.map.recorded(line)
        return None if recorded is None else self.review.origins[recorded]

    def to_json(self) -> Json:
        hunks = [
            {
                "line": mark.first,
                "last": mark.last,
                "added": mark.added,
                "removed": [{"line": line, "count": count} for line, count in mark.removed],
                "target": self.target_of([mark]),
            }
            for mark in self.hunks
        ]
        return {"hunks": hunks, "kept": self._kept, "target": self.target_of(self.hunks) if hunks else None}

    def blame_runs(self) -> list[Json]:
        runs, line, authors = [], 0, self._project.authors
        origins = map(self.origin, range(len(self.lines)))
        for _, same in groupby(origins, lambda origin: origin and (origin.credit, origin.worktree)):
            origin, *rest = same
            label = byline(origin.credit, authors) if origin and origin.author and not origin.worktree else ""
            if origin and origin.worktree:
                label = byline(
                    origin.credit, self._project.in_place(origin.worktree).authors, origin.worktree.label
                )
            summary = f"{label} · {headline(origin.prompt)}" if origin and origin.prompt else label
            color = author_slot(origin.author if origin else None)
            runs.append(
                {"line": line, "count": 1 + len(rest), "label": label, "summary": summary, "color": color}
            )
            line += 1 + len(rest)
        return runs

    @cached_property
    def _file(self) -> Json:
        return self.target.to_json()

    def _place(self, hunk: PlacedHunk, label: str, summary: str) -> Mark:
        added = [line for recorded in hunk.added for line in self.map.shown(recorded)]
        removed = [(self.map.near(place), len(texts)) for place, texts in hunk.removed]
        edited = (hunk.added[0], hunk.added[-1]) if len(added) < len(hunk.added) else ()
        lines = [*map(self.map.near, edited), *added, *(line for line, _ in removed)] or [0]
        return Mark(hunk, min(lines), max(lines), added, removed, label, summary)


def _labels(project: Project, hunks: Sequence[PlacedHunk]) -> list[tuple[str, str]]:
    authors, labels = project.authors, []
    credits = [[change.credit for change in hunk.by_agents] for hunk in hunks]
    prompts = project.editing.prompts({own[-1].turn or 0 for own in credits})
    for own in credits:
        label = byline(own[-1], authors)
        if len(turns := sorted({credit.turn for credit in own if credit.turn})) > 1:
            who = listed(byline(credit._replace(turn=None), authors) for credit in own)
            label = f"turns {listed(map(str, turns[:-1]))} and {turns[-1]}, {who}"
        prompt = prompts.get(own[-1].turn or 0)
        labels.append((label, f"{label} · {headline(prompt, 60)}" if prompt else label))
    return labels
