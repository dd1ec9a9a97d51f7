"""Taking some work out of a file, or putting it into another version of that file.

These answer whatever they are asked. Whether the answer is safe is for `dependencies` to say: ask it first.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from turnd.history.strands import BASELINE, Edit, Line, ended
from turnd.history.weave import Weave
from turnd.model import Change, Kind, Version


class Part(NamedTuple):
    """Some of the work in one weave."""

    events: frozenset[tuple[Line, int]]  # A line, and a change that added or removed it.
    changes: frozenset[int]  # Those whose creation, deletion, rename or change of mode belongs to it.

    def __and__(self, other: "Part") -> "Part":
        return Part(self.events & other.events, self.changes & other.changes)

    def __or__(self, other: "Part") -> "Part":
        return Part(self.events | other.events, self.changes | other.changes)

    @property
    def change_ids(self) -> set[int]:
        """Every change that has a share in it."""
        return {change for _, change in self.events} | self.changes

    def balance(self, line: Line) -> int:
        """Positive if on the whole it added `line`, negative if it removed it."""
        return sum(-1 if i % 2 else 1 for i, event in enumerate(line.events) if (line, event) in self.events)

    def edits(self, weave: Weave) -> Iterator[Edit]:
        """Its share of each edit, oldest first."""
        for change in sorted(self.change_ids):
            for edit in weave.edits[change]:
                removed = [line for line in edit.removed if (line, change) in self.events]
                added = [line for line in edit.added if (line, change) in self.events]
                if removed or added:
                    yield Edit(change, removed, added)


class FileState(NamedTuple):
    """A file as it is, was or would be, in a weave's lines."""

    path: str
    exists: bool
    mode: int
    lines: Sequence[Line]
    texts: Sequence[bytes]  # One for each line.
    stale_names: Sequence[str] = ()  # Its earlier names, where git holds only half of a rename.

    @property
    def whole(self) -> Version | None:
        """The version to write instead of `content`, if it has no lines. It may be one not captured."""
        version = self.lines[0].whole if self.lines else None
        return version._replace(mode=self.mode) if version and version.kind is Kind.FILE else version

    @property
    def content(self) -> bytes:
        return b"".join(self.texts)

    @property
    def coherent(self) -> bool:
        """False if it mixes content that has no lines with other content, which no file can hold."""
        return len(self.lines) < 2 or not any(line.whole for line in self.lines)


def part_of(weave: Weave, change_ids: Iterable[int]) -> Part:
    """All that these changes did to the file. Ids of other files' changes are ignored."""
    changes = frozenset(weave.changes.keys() & set(change_ids))
    events = {(line, c) for c in changes for edit in weave.edits[c] for line in (*edit.removed, *edit.added)}
    events.update((line, change) for change in changes for line in weave.flipped.get(change, ()))
    return Part(frozenset(events), changes)


def narrowed(weave: Weave, part: Part, position: int, spans: Collection[range]) -> Part:
    """What `part` did within `spans` of the file's lines at `position`, counted from 0."""
    pieces = cut_at(weave, part, position, spans)
    return Part(frozenset(event for piece in pieces for event in piece.events), frozenset())


def cut_at(weave: Weave, part: Part, position: int, spans: Iterable[range]) -> Iterator[Part]:
    """As `narrowed`, for each of `spans` alone."""
    ranks = [-1, *(line.rank for line in weave.at(position)), len(weave.lines)]
    events = defaultdict(list)
    for event in part.events:
        events[event[0]].append(event)
    for span in spans:
        inside = weave.lines[ranks[span.start] + 1 : ranks[span.stop + 1]]
        yield Part(frozenset(event for line in inside for event in events.get(line, ())), frozenset())


def state_at(weave: Weave, position: int | None = None) -> FileState:
    """The file at a position of the ledger, or now."""
    if position is None:
        texts = [line.latest_text if line.flips else line.text for line in weave.living]
        return FileState(weave.path, weave.version.exists, weave.version.mode, weave.living, texts)
    path, version = weave.first_path, weave.start
    for change in weave.changes.values():
        if change.id <= position:
            path, version = change.path, change.after
    lines = weave.at(position)
    texts = [line.text_at(position) if line.flips else line.text for line in lines]
    return FileState(path, version.exists, version.mode, lines, texts)


def without(weave: Weave, part: Part) -> FileState:
    """The file as it is now, had `part` not happened."""
    if rewinds(weave, part):
        return state_at(weave, min(part.changes) - 1)
    now = state_at(weave)
    path, exists, mode = now.path, now.exists, now.mode
    for change in (weave.changes[change] for change in sorted(part.changes, reverse=True)):
        if change.partner and path == change.path:
            path = change.partner
        if change.before.exists != change.after.exists:
            exists = change.before.exists
        if mode == change.after.mode:
            mode = change.before.mode
    touched = {line for line, _ in part.events}
    lines = [
        line
        for line in weave.lines
        if (line.alive - part.balance(line) > 0 if line in touched else line.alive)
    ]
    texts = [_form_without(line, part) if line.flips else line.text for line in lines]
    return _state(weave, path, exists, mode, lines, texts)


