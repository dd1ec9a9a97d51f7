"""Faults of the machine, each met by a running agent. Run one as `python -m tests.soak.faults NAME FOLDER`.

Those in `NEED_NAMESPACES` mount a disk or lower a limit, and refuse to run outside namespaces of their own.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.soak.user import User
from tests.support.home import Home
from tests.support.upkeep import MB, corrupt_in, disk_use, noise
from tests.support.waiting import until
from turnd.locations import DATABASE

UNSHARE = ("unshare", "--user", "--map-root-user", "--mount")
OUTER_NAMESPACE = "OUTER_USER_NAMESPACE"


def full_disk(project):
    data = project.home.locations.data
    data.mkdir()
    _mount("-t", "tmpfs", "-o", "size=12m,mode=700", "tmpfs", data)
    for _ in range(5):
        project.turn({"picture": noise(MB)})
    project.turnctl("gc")
    with User(project, "agent", hooked=True) as user:
        user.prompt()
        _fill(data / "filler")
        project.write("more", noise(MB))
        user.prompt()
        _fails(project, "start", saying="full")
        _fails(project, "doctor", saying="The disk is nearly full")
        with User(project, "late") as late:
            assert "nothing is being recorded" in late.greeting, late.greeting
            late.prompt()
            late.leave()
        before = disk_use(project)
        _fill(data / "filler")
        project.turnctl("forget", "1..4", "--yes")
        assert disk_use(project) < before - MB
        _records_again(project, user)
    assert project.json("log")[0]["number"] == 5
    _fill(data / "filler")
    project.home.kill_daemon()
    project.turnctl("reset", "--yes")
    assert project.turn({"last": "1\n"}) > 6


def read_only_store(project):
    with User(project, "agent", hooked=True) as user:
        first = user.prompt()
        _mount("--bind", "-o", "ro", project.store_folder, project.store_folder)
        project.home.kill_daemon()
        user.prompt()
        _fails(project, "start", saying="read-only")
        _fails(project, "doctor", saying="is read-only")
        assert project.json("log")[0]["prompt"] == first
        subprocess.run(["umount", "--lazy", project.store_folder], check=True)
        _records_again(project, user)


def no_watches(project):
    Path("/proc/sys/user/max_inotify_watches").write_text("0")
    with User(project, "agent", hooked=True) as user:
        _records_again(project, user)
    _fails(project, "doctor", saying="fs.inotify.max_user_watches")
    Path("/proc/sys/user/max_inotify_watches").write_text("1000")
    project.home.kill_daemon()
    project.sync()
    project.turnctl("doctor")


def corrupted_blob(project):
    project.turn({"picture": (lost := noise(5000))})
    project.turn({"picture": (current := noise(5000))})
    with User(project, "agent", hooked=True) as user:
        user.prompt()
        corrupt_in(project, lost)
        corrupt_in(project, current)
        project.home.kill_daemon()
        user.prompt()
        tree = project.tree()
        _fails(project, "undo", "2", saying="turnctl check")
        _fails(project, "check", saying="picture: 2 versions cannot be read (turns 1, 2)")
        assert "Lost: picture: 1 version cannot be read" in project.turnctl("check", "--repair").stdout
        assert "lost to damage" in project.turnctl("undo", "2", check=False).stderr
        assert project.tree() == tree
        _records_again(project, user)


def truncated_database(project):
    for _ in range(4):
        project.turn({"picture": noise(100_000)})
    with User(project, "agent", hooked=True) as user:
        user.prompt()
        project.turnctl("gc")  # Everything is now in the database itself, and none of it in the log.
        os.truncate(project.store_folder / DATABASE, 300_000)
        project.home.kill_daemon()
        user.prompt()
        tree = project.tree()
        for command in ("start", "log", "check", "doctor"):
            _fails(project, command, saying="turnctl check")
        said = project.turnctl("check", "--repair").stdout
        assert "Lost: picture" in said, said
        assert "The damaged database is kept in" in said
        assert project.tree() == tree
        assert [turn["number"] for turn in project.json("log")][:5] == [1, 2, 3, 4, 5]
        user.prompt()
        project.turnctl("reset", "--yes")
        _records_again(project, user)
    assert project.json("log")[0]["number"] > 5


def jumping_clock(project):
    """Only turnd's own processes are shown the wrong time."""
    home, offset = project.home, project.home.folder / "offset"
    (home.folder / "sitecustomize.py").write_text(
        "import os, time\n"
        f"time.time = lambda true=time.time: true() + 86400 * int(os.readlink({str(offset)!r}))\n"
        "time.time_ns = lambda: int(time.time() * 1e9)\n"
    )
    home.environment["PYTHONPATH"] = str(home.folder)

    def jump(days):
        os.symlink(str(days), f"{offset}.new")
        os.replace(f"{offset}.new", offset)

    jump(0)
    project.turn({"early": "1\n"})
    project.commit()
    project.turnctl("gc")
    with User(project, "agent", hooked=True) as user:
        jump(400)
        user.prompt()
        until(lambda: "The date has leapt 400 days" in project.turnctl("status").stdout, "a warning")
        assert "Nothing is past the limits" in project.turnctl("gc").stderr
        jump(-400)
        user.prompt()
        assert "the clock has gone back" in project.turnctl("doctor").stdout
        jump(0)
        _records_again(project, user)
    project.turnctl("gc")
    log = project.json("log")
    assert [turn["prompt"] for turn in log if turn["files"]] == ["work", *user.sent], log


FAULTS = (full_disk, read_only_store, no_watches, corrupted_blob, truncated_database, jumping_clock)
NEED_NAMESPACES = (full_disk, read_only_store, no_watches)


def _mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


def _fill(path):
    with path.open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 16))


def _fails(project, *command, saying):
    result = project.turnctl(*command, check=False)
    assert result.status == 1, (command, result)
    assert saying in result.stdout + result.stderr, (command, result)


def _records_again(project, user):
    """The same agent's next turn is recorded, and it has noticed nothing."""
    project.sync()
    prompt = user.prompt()
    user.leave()
    with project.store() as store:
        turns = store.turns.select("prompt = ?", [prompt])
        paths = [change.path for turn in turns for change in store.ledger.of_turn(turn.number)]
        assert "agent/code.txt" in paths, (store.turns.select(), store.ledger.select()[-5:])
    project.turnctl("check")


def main(name, folder):
    fault = next(fault for fault in FAULTS if fault.__name__ == name)
    if fault in NEED_NAMESPACES:
        own = os.readlink("/proc/self/ns/user")
        assert os.environ.get(OUTER_NAMESPACE, own) != own, "it needs namespaces of its own"
    home = Home(Path(folder))
    try:
        fault(home.project("shop", {"README.md": "# Shop\n"}))
    finally:
        home.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
