import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.home import Home

settings.register_profile(
    "turnd", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("turnd")


@pytest.fixture
def home():
    """A sealed home folder. Its daemon is stopped afterwards."""
    folder = Path(tempfile.mkdtemp(prefix="turnd-test-")).resolve()
    sealed = Home(folder)
    try:
        yield sealed
    finally:
        sealed.close()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def project(home):
    """A git repository with one commit, in a sealed home."""
    return home.project("shop", {"README.md": "# Shop\n"})
