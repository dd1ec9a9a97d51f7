import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from tests.soak.faults import FAULTS, NEED_NAMESPACES, OUTER_NAMESPACE, UNSHARE
from tests.soak.kills import run_kills


@cache
def namespaces_are_allowed():
    probe = [*UNSHARE, "sh", "-c", "mount -t tmpfs tmpfs /mnt && test -w /proc/sys/user/max_inotify_watches"]
    return shutil.which("unshare") and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_a_fault_is_named_harms_nothing_and_is_recovered_from(fault, home):
    if fault not in NEED_NAMESPACES:
        fault(home.project("shop", {"README.md": "# Shop\n"}))
        return
    if not namespaces_are_allowed():
        pytest.skip("user and mount namespaces are not allowed here")
    (home.folder / "in").mkdir()
    done = subprocess.run(
        [*UNSHARE, sys.executable, "-m", "tests.soak.faults", fault.__name__, home.folder / "in"],
        cwd=Path(__file__).parents[2],
        env=home.environment | {OUTER_NAMESPACE: os.readlink("/proc/self/ns/user")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "kills", [pytest.param(4, marks=pytest.mark.slow), pytest.param(200, marks=pytest.mark.soak)]
)
def test_killing_the_daemon_loses_nothing_and_leaves_nothing_behind(home, kills):
    figures = run_kills(home, kills=kills, seed=1)
    print(figures)
    assert figures["turns recorded"] >= 4
    (folder,) = home.locations.stores.iterdir()
    expected = {
        "history.db",
        "history.db-wal",
        "history.db-shm",
        "cookies",
        "label.json",
        "identity.json",
        "clock.json",
        "reserve",
        "spool",
        "spool-policy.json",
    }
    assert {path.name for path in folder.iterdir()} <= expected
