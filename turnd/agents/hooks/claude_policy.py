"""What an organisation's managed settings forbid Claude Code. turnd never works round them."""

import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_FOLDER = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
_PREFERENCES = Path("/Library/Managed Preferences")
_PLIST = "com.anthropic.claudecode.plist"


def forbids_plugin_flag(environment: Mapping[str, str], home: Path) -> Path | None:
    """The file that sets `disableSideloadFlags`, with which Claude Code refuses to start given a plugin.

    Any source counts, whichever would win: a run without hooks is better than none.
    """
    sources = [
        Path(environment.get("CLAUDE_CONFIG_DIR") or home / ".claude") / "remote-settings.json",
        _PREFERENCES / environment.get("USER", "") / _PLIST,
        _PREFERENCES / _PLIST,
        _FOLDER / "managed-settings.json",
    ]
    with suppress(OSError):
        sources += sorted((_FOLDER / "managed-settings.d").glob("[!.]*.json"))
    return next((path for path in sources if os.path.isfile(path) and _sets_it(path)), None)


def _sets_it(path: Path) -> bool:
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        settings = (plistlib.loads if path.suffix == ".plist" else json.loads)(path.read_bytes())
    except (OSError, ValueError, ExpatError):
        return False
    return isinstance(settings, dict) and bool(settings.get("disableSideloadFlags"))
