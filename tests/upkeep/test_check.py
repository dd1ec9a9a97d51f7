import hashlib
import os
import random
from contextlib import closing

import pytest

from tests.support.ledger import History, version_of
from tests.support.upkeep import corrupt, noise
from turnd.locations import DATABASE
from turnd.model import NOBODY, Skip
from turnd.store.check import check, check_folder
from turnd.store.label import Label
from turnd.store.repair import INCOMPLETE, after_salvage, repair
from turnd.store.salvage import new_aside, replacement, salvage
from turnd.store.store import Store


@pytest.fixture
def history(tmp_path):
    (tmp_path / "tree").mkdir()
    with closing(Store.open_for_writing(tmp_path / "store", tmp_path / "tree")) as store:
        store.db.execute("PRAGMA synchronous = OFF")
        history = History({"f": "0\n"}, store)
        for number in (1, 2, 3):
            history.turn({"f": f"{number}\n"})
        store.ledger.append_rename("f", "g", version_of(b"3\n"), None, NOBODY, 0)
        yield history


def kinds(store):
    return sorted({problem.kind for problem in check(store).problems})


@pytest.mark.parametrize(
    ("damage", "kind"),
    [
        ("UPDATE blobs SET refs = refs + 1", "count"),
        ("UPDATE blobs SET refs = 0", "count"),
        ("INSERT INTO contents (data) VALUES (x'00')", "count"),
        ("DELETE FROM contents WHERE id = 1", "content"),
        ("DELETE FROM blobs WHERE content = 1", "content"),
        ("DELETE FROM changes WHERE id = 2", "chain"),
        ("DELETE FROM changes WHERE id = 4", "chain"),
        ("DELETE FROM changes WHERE id = 5", "chain"),
        ("DELETE FROM files", "chain"),
        ("UPDATE changes SET before_mode = 1 WHERE id = 2", "chain"),
        ("UPDATE changes SET added_text = CAST('other' AS BLOB) WHERE id = 2", "lines"),
        ("UPDATE changes SET edits = x'01' WHERE id = 5", "lines"),
        ("DELETE FROM turns WHERE number = 2", "turn"),
        ("DELETE FROM sessions", "turn"),
    ],
)
def test_each_kind_of_damage_is_found_and_mended(history, damage, kind):
    store = history.store
    assert kinds(store) == []
    store.db.execute(damage)
    assert kinds(store) == [kind]
    with store.transaction():
        repair(store)
    assert kinds(store) == []
    assert [turn.number for turn in store.turns.select()] == [1, 2, 3]


def test_a_lost_change_leaves_a_step_with_no_author_and_a_warning(history):
    history.store.db.execute("DELETE FROM changes WHERE id = 2")
    repair(history.store)
    assert [change.credit.author for change in history.store.ledger.of_path("f")][:3] == ["s1", None, "s1"]
    assert [turn.warnings for turn in history.store.turns.select()] == [(), (INCOMPLETE,), (INCOMPLETE,)]


def test_contents_come_back_from_the_work_tree_and_from_line_edits_or_are_named_as_lost(history):
    store, pictures = history.store, [noise(500) for _ in range(3)]
    for picture in pictures:
        history.turn({"picture": picture})
    (store.root / "picture").write_bytes(pictures[2])
    for content in (b"2\n", pictures[0], pictures[2]):
        corrupt(store.db, content)
    assert [(p.path, p.turns) for p in check(store).problems] == [("f", (2, 3)), ("picture", (4, 5, 6))]
    done = repair(store)
    assert done.mended == ["2 contents, from the work tree and from line edits"]
    assert [(p.path, p.message, p.turns) for p in done.lost] == [
        ("picture", "1 version cannot be read", (4, 5))
    ]
    assert [change.after.reason for change in store.ledger.of_path("picture")] == [Skip.LOST, None, None]
    assert kinds(store) == []


def test_checking_writes_nothing(history):
    folder = history.store.folder
    history.store.db.execute("UPDATE blobs SET refs = 7")
    history.store.close()
    before = hashlib.sha256((folder / DATABASE).read_bytes()).digest()
    assert check_folder(folder).problems
    assert hashlib.sha256((folder / DATABASE).read_bytes()).digest() == before


@pytest.mark.parametrize("seed", range(12))
def test_whatever_is_salvaged_from_a_broken_file_is_true(history, seed):
    store, chance, folder = history.store, random.Random(seed), history.store.folder
    with store.transaction():
        for number in range(60):
            history.turn({f"file{number % 7}": "".join(f"{chance.random()}\n" for _ in range(60))})
    truth, root = {change.id: change for change in store.ledger.select()}, store.root
    Label.of(store).save(folder)
    store.close()
    size = (folder / DATABASE).stat().st_size
    if seed % 2:
        os.truncate(folder / DATABASE, size * (seed - 1) // 11)
    else:
        with (folder / DATABASE).open("r+b") as file:
            for _ in range(1 + seed):
                file.seek(chance.randrange(size // 4096) * 4096)
                file.write(chance.randbytes(4096))
    assert check_folder(folder).problems
    damaged, aside = (folder / DATABASE).read_bytes(), new_aside(folder)
    with replacement(folder, root, aside) as new:
        after_salvage(new, salvage(folder, new))
    assert (aside / DATABASE).read_bytes() == damaged
    with closing(Store.open_for_writing(folder, root)) as store:
        assert kinds(store) == []
        saved = store.ledger.select("author NOT NULL")
        for change in saved:
            assert change.credit == truth[change.id].credit
            assert change.after == truth[change.id].after or change.after.reason is Skip.LOST
        assert len(saved) > 30 or seed not in (0, 11)
        assert History(store=store).turn({}) == 64
