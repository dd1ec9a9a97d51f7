import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.macos import simulation
from tests.support.home import Home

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


def pytest_configure(config):
    for marker in (
        "slow: left out of `make test`, and run by `make test-slow`",
        "soak: run only by `make soak`",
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


@pytest.fixture
def home(pytestconfig):
    """A sealed home folder. Its daemon is stopped afterwards."""
    folder = Path(tempfile.mkdtemp(prefix="turnd-test-")).resolve()
    sealed = Home(folder)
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
