"""Where turnd's data is, in the cases that need no platformdirs. Importing that slows every command."""

import os
import sys
from collections.abc import Mapping

HOME_VARIABLE = "TURND_HOME"


def plain_data_folder(environment: Mapping[str, str]) -> str | None:
    """None leaves it to platformdirs, whose versions differ on XDG_DATA_HOME under macOS."""
    if chosen := environment.get(HOME_VARIABLE):
        return chosen if os.path.isabs(chosen) else os.path.join(os.getcwd(), chosen)
    if base := environment.get("XDG_DATA_HOME"):
        return f"{base}/turnd" if sys.platform == "linux" and os.path.isabs(base) else None
    usual = {"linux": ".local/share", "darwin": "Library/Application Support"}.get(sys.platform)
    return f"{environment['HOME']}/{usual}/turnd" if usual and environment.get("HOME") else None
