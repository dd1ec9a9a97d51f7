"""The shape of the source: no import circles, and one meaning for each class name."""

import ast
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def modules():
    paths = [path for package in ("turnd", "turnctl") for path in sorted((ROOT / package).rglob("*.py"))]
    names = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    return {name: ast.parse(path.read_text()) for name, path in zip(names, paths, strict=True)}


def imported_by(tree, modules):
    """Also inside functions and for type checking: a circle is one wherever it is hidden."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            wanted = [[alias.name] for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            wanted = [[f"{node.module}.{alias.name}", node.module] for alias in node.names]
        else:
            continue
        for choices in wanted:
            known = (name for choice in choices for name in (choice, f"{choice}.__init__") if name in modules)
            yield from list(known)[:1]


def circle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


def test_no_modules_import_each_other_in_a_circle(modules):
    graph = {name: set(imported_by(tree, modules)) for name, tree in modules.items()}
    graph["turnd.__init__"] = set()  # Everything reads its version, and `turnd.open` leads to everything.

    assert circle_in(graph) is None


def test_no_packages_import_each_other_in_a_circle(modules):
    """Among the packages and modules of each folder, where a package stands for all that is in it."""
    graph = defaultdict(set)
    for name, tree in modules.items():
        for other in imported_by(tree, modules) if name != "turnd.__init__" else ():
            own, others = name.split("."), other.split(".")
            depth = next((i for i, (a, b) in enumerate(zip(own, others, strict=False), 1) if a != b), None)
            if depth:
                graph[".".join(own[:depth])].add(".".join(others[:depth]))

    assert circle_in(graph) is None


def test_no_class_name_is_defined_twice(modules):
    homes = defaultdict(list)
    for name, tree in modules.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(name)

    assert {name: places for name, places in homes.items() if len(places) > 1} == {}
