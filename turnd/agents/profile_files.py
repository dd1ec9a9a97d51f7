"""Where profiles are kept: those that come with turnd, and the user's, which add to them or override them."""

from pathlib import Path

from turnd.errors import BadUsage
from turnd.locations import Locations

GENERIC = "generic"
BUILT_IN = Path(__file__).parent / "profiles"


def profile_files(locations: Locations) -> dict[str, list[Path]]:
    """Each profile's files by its name. A later file overrides an earlier one."""
    files: dict[str, list[Path]] = {}
    for folder in (BUILT_IN, locations.profiles):
        for path in sorted(folder.glob("[!.]*.toml")):
            files.setdefault(path.stem, []).append(path)
    return files


def files_of(name: str, locations: Locations) -> list[Path]:
    files = profile_files(locations)
    if name not in files:
        raise BadUsage(
            f"There is no profile for the agent `{name}`",
            f"Choose one of {', '.join(sorted(files))}; or write {locations.profiles / name}.toml.",
        )
    return files[name]
