"""Files that look like code, the edits that people make to them, and what it means for one to be garbled.

Texts are lists of lines without their ends. A function `f3` has the heading `def f3(…):`, statements that
name it, and boilerplate that all functions share. Each edit works on any text, however garbled.
"""

import re
from collections import Counter
from itertools import count

BOILERPLATE = ["try:", "    connect()", "except OSError:", "    return None"]
IMPORTS = ["import json", "import os", "import sys"]

_FUNCTION = re.compile(r"\bf\d+\b")


def function_of(line):
    """The function that a line was written for. Blanks, imports and boilerplate have none."""
    found = _FUNCTION.search(line)
    return found and found[0]


def key_of(line):
    """What stays of a line when it is reworded or reindented."""
    return line.strip().partition("(")[0]


def homes(lines):
    """For each line, the function under whose heading it stands."""
    inside = None
    for line in lines:
        inside = function_of(line) if line.startswith("def ") else inside
        yield inside


def faults(lines, retyped=(), renamed=frozenset()):
    """Lines under another function's heading, two wordings of one line, and broken boilerplate.

    What was `retyped` after its removal is rightly there twice once that removal is undone. A function that
    a diff shows with another's body counts as `renamed`, since no diff can tell that from a replacement.
    """
    found, bare = [], [line.strip() for line in lines]
    for line, inside in zip(bare, homes(bare), strict=True):
        if function_of(line) not in (None, inside) and not renamed >= {function_of(line), inside}:
            found.append(f"`{line}` is in {inside}")
    keys = Counter(key_of(line) for line in bare if function_of(line))
    found += [f"`{key}` is there twice" for key, times in keys.items() if times > 1 and key not in retyped]
    shared = [line.strip() for line in BOILERPLATE]
    rest = "\n".join(bare).replace("\n".join(shared), "").split("\n")
    return found + [f"`{line}` stands alone" for line in rest if line in shared]


class Author:
    """Makes edits. Each takes a text and a `random.Random`, and changes the text in place."""

    EDITS = (
        *["add_function", "remove_function", "add_statement", "remove_statement", "reword"] * 2,
        *["move_function", "replace_function", "retype_function", "reindent", "wrap"],
        *["toggle_boilerplate", "toggle_import"],
    )

    def __init__(self):
        self._numbers = count(1)
        self._seen = []  # Functions as they once were.

    def new_text(self, dice, functions):
        lines = IMPORTS[: dice.randint(0, 1)]
        for _ in range(functions):
            _insert(lines, len(lines), self._function(dice))
        return lines

    def edit(self, lines, dice):
        self._seen += [lines[start:stop] for start, stop in _functions(lines)]
        spans = _functions(lines)
        name = dice.choice(self.EDITS) if spans else "add_function"
        getattr(self, f"_{name}")(lines, dice, *dice.choice(spans or [(0, 0)]))

    def _function(self, dice):
        name = f"f{next(self._numbers)}"
        body = [self._statement(name) for _ in range(dice.randint(0, 2))]
        body += BOILERPLATE * (dice.random() < 0.6)
        body += [f"return {name}()"] * (not body or dice.random() < 0.7)
        return [f"def {name}():", *(f"    {line}" for line in body)]

    def _statement(self, name):
        return f"v{next(self._numbers)} = {name}()"

    def _add_function(self, lines, dice, *_):
        _insert(lines, _between_functions(lines, dice), self._function(dice))

    def _remove_function(self, lines, dice, start, stop):
        if stop < len(lines) and not lines[stop]:
            stop += 1
        elif start and not lines[start - 1]:
            start -= 1
        del lines[start:stop]

    def _move_function(self, lines, dice, start, stop):
        function = lines[start:stop]
        self._remove_function(lines, dice, start, stop)
        _insert(lines, _between_functions(lines, dice), function)

    def _replace_function(self, lines, dice, start, stop):
        lines[start:stop] = self._function(dice)

    def _retype_function(self, lines, dice, start, stop):
        """Writes again, from memory, a function that is gone, or else an earlier wording of this one."""
        present = set(map(function_of, lines))
        if gone := [old for old in self._seen if function_of(old[0]) not in present]:
            _insert(lines, _between_functions(lines, dice), dice.choice(gone))
        else:
            name = function_of(lines[start])
            lines[start:stop] = dice.choice([old for old in self._seen if function_of(old[0]) == name])

    def _add_statement(self, lines, dice, start, stop):
        at = dice.choice(_places(lines, start, stop))
        lines.insert(at, _body_indent(lines, start, stop) + self._statement(function_of(lines[start])))

    def _remove_statement(self, lines, dice, start, stop):
        statements = [n for n in range(start + 1, stop) if " = " in lines[n]]
        if statements and stop - start > 2:
            del lines[dice.choice(statements)]

    def _reword(self, lines, dice, start, stop):
        at = dice.choice([n for n in range(start, stop) if function_of(lines[n])])
        lines[at] = re.sub(r"\(.*\)", f"(a{next(self._numbers)})", lines[at])

    def _reindent(self, lines, dice, start, stop):
        lines[start + 1 : stop] = [f"  {line}" for line in lines[start + 1 : stop]]

    def _wrap(self, lines, dice, start, stop):
        condition = f"if c{next(self._numbers)} in {function_of(lines[start])}():"
        body = [f"    {line}" for line in lines[start + 1 : stop]]
        lines[start + 1 : stop] = [_body_indent(lines, start, stop) + condition, *body] if body else []

    def _toggle_boilerplate(self, lines, dice, start, stop):
        at = next((n for n in range(start, stop) if lines[n].strip() == BOILERPLATE[0]), None)
        if at is None:
            at = dice.choice(_places(lines, start, stop))
            lines[at:at] = [_body_indent(lines, start, stop) + line for line in BOILERPLATE]
        elif stop - start > 1 + len(BOILERPLATE):
            del lines[at : at + len(BOILERPLATE)]

    def _toggle_import(self, lines, dice, *_):
        if (line := dice.choice(IMPORTS)) in lines:
            lines.remove(line)
        else:
            lines.insert(0, line)


def _functions(lines):
    """Where each starts and stops."""
    starts = [n for n, line in enumerate(lines) if line.startswith("def ")]
    return [
        (n, next((m for m in range(n + 1, len(lines)) if lines[m][:1] != " "), len(lines))) for n in starts
    ]


def _between_functions(lines, dice):
    return dice.choice([*(start for start, _ in _functions(lines)), len(lines)])


def _insert(lines, at, function):
    lines[at:at] = [*function, ""] if at < len(lines) else [""] * bool(lines) + function


def _places(lines, start, stop):
    """Where a statement can go: anywhere but inside the boilerplate."""
    inner = [line.strip() for line in BOILERPLATE[1:]]
    return [n for n in range(start + 1, stop + 1) if n == stop or lines[n].strip() not in inner]


def _body_indent(lines, start, stop):
    first = lines[start + 1] if stop > start + 1 else "    "
    return " " * (len(first) - len(first.lstrip()))
