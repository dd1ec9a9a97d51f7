import os

import pytest

from tests.support.home import read_tree
from tests.support.ledger import History
from turnd.bisect.export import export_tree
from turnd.errors import DamagedStore


def test_the_tree_after_a_turn_is_written_exactly(home):
    home.configure("[limits]\nfile_mb = 0.001\n")
    project = home.project("shop", {"a": "one\r\n", ".gitignore": "out/\n", "huge": "x" * 5000})
    with project.open_turn():
        project.write_all({os.fsdecode(b"deep/\xff name"): b"\0\1", "run": "#!/bin/sh\n"})
        (project.root / "run").chmod(0o750)
        (project.root / "link").symlink_to("a")
    expected = {path: entry for path, entry in project.tree().items() if path != "huge"}
    project.turn({"a": None, "later": "x\n"})
    result = project.turnctl("export", 1, "out/one")
    assert read_tree(project.root / "out/one") == expected
    assert "huge is left out" in result.stderr
    for folder, words in (("out", "not empty"), ("fresh", "inside the work tree"), (".git/x", "git's own")):
        assert words in project.turnctl("export", 1, folder, check=False).stderr
    assert not (project.root / "fresh").exists()


def test_a_failure_leaves_nothing_behind(tmp_path):
    store = History({"a": "one\n", "b": "two\n"}).store
    store.db.execute("DELETE FROM blobs WHERE digest = ?", [store.files.version("b").digest])
    store.blobs.drop_cache()
    with pytest.raises(DamagedStore):
        export_tree(store, store.files.tree(), tmp_path / "new/folder")
    assert not (tmp_path / "new").exists()
