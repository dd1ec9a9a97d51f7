"""The service manager of the system at hand."""

import sys
from collections.abc import Mapping

from turnd.locations import Locations
from turnd.service.environment import own_python
from turnd.service.launchd import Launchd
from turnd.service.manager import Manager, ServiceStatus
from turnd.service.systemd import Systemd


def system_manager(locations: Locations, environment: Mapping[str, str]) -> Manager:
    kind = Launchd if sys.platform == "darwin" else Systemd
    return kind(locations, environment, own_python())


def service_status(locations: Locations, environment: Mapping[str, str]) -> ServiceStatus:
    return system_manager(locations, environment).status()
