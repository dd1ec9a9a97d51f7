"""What a history means, worked out from lines that carry ids. It imports nothing of turnd.

A file is a set of items: its lines in order, its name, and perhaps the mark of being executable. An act is
one change adding or removing one item. The model never predicts one answer where several are honest. It
says which items an answer must have and which it may have, and `fit` decides whether an answer is of that
kind.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count, pairwise, takewhile
from typing import NamedTuple

GIT, TURND, OUTSIDE = "git", "turnctl", "outside"


class Kind(Enum):
    LINE = auto()
    TARGET = auto()  # Of a symlink, in place of lines.
    NAME = auto()
    EXECUTABLE = auto()


class Seen(NamedTuple):
    """A file as anyone can see it, without ids."""

    path: str
    lines: tuple[str, ...]  # Without their ends.
    bare: bool = False  # The last has no line end.
    executable: bool = False
    link: bool = False


@dataclass(eq=False)
class Item:
    kind: Kind
    text: str
    bit: int
    writer: "Edit | None" = None
    acts: list["Edit"] = field(default_factory=list)
    above: int = 0  # The bits of the lines that have ever stood above it.
    undone: frozenset["Edit"] = frozenset()
    kept: frozenset["Edit"] = frozenset()
    was_committed: bool = False
    unsure: bool = False  # It was never shown, so an undo or keep of what was shown may have covered it.

    def __repr__(self):
        return f"<{self.text}>"

    def sign(self, edit):
        return 1 if self in edit.after.items else -1

    @property
    def deeds(self):
        """The acts of people and agents that stand. Git and turnd only carry their work to and fro."""
        return [edit for edit in self.acts if edit.who not in (GIT, TURND) and edit not in self.undone]

    def has_met(self, other):
        return bool(self.above & other.bit or other.above & self.bit)


class State:
    def __init__(self, name=None, lines=(), executable=None, bare=False):
        self.name, self.lines, self.executable, self.bare = name, tuple(lines), executable, bare
        self.items = frozenset(filter(None, (name, executable, *lines)))
        self.link = any(line.kind is Kind.TARGET for line in lines)
        self.texts = tuple(line.text for line in lines)
        self.seen = name and Seen(name.text, self.texts, bare, bool(executable) and not self.link, self.link)


@dataclass(eq=False)
class Edit:
    """One change to one file."""

    id: int
    who: str | None  # None once it is forgotten.
    turn: int | None
    file: "File"
    before: State
    after: State

    def __repr__(self):
        return f"c{self.id}"

    @property
    def items(self):
        return self.before.items ^ self.after.items

    @property
    def by_agent(self):
        return bool(self.who and self.turn)


class Allowed(NamedTuple):
    must: frozenset[Item]
    may: frozenset[Item] = frozenset()


def flipped(state, sure, maybe=()):
    """`state` with the items `sure` added or removed, and those of `maybe` there or not."""
    return Allowed((state.items ^ frozenset(sure)) - frozenset(maybe), frozenset(maybe))


def credit(item):
    """The change that blame must name."""
    return item.writer.id if item.writer and item.writer.who else None


class File:
    def __init__(self):
        self.items, self.edits, self.committed_at = [], [], 0
        self.start = self.now = self.head = State()
        self._bits = (1 << n for n in count())
        self.executable = self.item(Kind.EXECUTABLE, "+x")

    def item(self, kind, text):
        self.items.append(Item(kind, text, next(self._bits)))
        return self.items[-1]

    def name(self, path):
        known = (item for item in self.items if (item.kind, item.text) == (Kind.NAME, path))
        return next(known, None) or self.item(Kind.NAME, path)

    @property
    def versions(self):
        return [self.start, *(edit.after for edit in self.edits)]

    def state(self, seen, lines, base=None):
        """A file keeps its mode while it is deleted, or is a symlink."""
        executable = (base or self.now).executable
        if seen and not seen.link:
            executable = self.executable if seen.executable else None
        return State(seen and self.name(seen.path), lines, executable, bool(seen and seen.bare))

    def new_line(self, seen, index):
        return self.item(Kind.TARGET if seen.link else Kind.LINE, seen.lines[index])

    def begin(self, seen):
        self.start = self.state(seen, [self.new_line(seen, n) for n in range(len(seen.lines))])
        self._become(self.start)
        self.commit(self.start)

    def commit(self, state):
        self.head = state = state if state.name else State()  # Git keeps no mode for a file that it lacks.
        self.committed_at = self.edits[-1].id if self.edits else 0
        for item in state.items:
            item.was_committed = True

    def record(self, number, who, turn, state):
        edit = Edit(number, who, turn, self, self.now, state)
        for item in edit.items:
            if not item.acts and item not in self.start.items:
                item.writer = edit
            # Whether work is still undone after git has carried it is not promised.
            item.unsure |= who == GIT and bool(item.undone)
            item.acts.append(edit)
        self.edits.append(edit)
        self._become(state)
        return edit

    def _become(self, state):
        self.now = state
        _note_order(state)

    def forget(self, turn):
        """Nothing tells any more in which order the lines of a forgotten version stood."""
        for edit in self.edits:
            edit.who = None if edit.turn == turn else edit.who
        for item in self.items:
            item.above = 0
        remembered = (state for edit in self.edits if edit.who for state in (edit.before, edit.after))
        for state in (self.head, self.now, *remembered):
            _note_order(state)

    def has_forgotten_a_move(self):
        """Whether nothing tells which copy of a function is the one that the file had."""
        edits = [edit for edit in self.edits if not edit.who]
        headings = Counter(x.text for x in {x for e in edits for x in e.items} if x.text.startswith("def "))
        return max(headings.values(), default=0) > 1

    def is_a_guess(self, state, allowed):
        """Whether a state has a line whose writer is forgotten, where blame cannot tell it from another."""
        unknown = [x for x in allowed.may if x.kind is Kind.LINE and not credit(x)]
        pairs = ((x, y) for x in unknown if x in state.items for y in unknown if y not in state.items)
        return any(x.text == y.text and (x.writer or y.writer) for x, y in pairs)

    # Whether an answer is allowed.

    def fit(self, allowed, seen, credits=None, base=None, likely=()):
        """`seen` as a state of allowed items, in an order that contradicts no version. None if it is none."""
        if base and seen == base.seen and allowed.must <= base.items <= allowed.must | allowed.may:
            return base
        must = allowed.must - {self.executable}
        if seen is None:
            # Lines that are gone need no file to stand in.
            deletions = [edit.id for edit in self.edits if not edit.after.name]
            newer = (x for x in must if not base or (x.writer and x.writer.id > min(deletions, default=0)))
            stays = any(x.kind is Kind.NAME for x in must) or not self.now.items.isdisjoint(newer)
            is_open = self.executable in allowed.may
            mode = (base or self.now).executable if is_open else must != allowed.must and self.executable
            return None if stays else State(executable=mode or None)
        pool, name = allowed.must | allowed.may, self.name(seen.path)
        if name not in pool or any(item.kind is Kind.NAME and item is not name for item in must):
            return None
        if not seen.link and (self.executable not in pool if seen.executable else must != allowed.must):
            return None
        kind = Kind.TARGET if seen.link else Kind.LINE
        order = sorted(
            pool, key=lambda x: (x not in must, x not in (base or self.now).items, x not in likely, x.bit)
        )
        choices = [
            [
                x
                for x in order
                if x.text == text and x.kind is kind and (not credits or credit(x) == credits[n])
            ]
            for n, text in enumerate(seen.lines)
        ]
        lines = arrange(choices, sum(item.bit for item in must - {name}))
        return None if lines is None else self.state(seen, lines, base)

    # Work as it was recorded.

    def undoing(self, acts):
        """The file without some acts, which map each item to the edits meant."""
        now, sure, maybe = self.now, set(), set()
        for item, edits in acts.items():
            net = sum(item.sign(edit) for edit in edits if edit not in item.undone)
            if item.unsure:
                maybe.add(item)
            elif net > 0 and item in now.items:
                earlier = [e for e in item.acts if e.id < min(own.id for own in edits) and item.sign(e) < 0]
                by_turnd = any(edit.who == TURND for edit in (*earlier, *edits))
                if earlier and item.undone.issuperset(earlier) and item.kind is Kind.LINE and not by_turnd:
                    # It took back a removal that is undone, so it stays, unless what it replaced returns.
                    maybe |= {item} if any(e.before.items - e.after.items for e in edits) else set()
                    continue
                set_again = item.kind is Kind.EXECUTABLE and item.acts[-1] not in edits
                (maybe if set_again else sure).add(item)
            elif net < 0 and item not in now.items:
                removed_again = item.writer in item.undone or any(
                    edit.id > max(e.id for e in edits) for edit in item.deeds
                )
                (maybe if removed_again or self._is_typed_again(item) else sure).add(item)
        names = {item for item in sure | maybe if item.kind is Kind.NAME}
        if not now.name and not any(not edit.after.name for item in acts for edit in acts[item]):
            sure -= names  # Moving a deleted file back does not bring it back.
        return flipped(now, sure, maybe)

    def _is_typed_again(self, gone):
        """Whether a newer line reads the same, between the same older lines."""
        was = gone.acts[-1].before.lines
        upper = sum(line.bit for line in was if gone.above & line.bit and line in self.now.items)
        lower = sum(line.bit for line in was if line.above & gone.bit and line in self.now.items)
        return any(
            x.text == gone.text and x not in was and x.above & upper == upper and not x.above & lower
            for x in self.now.lines
        )

    def rewritten(self, acts):
        """The lines that the acts wrote, and that someone else has since removed."""
        return [
            item
            for item, edits in acts.items()
            if item.kind is Kind.LINE and item not in self.now.items and not item.unsure
            if sum(item.sign(edit) for edit in edits if edit not in item.undone) > 0
            if item.acts[-1] in item.deeds and item.acts[-1] not in edits
        ]

    def committing(self, acts):
        """The last commit's file with some acts."""
        head, sure, maybe, doubts = self.head, set(), set(), self.doubts()
        cancels_out = not any(sum(map(item.sign, edits)) for item, edits in acts.items())
        for item, edits in acts.items():
            net = sum(item.sign(edit) for edit in edits if edit not in item.undone)
            last = max(edits, key=lambda edit: edit.id)
            if item.unsure or item in doubts:
                maybe.add(item)
            elif net == 0 and (item.sign(last) > 0) != (item in head.items) and last not in item.undone:
                (sure if item.writer in edits and item in head.items and not cancels_out else maybe).add(item)
            elif net < 0 and item in head.items:
                sure.add(item)
            elif net > 0 and item not in head.items:
                (maybe if self._is_outdated(item) else sure).add(item)
        return self._renamed_in_head(acts, flipped(head, sure, maybe | doubts))

    def _is_outdated(self, item):
        """Whether git has something that was written in its place, or later still."""
        held = self.doubts().union(self.head.lines)
        return any(x.writer and x.writer.id > item.acts[0].id and not x.has_met(item) for x in held)

    def _renamed_in_head(self, acts, allowed):
        """A rename is committed from whatever name git has, and a new file comes with its first lines."""
        names = {item for item in self.items if item.kind is Kind.NAME}
        if names & acts.keys() and (
            len(names) > 2 or len(names & acts.keys()) < len(names) or not self.head.name
        ):
            return Allowed(allowed.must - names, allowed.may | names)
        return allowed if self.head.name else Allowed(allowed.must, allowed.may | names)

    # Work as it stands.

    def standing(self, is_meant):
        """Of the differences from the last commit, those that surely are the work, and those that may be."""
        now, head, doubts = self.now, self.head, self.doubts()
        sure, maybe, back = set(), set(), set()
        if not (now.name or head.name):
            return sure, maybe
        for item in self.items:
            meant = [edit for edit in item.deeds if is_meant(item, edit)]
            if not (meant or (item.unsure and item.acts)):
                continue
            alive, differs = item in now.items, (item in now.items) != (item in head.items)
            returned = any(item.sign(edit) > 0 and edit is not item.writer for edit in item.deeds)
            # Doing again what git took back may be a pop, and so no new work.
            returned |= len(item.deeds) > 1 and any(edit.who == GIT for edit in item.acts[:-1])
            stands = alive and differs and item.writer in meant and item.writer.id > self.committed_at
            returned |= alive and differs and item.writer in meant and item.deeds[-1] is not item.writer
            if item.kind is Kind.LINE and stands and not (item.unsure or item in doubts or item.undone):
                (back if returned else sure).add(item)  # However often it came back, it is its writer's.
            elif item.unsure or item in doubts or returned:
                maybe.add(item)
            elif item.deeds[-1] not in meant or (item.sign(meant[-1]) > 0) != alive:
                continue
            elif differs:
                # Where git has the line's removal, its return is turnd's work and not its writer's.
                revived = head is not self.start and any((item.sign(e) < 0) == alive for e in item.undone)
                by_turnd = (alive and item.was_committed) or (revived and item.acts[-1].who == TURND)
                by_turnd |= not alive and item.writer in item.undone  # It would be gone without the removal.
                by_turnd |= [edit.who for edit in item.acts[-2:]] == [GIT, TURND]
                (maybe if by_turnd or item.acts[-1].who == GIT != item.acts[-2].who else sure).add(item)
            elif not alive and (item.writer not in meant or item.was_committed):
                maybe.add(item)  # It never reached git, and is part of the work only beside some that did.
        sure |= {
            x for x in maybe if not doubts and is_meant(x, x.acts[-1]) and self._was_replaced_by(x, sure)
        }
        sure |= back
        maybe -= sure
        if not now.name and not any(x.kind is Kind.NAME and not x.deeds[-1].after.name for x in sure):
            return set(), sure | maybe  # What was done in a file is gone with the file.
        return self._with_one_name(sure, maybe)

    def is_all_pending(self):
        """Whether only agents have changed the file since git took it whole."""
        since = list(takewhile(lambda edit: edit.after is not self.head, reversed(self.edits)))
        is_whole = (since[-1].before if since else self.now) is self.head and self.head.name
        is_new = all(x.writer in since for x in self.now.lines if x not in self.head.items)
        may_be_popped = {OUTSIDE, GIT} <= {edit.who for edit in self.edits}  # That brings the user's back.
        return is_whole and is_new and not may_be_popped and all(edit.by_agent for edit in since)

    def _was_replaced_by(self, gone, lines):
        """Whether a line that git never had was removed only once, to make way for one of `lines`."""
        edit = gone.acts[-1]
        if gone.kind is not Kind.LINE or gone.unsure or gone in self.now.items or gone in self.head.items:
            return False
        if gone.deeds != gone.acts or len(gone.acts) > 1 + bool(gone.writer):
            return False
        places = ((edit.before.lines[a], edit.after.lines[b]) for a, b in _gaps(edit.before, edit.after))
        rivals = (x for x in self.head.lines if x.writer and x.writer.id >= edit.id)
        return not any(rivals) and any(gone in old and lines.intersection(new) for old, new in places)

    def laid_out(self):
        """Where the user has only reindented an agent's lines, they may still wait for review."""
        found = set()
        for edit in (edit for edit in self.edits if edit.who == OUTSIDE):
            gone = edit.items & edit.before.items
            words = {x.text.strip() for x in gone if x in found or any(e.by_agent for e in x.acts)}
            found |= {line for line in edit.items if line.text.strip() in words}
        return found

    def _with_one_name(self, sure, maybe):
        now, head = self.now, self.head
        names = {item for item in self.items if item.kind is Kind.NAME}
        plain_move = now.name and head.name and names == {now.name, head.name} and names <= sure
        if plain_move or (len(names) == 1 and sure >= set(now.lines)) or names.isdisjoint(sure | maybe):
            return sure, maybe
        return sure - names, maybe | names

    def doubts(self):
        """The lines of which git's content cannot tell whether it holds them, or others that read alike."""
        head, now = self.head, self.now
        found = set()
        for version in self.versions:
            if version.texts == head.texts:
                found |= set(version.lines) ^ set(head.lines)
        if all(version.lines != head.lines for version in self.versions):  # A blank could be any.
            found |= {x for x in self.items if not x.text and not (x in head.items and x in now.items)}
        if any(not edit.who and any(not x.text for x in edit.items) for edit in self.edits):
            found |= {x for x in self.items if not x.text}  # Nothing tells which blank was forgotten.
        twins = set().union(*(_twins(head, version, now) for version in self.versions))
        blanks = {x for x in self.items if not x.text and not (x in head.items and x in now.items)}
        return found | twins | (blanks if twins else set())  # A blank beside twins may go with either.

    # Cause for a refusal.

    def is_independent(self, acts, undoing):
        """Whether nothing but the acts themselves has touched their lines, neighbours, block or file."""
        target = self.now if undoing else self.head
        edits = {edit for item, some in acts.items() for edit in some if edit not in item.undone}
        if any(item.unsure for item in acts) or (not undoing and self.doubts()):
            return False
        if any(abs(sum(map(item.sign, some))) > 1 for item, some in acts.items()):
            return False  # It did the same twice, so someone took that back in between.
        written = (x for edit in edits for x in edit.items if x.writer is edit and x.text.endswith(":"))
        if not undoing and any(x not in self.now.items and x.acts[-1] not in edits for x in written):
            return False  # A heading of the work has been rewritten since.
        back = [item for item in acts if item not in target.items]
        if undoing and any(x.text.endswith(":") and x.deeds[-1:] and x.deeds[-1] not in edits for x in back):
            return False  # A heading that it removed came back, and another has removed that again.
        strangers = (x.writer for x in back if x.writer and x.writer not in edits)
        if undoing and any(one.id < other.id for other in strangers for one in edits):
            return False  # It brings back what another wrote in the midst of the work.
        if any(item.text.startswith("def ") and item.text in target.texts for item in back):
            return False  # The function has been written again.
        names = (item for item in acts if item.kind is Kind.NAME and item.deeds)
        if undoing and not target.name and any(item.deeds[-1] not in acts[item] for item in names):
            return False  # The file has been made and deleted again.
        return self._are_undisturbed(edits, acts, target, undoing)

    def _are_undisturbed(self, edits, acts, target, undoing):
        for edit in edits:
            own = {item for item in edit.items if edit in acts.get(item, ()) and edit not in item.undone}
            here, there = (edit.after, edit.before) if undoing else (edit.before, edit.after)
            strange = {
                item
                for item in here.items ^ target.items
                if not any((e.id > edit.id) == undoing and e is not edit for e in acts.get(item, ()))
                or item.undone
            }
            if (here.bare, here.lines[-1:]) != (target.bare, target.lines[-1:]) and (
                here.bare or target.bare
            ):
                strange |= {*here.lines[-1:], *target.lines[-1:]} - acts.keys()
            as_a_whole = any(item.kind in (Kind.NAME, Kind.TARGET) for item in edit.items)
            if own != edit.items and (as_a_whole or _splits_a_place(edit, own)):
                return False
            if strange and (as_a_whole or not target.name or target.link or strange & own):
                return False
            if any(_is_disturbed(here, span, target, strange) for span in _places(here, there, own)):
                return False
        return True


