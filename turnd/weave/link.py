"""The only judge of which lines came back. Its verdicts are stored, so that every view has the same ones.

An added line is new, and is its writer's, unless there is evidence that it came back:

- turnd wrote it, and recorded which work it took out;
- the file is again exactly an earlier version;
- the change puts back, in their places, all the lines that one earlier change removed;
- git added it or had removed it, and all that one change wrote in that place is back;
- a turn emptied the file and filled it again, which is one edit caught halfway.

What turnd removed comes back only through turnd or git: whoever writes it again has written it. A partial
likeness revives nothing.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice

from turnd.model import GIT, TURNCTL, Change, Version
from turnd.textdiff.lines import diff_lines, is_distinctive
from turnd.weave.atoms import BASELINE, Marks
from turnd.weave.cells import Cell, Edit, Line, edits_between
from turnd.weave.in_git import difference, locate, positions_with
from turnd.weave.order import Splice, carried, named_runs
from turnd.weave.passing import is_round_trip, is_same_work, only_in_passing
from turnd.weave.replay import Link, Step, Weave
from turnd.weave.states import without

_REMOVALS_WEIGHED = 8  # How many earlier removals to try: the latest that share a line with the change.

# The lines of a new version. Those that are new have no events.
_Lines = list[Line]


class Linker:
    """Links one file's changes, in order. The caller advances the weave after each."""

    def __init__(self, weave: Weave) -> None:
        self._weave = weave
        self._positions = {_content(weave.start): BASELINE}  # When the file last had each content.
        self._removers: dict[bytes, list[int]] = {}  # By the text of a line.
        self._indexed = 0

    def link(self, step: Step, is_text: bool, taken_out: Marks | None = None) -> Link:
        """`is_text` says whether the new version has lines. `taken_out` is what turnd recorded of it."""
        weave, change = self._weave, step.change
        self._catch_up()
        link = Link(change.id, as_lines=is_text and step.edits is None)
        if change.credit.author == TURNCTL:
            lines, marks = self._written_by_turnd(step, is_text, taken_out)
            return self._to(lines, step, link._replace(taken_out=marks))
        found = None if step.keeps_content else self._earlier_version(step, is_text)
        if found is None and not weave.replaces_whole(step):
            found = self._refilled(step) or self._with_removals_back(step)
        if found is not None:
            link = self._to(found, step, link)
        elif not weave.replaces_whole(step):
            link = link._replace(splices=_sparing_last_line(weave.living, step))
        reverses = self._reversed_by(step, link)
        return link._replace(reverses=reverses) if reverses else link

    def link_copy(self, step: Step, is_text: bool, original: Sequence[Line]) -> Link:
        """For a file that comes back under its old name while it also lives on under a new one."""
        returning = named_runs(enumerate(line.id for line in original))
        return Link(step.change.id, returning=returning, as_lines=is_text and step.edits is None)

    def _catch_up(self) -> None:
        weave = self._weave
        fresh = len(weave.changes) - self._indexed
        for number in sorted(islice(reversed(weave.changes), fresh)):
            self._positions[_content(weave.changes[number].after)] = number
            for edit in weave.edits[number]:
                for line in edit.removed:
                    self._removers.setdefault(_ended(line.text), []).append(number)
        self._indexed += fresh

    def _to(self, lines: _Lines, step: Step, link: Link) -> Link:
        """`link`, with the splices and returning lines that turn the living lines into `lines`."""
        edits = edits_between(link.change, self._weave.living, lines)
        splices = [Splice(edit.old_start, len(edit.removed), len(edit.added)) for edit in edits]
        added = (place for edit in edits for place in enumerate(edit.added, edit.new_start))
        return link._replace(
            splices=None if self._weave.replaces_whole(step) or splices == step.splices else splices,
            returning=named_runs((index, line.id) for index, line in added if line.events),
        )

    def _written_by_turnd(self, step: Step, is_text: bool, marks: Marks | None) -> tuple[_Lines, Marks]:
        weave, after = self._weave, step.change.after
        if marks is not None:
            state = without(weave, weave.expand(marks))
            if state.coherent and _content(state.version()[0]) == _content(after):
                return list(state.lines) if after.exists else [], marks
        # A discard writes git's content, and format 1 recorded no atoms.
        state = locate(weave, [step.change.path], after, step.read() if is_text else None)
        if step.keeps_content:
            state = state._replace(lines=weave.living)
        elif not weave.replaces_whole(step) and (positions := positions_with(weave, after)):
            state = state._replace(lines=weave.at(positions[-1]))
        elif weave.replaces_whole(step):
            state = state._replace(lines=[Line(x.text) if x.alive else x for x in state.lines])
        if not marks:
            return list(state.lines), weave.compact(difference(weave, state).atoms(weave))
        # An undo through a formatter's work may leave some of that work as it is.
        staying = {line for line in state.lines if line.alive}
        edits = (edit for change in marks for edit in weave.edits.get(change, ()))
        spared = (weave.atoms_in(edit) for edit in edits if edit.added and staying.issuperset(edit.added))
        return list(state.lines), weave.compact(weave.expand(marks).difference(*spared))

    def _earlier_version(self, step: Step, is_text: bool) -> _Lines | None:
        weave, change = self._weave, step.change
        position = self._positions.get(_content(change.after)) if change.after.digest else None
        lines = [] if position is None else weave.at(position)
        if any(self._was_only_shown(line, change) for line in lines):
            position = max(positions_with(weave, change.after, lasting_only=True), default=None)
            lines = [] if position is None else weave.at(position)
        if position is None or not lines or bool(lines[0].whole) == is_text:
            return None
        if weave.replaces_whole(step) and any(line.alive for line in lines):
            return None
        returning = [line for line in lines if not line.alive]
        if all(is_round_trip(other, change) for other in weave.changes.values() if other.id > position):
            return lines
        if any(weave.changes[x.maker].credit.author == TURNCTL or weave.is_undone(x) for x in returning):
            return None
        revives_more = step.edits is not None and len(returning) > sum(len(e.added) for e in step.edits)
        if revives_more and not _replaces_blocks(weave.living, lines):
            return None  # It would swap living lines for equal ones by another writer.
        removers = {weave.changes[line.events[-1]].credit.author for line in returning}
        telling = any(line.whole or is_distinctive(line.text) for line in returning)
        return lines if telling or removers <= {change.credit.author, GIT} else None

    def _was_only_shown(self, line: Line, change: Change) -> bool:
        """Whether another turn wrote a line in passing. An agent did not write what its stash put there."""
        writer = self._weave.changes[line.events[0]] if only_in_passing(self._weave, line) else None
        return bool(writer and writer.credit.turn and not is_same_work(writer, change))

    def _refilled(self, step: Step) -> _Lines | None:
        weave, change = self._weave, step.change
        emptying = None if weave.living else next(reversed(weave.changes.values()), None)
        if not (emptying and change.credit.turn and is_same_work(emptying, change) and change.after.size):
            return None
        old = weave.at(emptying.id - 1)
        return _matched(old, step.read()) if old and not old[0].whole else None

    def _with_removals_back(self, step: Step) -> _Lines | None:
        weave, change = self._weave, step.change
        added = {_ended(text) for edit in step.edits or () for text in edit.added}
        removers = {
            n for text in added & self._removers.keys() if is_distinctive(text) for n in self._removers[text]
        }
        removals = [runs for n in sorted(removers, reverse=True) if (runs := self._runs(n, change, added))]
        if not removals:
            return None
        weave.rank_lines()
        texts = step.read()
        kept = len(weave.living) - sum(edit.removed for edit in step.edits or ())
        accepted: list[list[_Lines]] = []
        for runs in removals[:_REMOVALS_WEIGHED]:
            others = [line for removal in accepted for run in removal for line in run]
            while runs:
                lines = set(_matched(_in_order(weave.living, others, *runs), texts))
                whole = [run for run in runs if lines.issuperset(run)]
                if sum(line.alive for line in lines) < kept or not lines.issuperset(others):
                    break
                if len(whole) == len(runs):
                    accepted.append(runs)
                    break
                runs = whole if self._by_git(runs[0][0].events[-1], change) else []
        found = self._exact_returns(accepted, texts, change)
        best = found or _matched(weave.living, texts)
        moved = [self._return_nearby(best, runs, change) for runs in removals[:_REMOVALS_WEIGHED]]
        return best if any(moved) else found

    def _return_nearby(self, lines: _Lines, runs: list[_Lines], change: Change) -> bool:
        """Revives runs that are back on the other side of lines that came while they were gone."""
        weave, places = self._weave, []
        waiting = list(runs) if set(lines).isdisjoint(line for run in runs for line in run) else []
        for edit in edits_between(change.id, weave.living, lines) if waiting else ():
            passage: _Lines = []
            for run in waiting:
                there = edit.added[len(passage) : len(passage) + len(run)]
                if len(there) == len(run) and all(
                    not y.events and x.can_read(y.text) for x, y in zip(run, there, strict=True)
                ):
                    passage += run
            if passage and len(passage) == len(edit.added) and self._can_come(passage, edit, lines):
                places.append((edit.new_start, passage))
                waiting = [run for run in waiting if run[0] not in passage]
        if not places or (waiting and not self._by_git(runs[0][0].events[-1], change)):
            return False
        for start, passage in places:
            lines[start : start + len(passage)] = passage
        return True

    def _can_come(self, passage: _Lines, edit: Edit, version: _Lines) -> bool:
        """Whether `passage` can move to an edit's place, without any other line of the new `version`."""
        lines, living = self._weave.lines, self._weave.living
        start = living[edit.old_start - 1].rank + 1 if edit.old_start else 0
        below = edit.old_start + len(edit.removed)
        stop = living[below].rank if below < len(living) else len(lines)
        moves = carried(lines[:start], set(passage)), carried(lines[stop:][::-1], set(passage))
        return all(moving is not None and set(moving).isdisjoint(version) for moving in moves)

    def _runs(self, remover: int, change: Change, added: set[bytes]) -> list[_Lines]:
        """The lines that `remover` removed and that may be back, in the runs that must each return whole."""
        weave = self._weave
        if weave.changes[remover].credit.author == TURNCTL:
            return []
        runs = [
            list(run)
            for edit in weave.edits[remover]
            for _, run in groupby((x for x in edit.removed if x.events[-1] == remover), lambda x: x.owner)
        ]
        likely = [
            run
            for run in runs
            if all(_ended(line.text) in added for line in run if is_distinctive(line.text))
            and (change.credit.author == GIT or not weave.is_undone(run[0]))
            and not self._was_only_shown(run[0], change)
        ]
        telling = any(is_distinctive(line.text) for run in likely for line in run)
        if not telling:
            return []
        is_whole = len(likely) == len(runs) and self._has_its_place(remover, added)
        return likely if is_whole or self._by_git(remover, change) else []

    def _has_its_place(self, remover: int, added: set[bytes]) -> bool:
        """Whether each passage that a change removed still has a neighbour, or gets one back now."""
        then = self._weave.at(remover - 1)
        for edit in (edit for edit in self._weave.edits[remover] if edit.removed):
            sides = range(edit.old_start - 1, -1, -1), range(edit.old_start + len(edit.removed), len(then))
            neighbours = (next((then[n] for n in side if not then[n].is_blank), None) for side in sides)
            if not any(x is None or x.alive or _ended(x.text) in added for x in neighbours):
                return False
        return True

    def _exact_returns(
        self, accepted: list[list[_Lines]], texts: Sequence[bytes], change: Change
    ) -> _Lines | None:
        """Drops each run that is only part of a newly written passage.

        Such lines merely look alike, and have not come back.
        """
        while accepted:
            lines = _matched(
                _in_order(self._weave.living, *(run for runs in accepted for run in runs)), texts
            )
            passages = (edit.added for edit in edits_between(change.id, self._weave.living, lines))
            mixed = {line for added in passages if not all(x.events for x in added) for line in added}
            clear = [
                [
                    run
                    for run in runs
                    if mixed.isdisjoint(run)
                    or (change.credit.author == GIT and any(is_distinctive(x.text) for x in run))
                ]
                for runs in accepted
            ]
            if clear == accepted:
                return lines
            accepted = [
                some
                for some, runs in zip(clear, accepted, strict=True)
                if some == runs or (some and self._by_git(runs[0][0].events[-1], change))
            ]
        return None

    def _by_git(self, remover: int, change: Change) -> bool:
        return GIT in (change.credit.author, self._weave.changes[remover].credit.author)

    def _reversed_by(self, step: Step, link: Link) -> list[int]:
        """The changes that this step takes straight back, as a pop does a stash.

        Their effects are not credited to them.
        """
        weave, change = self._weave, step.change
        splices = step.splices if link.splices is None else link.splices
        # Lines that were rewritten are not taken back, unless older ones return or git wrote the new ones.
        is_writing = not (link.returning or change.credit.author == GIT)
        spans = ((start, count) for start, count, added in splices if not (added and is_writing))
        removed = [line for start, count in spans for line in weave.living[start : start + count]]
        flipped: set[Cell] = {
            *(weave.living if weave.replaces_whole(step) else removed),
            *_facets(weave, step),
        }
        repeated = (cell for cell in flipped if len(cell.events) > 1)
        candidates = {x.events[-1] for x in repeated if weave.atom(x, x.events[-1]) not in weave.undone}
        return sorted(
            number
            for number in candidates
            if is_round_trip(weave.changes[number], change)
            and _may_return(weave.changes[number], change)
            and not _closed_a_trip(weave, number, flipped, change)
            and all(
                x in flipped for edit in weave.edits[number] for x in edit.added if x.events[-1] == number
            )
            and (
                link.returning
                or not any(edit.removed for edit in weave.edits[number])
                or weave.changes[number].credit.author == change.credit.author == GIT
            )
        )


