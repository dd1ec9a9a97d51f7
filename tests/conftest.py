import errno
import functools
import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.macos import simulation
from tests.support.home import Home
from tests.support.preloaded import Preloaded
from turnd.daemon import client
from turnd.git.capabilities import git_version
from turnd.git.process import Git
from turnd.workspace import Workspace

settings.register_profile(
    "turnd", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("turnd")


def pytest_addoption(parser):
    parser.addoption(
        "--simulate",
        action="append",
        default=[],
        choices=simulation.NAMES,
        help="act like macOS in this respect",
    )
    parser.addoption("--ref-format", choices=["files", "reftable"], help="that of the tests' repositories")
    parser.addoption("--fresh-processes", action="store_true", help="fork nothing from a preloaded process")


def pytest_configure(config):
    for marker in (
        "slow: left out of `make test`, and run by `make test-slow`",
        "soak: run only by `make soak`",
        "fresh_processes: its commands and daemons are not forked from a preloaded process",
        "inotify: needs Linux's own watcher",
        "folding: needs a disk that ignores case, as `make test-macos` simulates",
    ):
        config.addinivalue_line("markers", marker)
    for name in config.getoption("simulate"):
        simulation.apply(name)
        config.addinivalue_line("filterwarnings", "ignore:Callback with id:RuntimeWarning")


def pytest_runtest_setup(item):
    macos_watcher = sys.platform != "linux" or "watcher" in item.config.getoption("simulate")
    if macos_watcher and item.get_closest_marker("inotify"):
        pytest.skip("inotify")
    if item.get_closest_marker("folding") and not simulation.disk_ignores_case():
        pytest.skip("needs a disk that ignores case")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except OSError as error:
        if sys.platform == "darwin" and error.errno == errno.EILSEQ:
            pytest.skip("APFS takes no name that is not UTF-8")
        raise


@pytest.fixture(scope="session")
def preloaded():
    with closing(Preloaded()) as process:
        yield process


@pytest.fixture
def forker(request):
    fresh = request.config.getoption("fresh_processes") or request.node.get_closest_marker("fresh_processes")
    if fresh or sys.platform != "linux":
        yield None
    else:
        process = request.getfixturevalue("preloaded")
        with mock.patch.object(client, "_start", process.start_daemon):
            yield process


@pytest.fixture
def ref_format(request):
    """That of the test's new repositories. A test may be parametrized on it, indirectly."""
    chosen = getattr(request, "param", request.config.getoption("ref_format"))
    if chosen == "reftable" and not has_reftable():
        pytest.skip("needs git 2.47 or later")
    return chosen


@functools.cache
def has_reftable():
    return git_version(Git(Workspace(Path("/")), os.environ)) >= (2, 47)


@pytest.fixture
def home(pytestconfig, forker, ref_format):
    """A sealed home folder. Its daemon is stopped afterwards."""
    folder = Path(tempfile.mkdtemp(prefix="turnd-test-")).resolve()
    sealed = Home(folder, forker, ref_format)
    simulation.extend_to(sealed, *pytestconfig.getoption("simulate"))
    try:
        yield sealed
    finally:
        sealed.close()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def project(home):
    """A git repository with one commit, in a sealed home."""
    return home.project("shop", {"README.md": "# Shop\n"})