def _note_order(state):
    above = 0
    for line in state.lines:
        line.above |= above
        above |= line.bit


def _twins(one, other, now):
    """The lines of `one` that are gone `now`, with the equal lines that `other` has in their places."""
    common = sum(line.bit for line in one.lines if line.text and line in other.items)
    places, above, found = {}, 0, set()
    for line in one.lines:
        above |= line.bit & common
        if line not in other.items and line not in now.items:
            places.setdefault((line.text, above), []).append(line)
    for line in other.lines:
        if line not in one.items and (twins := places.get((line.text, line.above & common))):
            found |= {line, *twins}
    return found


def arrange(choices, needed=0):
    """One of each position's choices: all of `needed`, none twice, and no two in another order than ever."""
    failed = set()

    def place(index, used, above):
        if index == len(choices):
            return [] if used & needed == needed else None
        if used not in failed:
            for line in choices[index]:
                fits = not line.bit & (used | above) and not line.above & needed & ~used
                if fits and (rest := place(index + 1, used | line.bit, above | line.above)) is not None:
                    return [line, *rest]
            failed.add(used)
        return None

    return place(0, 0, 0)


def interleaved(before, after):
    """The lines that were removed together and are back with a stranger between them."""
    index = {line: n for n, line in enumerate(after.lines)}
    back = [line for line in after.lines if line not in before.items and line.acts]
    return [
        (upper, lower)
        for upper, lower in pairwise(back)
        if upper.acts == lower.acts and (upper, lower) in pairwise(upper.acts[-1].before.lines)
        if any(not x.has_met(upper) for x in after.lines[index[upper] + 1 : index[lower]])
    ]


