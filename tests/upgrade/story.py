"""The history that format_1/ holds, and the questions whose answers by the first release lie beside it.

To make them again: `python -m tests.upgrade.story BIN`, where BIN has the `turnctl` of commit b212bb5.
"""

import json
import lzma
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.support.code import LOAD, SAVE, module
from tests.support.home import Home

FOLDER = Path(__file__).with_name("format_1")
START = {
    "cart.py": module(LOAD),
    "notes.txt": "".join(f"note {n}\n" for n in range(40)),
    "tail.txt": "a\nb",
    "logo.bin": "\0one",
}
TURNS = [1, 2, 4, 5, 6, 7, 8]  # Turn 3 is forgotten.


def noted(*numbers):
    return "".join(f"{'edited' if n in numbers else 'note'} {n}\n" for n in range(40))


def play(project):
    def turn(prompt, files, move=None):
        project.turnctl("start", "-m", prompt)
        if move:
            os.rename(*(project.root / path for path in move))
        project.write_all(files)
        project.turnctl("end")

    turn("add save", {"cart.py": module(LOAD, SAVE), "tail.txt": "a\nb\nc\n"})
    turn("edit three notes", {"notes.txt": noted(2, 20, 38)})
    project.turnctl("keep", 2, "--hunk", 2)
    turn("a secret prompt", {"notes.txt": noted(2, 11, 20, 38), "logo.bin": "\0two"})
    turn("rename the cart", {}, ("cart.py", "basket.py"))
    project.write("basket.py", "# mine\n" + module(LOAD, SAVE))
    turn("drop load", {"basket.py": "# mine\n" + module(SAVE)})
    turn("a new file", {"new.py": "x = 1\n", "notes.txt": noted(2, 11, 20, 29, 38)})
    project.turnctl("keep", 1, "--", "tail.txt")
    project.turnctl("undo", 5)
    project.turnctl("undo", 2, "--hunk", 1)
    turn("delete the tail", {"tail.txt": None})
    project.turnctl("undo", 7)
    project.turnctl("redo")
    project.turnctl("undo", 6)
    turn("rename the notes", {}, ("notes.txt", "docs.txt"))
    project.turnctl("forget", 3, "--yes")


def answers(project):
    """What must be the same in every release."""
    files = sorted(project.tree())

    def changed_lines(selector):
        return {
            file["path"]: [
                x["sign"] + x["text"] for h in file["hunks"] for x in h["lines"] if x["sign"] != " "
            ]
            for file in project.json("show", selector)["files"]
        }

    return {
        "log": [[turn["number"], turn["prompt"]] for turn in project.json("log")],
        "blame": {path: [[x["author"], x["turn"]] for x in project.json("blame", path)] for path in files},
        "show": {str(turn): changed_lines(turn) for turn in TURNS},
        "pending": changed_lines("pending"),
    }


def main(old_bin):
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder).resolve())
        home.environment["PATH"] = f"{old_bin}{os.pathsep}{os.environ['PATH']}"
        project = home.project("shop", START)
        try:
            play(project)
            kept = {"answers": answers(project), "files": {p: project.read(p) for p in project.tree()}}
            (store,) = home.locations.stores.glob("*/history.db")
            with (
                closing(sqlite3.connect(store)) as db,
                closing(sqlite3.connect(home.folder / "copy")) as copy,
            ):
                db.backup(copy)
                copy.executescript("UPDATE meta SET value = CAST('/shop' AS BLOB) WHERE key = 'root'")
                copy.executescript("DELETE FROM meta WHERE key = 'reflog_offsets'; VACUUM")
            kept["redone"] = [
                project.turnctl("redo") and {p: project.read(p) for p in project.tree()} for _ in "123"
            ]
        finally:
            project.run("turnd", "stop")
        (FOLDER / "history.db.xz").write_bytes(lzma.compress((home.folder / "copy").read_bytes()))
        (FOLDER / "expected.json").write_text(json.dumps(kept) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
