"""The files of a group, and the pages about them. These are jobs for the reader's thread."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from turnctl.invocation import Invocation
from turnctl.render.audit import report_lines
from turnctl.render.authors import Authors
from turnctl.render.code.folding import Folding
from turnctl.render.code.listing import Listing, listing_of
from turnctl.render.code.palette import Palette
from turnctl.render.file_heading import built_on_lines, file_heading
from turnctl.render.places import not_recorded_lines, place_heading
from turnctl.render.stats import stat_lines
from turnctl.render.styles import Painter, Style
from turnctl.render.turns import turn_heading
from turnctl.review.content import FileEntry, Group, Node, Page, PageFile
from turnctl.review.reader import Reader
from turnd.api.diffs import FileDiff
from turnd.api.work import Diff
from turnd.errors import TurndError
from turnd.text import counted, printable

_PAINT = Painter(True)
_KEPT_GROUPS = 200
_KEPT_LISTINGS = 60
# A group's page is for a glance. Each file has a page of its own.
_OVERVIEW_FILES = 25
_OVERVIEW_LINES = 400
_OVERVIEW_FILE_LINES = 3000


class GroupWork(NamedTuple):
    diff: Diff
    files: dict[int, FileDiff]


class Pages:
    def __init__(self, invocation: Invocation, reader: Reader) -> None:
        self._invocation = invocation
        self._reader = reader
        self._work: dict[str, GroupWork] = {}
        self._stale: set[str] = set()
        self._listings: dict[FileDiff, Listing | None] = {}
        self.unfolded: set[Node] = set()

    def go_stale(self) -> None:
        self._stale = set(self._work)

    def work(self, group: str) -> GroupWork:
        """A group as the commands that write take it. Unchanged files keep what was worked out."""
        before = self._work.pop(group, None)
        if before and group not in self._stale:
            return self._work.setdefault(group, before)
        work = self._reader.project.select(group, self._invocation.paths).for_writing()
        diff = work.diff()
        files = {file.changes[0].id: file for file in diff.files}
        for key, old in before.files.items() if before and not work.is_uncommitted else ():
            if key in files and old.changes == files[key].changes:
                files[key] = old
        self._stale.discard(group)
        if len(self._work) >= _KEPT_GROUPS:
            del self._work[next(iter(self._work))]
        return self._work.setdefault(group, GroupWork(diff, files))

    def entries(self, group: str) -> dict[int, FileEntry]:
        return {
            key: FileEntry(
                file.path,
                file.status,
                file.counts,
                [*dict.fromkeys(change.credit.author for change in file.changes)],
                frozenset(change.id for change in file.changes),
                file.after.size,
            )
            for key, file in self.work(group).files.items()
        }

    def files_elsewhere(self, group: str) -> int:
        """How many files it changed in other worktrees and repositories."""
        return sum(len(other.diff().files) for other in self.work(group).diff.work.elsewhere())

    def page(self, node: Node, group: Group, palette: Palette) -> Page:
        work = self.work(node.group)
        if node.file not in work.files:
            return self._overview(node, group, work)
        file = work.files[node.file]
        is_fresh = file not in self._listings  # Else the screen may be drawing it.
        section = self._section(node, work, file, Folding(work.diff.declared_generated([file])))
        if section.listing:
            # Loading a lexer is better done here than while drawing.
            sheet = section.listing.sheet
            for index in section.listing.spans[0][:40] if section.listing.spans and is_fresh else ():
                sheet.painted(index, palette)
        return Page(node, section.painted_heading, sections=[section])

    def report(self, selector: str | None, width: int) -> Page:
        project = self._reader.project
        work = project.select(selector or project.audit.latest_session(), self._invocation.paths)
        title, *lines = report_lines(work.report(), Authors(project, _PAINT), _PAINT, width)
        return Page(Node(work.description), title, lines)

    def listing(self, file: FileDiff) -> Listing | None:
        found = self._listings.pop(file) if file in self._listings else listing_of(file)
        if len(self._listings) >= _KEPT_LISTINGS:
            del self._listings[next(iter(self._listings))]
        return self._listings.setdefault(file, found)

    def _overview(self, node: Node, group: Group, work: GroupWork) -> Page:
        selection, files = work.diff.work, work.files
        authors = Authors(self._reader.project, _PAINT)
        if group.turn:
            title, *intro = turn_heading(group.turn, selection.changes, authors, _PAINT)
        else:
            title = _PAINT(selection.description[0].upper() + selection.description[1:], Style.BOLD)
            intro = [f"{authors.painted(group.author)}  {authors.description(group.author)}"]
            if candidates := group.change and group.change.credit.candidates:
                who = " or ".join(map(authors.label, candidates))
                intro = [
                    _PAINT(f"It may be the work of {who}, or yours. Press A to say whose.", Style.YELLOW)
                ]
        if unsure := selection.ambiguous:
            names = printable(", ".join(f"c{change.id} {change.path}" for change in unsure[:5]))
            count = counted(len(unsure), "ambiguous change")
            intro.append(
                _PAINT(
                    f"! {count} may be part of this: {names}. Press A on its ? row in the tree.", Style.YELLOW
                )
            )
        sections = list(self._first_sections(node, work))
        others, unrecorded = selection.elsewhere(), selection.not_recorded()
        intro += not_recorded_lines(unrecorded, _PAINT)
        outro = []
        if rest := len(files) - len(sections):
            outro = ["", _PAINT(f"… and {counted(rest, 'more file')}, in the tree.", Style.DIM)]
        elif not files and (selection.changes or not others):
            nothing = "No recorded file changed." if unrecorded else "No file changed."
            outro = ["", _PAINT("Its changes cancel out." if selection.changes else nothing, Style.DIM)]
        for other in others:
            there = other.diff().files
            heading = _PAINT(place_heading(other, _PAINT), Style.BOLD)
            outro += ["", f"{heading}  {_PAINT('Press w to review it there.', Style.DIM)}"]
            outro += stat_lines(there[:_OVERVIEW_FILES], _PAINT)
            if there[_OVERVIEW_FILES:]:
                outro.append(_PAINT(f"… and {counted(len(there) - _OVERVIEW_FILES, 'more file')}", Style.DIM))
        return Page(node, title, intro, sections, outro)

    def _first_sections(self, node: Node, work: GroupWork) -> Iterator[PageFile]:
        files = list(work.files.items())[:_OVERVIEW_FILES]
        folding, room = Folding(work.diff.declared_generated([file for _, file in files])), _OVERVIEW_LINES
        for key, file in files:
            size = sum(file.counts or ())
            section = self._section(Node(node.group, key), work, file, folding, size <= _OVERVIEW_FILE_LINES)
            size = sum(map(len, section.listing.spans)) if section.listing else 0
            if size > _OVERVIEW_FILE_LINES:
                section, size = self._section(Node(node.group, key), work, file, folding, False), 0
            yield section
            if (room := room - size) < 0:
                return

    def _section(
        self, node: Node, work: GroupWork, file: FileDiff, folding: Folding, lines: bool = True
    ) -> PageFile:
        authors, listing, notes = Authors(self._reader.project, _PAINT), None, []
        try:
            if node not in self.unfolded and (reason := folding.reason(file)):
                notes.append(_PAINT(f"Folded: {reason}. Press o to see its lines.", Style.DIM))
            elif not lines:
                notes.append(_PAINT("It is long: open it from the tree.", Style.DIM))
            elif (listing := self.listing(file)) is None:
                notes.append(_PAINT("There are no lines to show.", Style.DIM))
            else:
                notes += (line for edit in file.built_on for line in built_on_lines(edit, authors, _PAINT))
        except TurndError as error:
            notes += painted_error(error)
        heading = printable(file.path)
        with suppress(TurndError):
            heading = file_heading(file, work.diff.work.turns, listing, authors, _PAINT)
        return PageFile(file, heading, listing, notes)


def painted_error(error: TurndError) -> list[str]:
    first, *rest = (printable(line, keep="\t") for line in error.message.split("\n"))
    return [_PAINT(first, Style.RED), *rest, *(printable(line) for line in (error.hint or "").splitlines())]
