"""The contents that a repository's worktrees share."""

import random

import pytest

from tests.support.home import Project
from turnd.store.blobs import digest_of
from turnd.store.packs import packs_in, read_frame

FILES = {f"d{n % 5}/f{n}": random.Random(n).randbytes(200).hex() + "\n" for n in range(500)}


@pytest.fixture
def pair(home):
    main = home.project("shop", FILES)
    main.git("worktree", "add", "-q", "../side")
    side = Project(home, home.folder / "side")
    side.write("own", "only here\n")
    main.sync()
    side.sync()
    return main, side


def test_a_second_worktree_links_the_contents_and_outlives_the_first(pair):
    main, side = pair
    [pack] = packs_in(main.store_folder)
    assert pack.samefile(side.store_folder / pack.name)
    assert sum(one.stat().st_size for one in packs_in(side.store_folder) if one.name != pack.name) < 200

    side.turn({"d0/f0": None, "own": None})
    main.turnctl("reset", "--yes")
    assert not packs_in(main.store_folder)
    side.turnctl("undo", 1)
    assert (side.read("d0/f0"), side.read("own")) == (FILES["d0/f0"], "only here\n")
    side.turnctl("check")


def test_purge_takes_a_content_out_of_the_packs_and_names_the_worktree_that_still_has_it(pair):
    main, side = pair
    digest = digest_of(FILES["d0/f0"].encode())
    for project in pair:
        project.turn({"d0/f0": None})
    assert main.ask("purge", path="d0/f0")["elsewhere"] == [str(side.root)]
    assert read_frame(main.store_folder, digest) is None
    assert read_frame(side.store_folder, digest)
    assert side.ask("purge", path="d0/f0")["elsewhere"] == []
    assert read_frame(side.store_folder, digest) is None
    for project in pair:
        project.turnctl("check")


def test_retention_gives_back_the_room_of_packed_contents(home):
    project = home.project("shop", FILES)
    project.turn(dict.fromkeys(list(FILES)[:400]))
    project.commit()
    before = packs_in(project.store_folder)[0].stat().st_size
    project.ask("gc", days=1e-9)
    assert packs_in(project.store_folder)[0].stat().st_size < before / 4
    project.turnctl("check")


def test_a_damaged_database_stops_no_other_worktree_and_is_repaired_with_its_packs(pair):
    main, side = pair
    main.turn({"d0/f0": None})
    main.home.kill_daemon()
    with (main.store_folder / "history.db").open("r+b") as file:
        file.seek(4096 * 30)
        file.write(b"\xff" * 4096)
    side.turn({"d0/f0": None})
    side.turnctl("undo", 1)
    assert side.read("d0/f0") == FILES["d0/f0"]
    main.turnctl("check", "--repair", check=False)
    main.turnctl("check")


def test_a_damaged_pack_is_not_borrowed_and_is_mended_from_the_work_tree(home):
    main = home.project("shop", FILES)
    main.sync()
    [pack] = packs_in(main.store_folder)
    pack.chmod(0o600)
    with pack.open("r+b") as file:
        file.write(bytes(1000))
    main.git("worktree", "add", "-q", "../side")
    side = Project(home, home.folder / "side")
    side.sync()
    side.turnctl("check")
    assert main.turnctl("check", check=False).status == 1
    main.turnctl("check", "--repair")
    main.turnctl("check")
