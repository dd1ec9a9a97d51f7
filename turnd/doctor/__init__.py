"""Looking for what keeps turnd from working. Each examination stands alone, so one fault hides no other."""

from collections.abc import Mapping
from contextlib import closing

from turnd.doctor import installation, recording
from turnd.doctor.diagnosis import Diagnosis, Level, surviving
from turnd.doctor.setup import Setup
from turnd.locations import Locations
from turnd.workspace import Workspace

__all__ = ["Diagnosis", "Level", "diagnose"]

_EXAMINATIONS = {
    "daemon": installation.daemon,
    "service": installation.service,
    "configuration": installation.configuration,
    "profiles": installation.profiles,
    "hooks": installation.hooks,
    "permissions": installation.permissions,
    "programs": installation.programs,
    "workspace": recording.workspace,
    "repositories": recording.repositories,
    "watches": recording.watches,
    "files": recording.files,
    "disk": recording.disk,
    "retention": recording.retention,
}


def diagnose(
    locations: Locations, environment: Mapping[str, str], workspace: Workspace | None
) -> list[Diagnosis]:
    """What there is to say, each thing once. Nothing is written, and no daemon is started."""
    topics: dict[Diagnosis, str] = {}
    with closing(Setup(locations, environment, workspace)) as setup:
        for topic, examine in _EXAMINATIONS.items():
            for diagnosis in surviving(examine(setup)):
                topics.setdefault(diagnosis, topic)
    return [diagnosis._replace(topic=topic) for diagnosis, topic in topics.items()]
