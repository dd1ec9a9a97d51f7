"""The folders that macOS guards. A daemon started on demand has its terminal's access to them."""

from pathlib import Path

PRIVACY_WARNING = (
    "macOS does not give the service your terminal's access to Desktop, Documents, Downloads, "
    "cloud folders and other disks."
)
PRIVACY_DENIAL = "The system's privacy settings keep the daemon out of this folder"
PRIVACY_REMEDY = (
    "Run `turnd service uninstall`, so that the daemon starts from your terminal. Or give turnd's Python "
    "Full Disk Access in System Settings, under Privacy & Security, and run `turnd service install` again."
)

_GUARDED = (
    "Desktop",
    "Documents",
    "Downloads",
    "Library/CloudStorage",
    "Library/Mobile Documents",
    "/Volumes",
)


def is_protected(folder: Path, home: Path) -> bool:
    return any(folder.is_relative_to(home / name) for name in _GUARDED)
