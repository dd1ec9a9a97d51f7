"""What another program needs to start this copy of turnd, with the same folders."""

import os
import sys

from turnd.data_folder import HOME_VARIABLE
from turnd.locations import Locations


def own_python() -> str:
    """The same name whether we were started as `python` or `python3`.

    Links are not resolved: under pipx and uv, only the one in the tool's own environment finds turnd.
    """
    plain = os.path.join(os.path.dirname(sys.executable), "python")
    return plain if os.path.realpath(plain) == os.path.realpath(sys.executable) else sys.executable


def location_variables(locations: Locations) -> dict[str, str]:
    if locations.data == locations.config:
        return {HOME_VARIABLE: str(locations.data)}
    return {"XDG_DATA_HOME": str(locations.data.parent), "XDG_CONFIG_HOME": str(locations.config.parent)}