def has_moved(one, other):
    """Whether a function has left one place for another."""
    return 2 in Counter(x.text for x in one.items ^ other.items if x.text.startswith("def ")).values()


def longest_common(old, new):
    """How many lines the shortest diff keeps."""
    row = [0] * (len(new) + 1)
    for text in old:
        last, row = row, [0]
        for n, other in enumerate(new):
            row.append(last[n] + 1 if text == other else max(last[n + 1], row[n]))
    return row[-1]


def _gaps(one, other):
    """The spans of each between the lines that both have, where they differ."""
    ends = [(n, other.lines.index(line)) for n, line in enumerate(one.lines) if line in other.items]
    for (i, j), (k, m) in pairwise([(-1, -1), *ends, (len(one.lines), len(other.lines))]):
        if k > i + 1 or m > j + 1:
            yield slice(i + 1, k), slice(j + 1, m)


def _places(here, there, own):
    return [a for a, b in _gaps(here, there) if own.intersection((*here.lines[a], *there.lines[b]))]


def _splits_a_place(edit, own):
    places = ({*edit.before.lines[a], *edit.after.lines[b]} for a, b in _gaps(edit.before, edit.after))
    return any(place & own and place - own for place in places)


def _is_disturbed(here, span, target, strange):
    def stays(line):
        return line.text and line in target.items

    def between(upper, lower):
        for state in (here, target):
            lines = state.lines
            yield from lines[lines.index(upper) + 1 if upper else 0 : lines.index(lower) if lower else None]

    uppers = [line for line in here.lines[: span.start] if stays(line)]
    lower = next(filter(stays, here.lines[span.stop :]), None)
    heading = next((line for line in reversed(uppers) if not line.text.startswith(" ")), None)
    near = between(uppers[-1] if uppers else None, lower)
    openings = (line for line in between(heading, lower) if line.text.endswith(":"))
    return not strange.isdisjoint((*near, *openings))