def _form_without(line: Line, part: Part) -> bytes:
    """With or without its line end: as it was before `part` changed that, else as it is."""
    own = [index for index, flip in enumerate(line.flips) if (line, flip) in part.events]
    return line.form(own[0] if len(own) % 2 else len(line.flips))


def rewinds(weave: Weave, part: Part) -> bool:
    """Whether `part` is an unbroken run of whole changes, and the file is just as they left it."""
    if not part.changes:
        return False
    first, last = min(part.changes), weave.changes[max(part.changes)]
    if (last.path, last.after) != (weave.path, weave.version):
        return False
    return part == part_of(weave, (change for change in weave.changes if first <= change <= last.id))


def with_part(weave: Weave, base: FileState, part: Part) -> FileState:
    """`base` with what `part` did. `alignment.locate` makes a base of the index's or any other content."""
    base = anchored(weave, base, part)
    path, exists, mode = base.path, base.exists, base.mode
    for change in (weave.changes[change] for change in sorted(part.changes)):
        if change.partner:
            path = change.path
        if change.before.exists != change.after.exists:
            exists = change.after.exists
        if change.before.mode != change.after.mode:
            mode = change.after.mode
    texts = dict(zip(base.lines, base.texts, strict=True))
    dropped, written = effect_of(part, texts, superseded(weave, base))
    for line in dropped:
        del texts[line]
    texts |= written
    lines = _in_order(base.lines, texts)
    return _state(weave, path, exists, mode, lines, [texts[line] for line in lines])


def effect_of(
    part: Part, texts: Mapping[Line, bytes], gone: Mapping[Line, int]
) -> tuple[list[Line], dict[Line, bytes]]:
    """The lines that `part` drops from a base's `texts`, and those it writes. `gone` is from `superseded`."""
    dropped: list[Line] = []
    written = {}
    for line in {line for line, _ in part.events}:
        balance = part.balance(line)
        latest = max((e for e in (*line.events, *line.flips) if (line, e) in part.events), default=BASELINE)
        if balance < 0 or (balance == 0 and (line, line.owner) in part.events):
            dropped += [line] * (line in texts)
        elif (line in texts and latest in line.flips) or (
            balance > 0 and line not in texts and gone.get(line, BASELINE) < latest
        ):
            written[line] = line.text_at(latest)
    return dropped, written


def anchored(weave: Weave, base: FileState, part: Part) -> FileState:
    """`base` in the very lines that `part` started from, if it reads the same: equal lines may be others."""
    start = state_at(weave, min(part.change_ids, default=1) - 1)
    same = start.texts == list(base.texts) and start.whole == base.whole
    return base._replace(lines=start.lines) if same else base


def superseded(weave: Weave, base: FileState) -> dict[Line, int]:
    """The dead lines that `base` is past, as it holds what replaced them, with the replacing changes."""
    held = set(base.lines)
    gone: dict[Line, int] = {}
    for change in reversed(weave.edits):
        for edit in weave.edits[change]:
            if any(line.owner == change and (line in held or line in gone) for line in edit.added):
                for line in edit.removed:
                    if not line.alive and line not in held:
                        gone.setdefault(line, change)
    return gone


def changes_of_file(weave: Weave, after: int = BASELINE) -> list[Change]:
    """The creations, deletions, renames and changes of mode after a position."""
    return [
        change
        for change in weave.changes.values()
        if change.id > after
        and (
            change.partner
            or (change.before.kind, change.before.mode) != (change.after.kind, change.after.mode)
        )
    ]


def _in_order(base: Sequence[Line], lines: Collection[Line]) -> list[Line]:
    """Sorts `lines`. One that the weave never held stays with the line above it in `base`."""
    places: dict[Line, tuple[int, int]] = {}
    rank = -1
    for index, line in enumerate(base, 1):
        if line.rank < 0:
            places[line] = (rank, index)
        else:
            rank = line.rank
    return sorted(lines, key=lambda line: places.get(line) or (line.rank, 0))


def _state(
    weave: Weave, path: str, exists: bool, mode: int, lines: list[Line], texts: list[bytes]
) -> FileState:
    if not exists:
        return FileState(path, False, 0, [], [])
    for index, line in enumerate(lines[:-1]):
        if line.other_form and not texts[index].endswith(b"\n"):
            texts[index] = max(line.text, line.other_form, key=len)
    if not mode and not (lines and lines[0].whole):
        versions = [weave.start, *(change.after for change in weave.changes.values())]
        mode = next((version.mode for version in reversed(versions) if version.mode), 0)
    return FileState(path, True, mode, lines, ended(texts))
