"""With the real daemon: `git apply` takes the tree before each turn to the tree after it."""

import os
import random
import shutil

import pytest

from tests.support.home import read_tree
from tests.support.weaving import diff_of
from turnd.views.patch import patch

NAMES = [
    "a",
    "b.txt",
    "d",
    "d/e",
    "d/e/f",
    "with space",
    "-dash",
    "[x]*",
    'q"\\',
    "new\nline",
    "日本",
    "tab\there",
]
PIECES = [b"one\n", b"two\r\n", b"\n", b"}\n", b"caf\xe9\n", b"\xef\xbb\xbf", b"-- x\n", b"\\ y\n", b"last"]


def clear_way(root, name):
    """Removes whatever is at `name`, and any file where it needs a folder."""
    target = root / name
    for folder in reversed(target.relative_to(root).parents):
        if (root / folder).is_symlink() or (root / folder).is_file():
            (root / folder).unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    target.unlink(missing_ok=True)
    return target


def operate(root, chance):
    name, tree = chance.choice(NAMES), read_tree(root)
    existing = chance.choice(sorted(tree)) if tree else None
    regular = existing and tree[existing][0] != "link"
    action = chance.choice(["write", "write", "edit", "edit", "binary", "link", "delete", "rename", "chmod"])
    if action == "edit" and regular:
        lines = tree[existing][0].splitlines(keepends=True)
        start = chance.randint(0, len(lines))
        lines[start : start + chance.randint(0, 2)] = chance.choices(PIECES, k=chance.randint(0, 2))
        (root / existing).write_bytes(b"".join(lines))
    elif action == "chmod" and regular:
        (root / existing).chmod(0o644 if tree[existing][1] & 0o100 else 0o755)
    elif action == "delete" and existing:
        (root / existing).unlink()
    elif action == "rename" and existing:
        aside = (root / existing).rename(root.parent / "aside")
        aside.rename(clear_way(root, name))
    elif action == "link":
        clear_way(root, name).symlink_to(chance.choice(["nowhere", "not here"]))
    elif action == "binary":
        clear_way(root, name).write_bytes(b"\0" + chance.randbytes(chance.randint(0, 200)))
    else:
        clear_way(root, name).write_bytes(b"".join(chance.choices(PIECES, k=chance.choice([0, 1, 5, 30]))))


def remove_empty_folders(root):
    for folder, _, _ in os.walk(root, topdown=False):
        if folder != str(root) and not os.listdir(folder):
            os.rmdir(folder)


def as_git_sees(root):
    tree = read_tree(root)
    return {path: (a, b if a == "link" else bool(b & 0o100)) for path, (a, b) in tree.items()}


@pytest.mark.parametrize("seed", range(2))
def test_each_patch_takes_the_tree_before_its_turn_to_the_tree_after(home, seed):
    project, chance = home.project("work", {"a": "one\n"}), random.Random(seed)
    for round_ in range(40):
        operate(project.root, chance)  # The user's own edit, between turns.
        copy = shutil.copytree(
            project.root, home.folder / f"copy{round_}", symlinks=True, ignore=shutil.ignore_patterns(".git")
        )
        remove_empty_folders(copy)  # Git knows nothing of them, and they would be in its way.
        with project.open_turn() as number:
            for _ in range(chance.randint(1, 6)):
                operate(project.root, chance)
                if chance.random() < 0.5:
                    project.sync()
        with project.store() as store:
            text = b"".join(patch(diff_of(store, number).files))
        if text:
            applied = home.run("git", "apply", "--whitespace=nowarn", cwd=copy, stdin=text)
            assert applied.status == 0, f"{applied.stderr}\n{text.decode(errors='replace')}"
        assert as_git_sees(copy) == as_git_sees(project.root), text.decode(errors="replace")


def test_a_folder_or_a_file_may_take_the_name_of_a_renamed_symlink(home):
    project = home.project("work", {"a": "one\n"})
    for name in "de":
        (project.root / name).symlink_to(f"to {name}")
    copy = shutil.copytree(project.root, home.folder / "copy", symlinks=True)
    with project.open_turn():
        for name in "de":
            (project.root / name).rename(project.root / f"moved {name}")
        project.sync()
        project.write_all({"d/inner": "x\n", "e": "y\n"})
    assert home.run("git", "apply", cwd=copy, stdin=project.turnctl("show", "--patch").raw).status == 0
    assert as_git_sees(copy) == as_git_sees(project.root)