def _may_return(first: Change, second: Change) -> bool:
    """Whether `second`, if it deletes or moves the file, leaves it where `first` may have found it."""
    if not second.after.exists:
        return not first.before.exists
    return not second.partner or first.partner in (None, second.path)


def _closed_a_trip(weave: Weave, number: int, cells: set[Cell], change: Change) -> bool:
    """Whether a change took back its own author's, as a pop or a switch back does. If another now does that
    again, it is new work."""
    closing = weave.changes[number]
    makers = {cell.maker_before(number) for cell in cells if cell.events[-1] == number} - {BASELINE}
    return not is_same_work(closing, change) and any(is_same_work(weave.changes[n], closing) for n in makers)


def _facets(weave: Weave, step: Step) -> Iterator[Cell]:
    """The names, modes and line ends that a step may flip."""
    change = step.change
    if change.partner or change.before.exists != change.after.exists:
        yield from (name for path, name in weave.names.items() if path in (change.path, change.partner))
    if change.after.mode not in (0, change.before.mode):
        yield from weave.modes.values()
    yield from (line.no_newline for line in weave.living[-1:] if line.no_newline)


def _replaces_blocks(living: _Lines, earlier: _Lines) -> bool:
    """Whether the lines that `earlier` shares with `living` only by their text are boilerplate: other blocks
    come back, and no line that tells them apart is there already."""
    counts, kept = Counter(line.text for line in earlier), set(earlier)
    telling = {x.text for x in earlier if not x.alive and counts[x.text] == 1 and is_distinctive(x.text)}
    return bool(telling) and telling.isdisjoint(line.text for line in living if line not in kept)


