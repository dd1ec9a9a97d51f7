"""The rules of who may import, print and read what."""

import ast
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ENTRY_POINTS = re.compile(r"turnd/(__init__\.py|cli/|demo/|agents/hooks/client\.py|bisect/python_guard\.py)")
HEAVY = {"pydantic", "rich", "textual", "pygments", "watchdog", "pyte", "psutil"}


def sources(pattern):
    return {str(path.relative_to(ROOT)): path.read_text() for path in ROOT.glob(pattern)}


def imports_of(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_turnd_never_imports_turnctl():
    assert [
        n for n, s in sources("turnd/**/*.py").items() if any(i.startswith("turnctl") for i in imports_of(s))
    ] == []


def test_turnctl_reaches_the_core_only_through_the_api():
    allowed = re.compile(
        r"turnd(\.(api|errors|model|text|progress|short_status|textdiff|cli\.program)\b.*)?$"
    )
    inner = re.compile(r"turnd\b|sqlite3$")
    reaching = re.compile(r"\b(SELECT|PRAGMA|INSERT|DELETE) |\.store\b|\._backend\b|api\.backend\b")

    for name, source in sources("turnctl/**/*.py").items():
        assert [i for i in imports_of(source) if inner.match(i) and not allowed.match(i)] == [], name
        assert not reaching.search(source), name


def test_only_entry_points_print_or_read_the_environment():
    library = {
        name: source for name, source in sources("turnd/**/*.py").items() if not ENTRY_POINTS.match(name)
    }
    outward = re.compile(r"\bos\.(environ|getenv)\b|\bclick\.|\bsys\.(exit|stdout|stderr)\b")

    assert [name for name, source in library.items() if outward.search(source)] == []


def test_detection_and_the_weave_do_no_io():
    pure = sources("turnd/turns/*.py") | sources("turnd/weave/*.py")
    worldly = {"os", "time", "socket", "subprocess", "pathlib", "sqlite3"}

    assert [name for name, source in pure.items() if worldly & set(imports_of(source))] == []


@pytest.mark.parametrize("words", ["show 1", "log -n 20", "status --short", "start"])
def test_quick_commands_import_nothing_heavy(project, words):
    project.turn({"a.py": "a = 1\n"})

    result = project.run(sys.executable, "-X", "importtime", "-m", "turnctl", *words.split(), check=True)

    assert HEAVY & set(re.findall(r"(?m)\| +(\w+)$", result.stderr)) == set()