def _content(version: Version) -> tuple[object, ...]:
    return version.kind, version.digest


def _ended(text: bytes) -> bytes:
    return text if text.endswith(b"\n") else text + b"\n"


def _in_order(*groups: Iterable[Line]) -> _Lines:
    return sorted((line for group in groups for line in group), key=lambda line: line.rank)


def _matched(old: _Lines, texts: Sequence[bytes]) -> _Lines:
    """`texts` as lines, reusing each line of `old` that a diff finds unchanged."""
    lines = old.copy()
    for start, removed, added in reversed(
        diff_lines([_ended(x.text) for x in old], list(map(_ended, texts)))
    ):
        lines[start : start + removed] = map(Line, added)
    return [line if line.can_read(text) else Line(text) for line, text in zip(lines, texts, strict=True)]


def _sparing_last_line(living: Sequence[Line], step: Step) -> list[Splice] | None:
    """Splits the file's last edit around a line that only gains or loses its line end, if there is one."""
    if not step.edits:
        return None
    start, removed, added = step.edits[-1]
    stop = start + removed
    if not (removed and added) or stop < len(living):
        return None
    end = living[-1].no_newline
    pairs = [(stop - 1, new) for new in range(len(added))] if end and end.alive else []
    pairs += [(old, len(added) - 1) for old in range(start, stop)] if not added[-1].endswith(b"\n") else []
    for old, new in pairs:
        if living[old].can_read(added[new]):
            halves = Splice(start, old - start, new), Splice(old + 1, stop - old - 1, len(added) - new - 1)
            return [*step.splices[:-1], *(half for half in halves if half.removed or half.added)]
    return None
