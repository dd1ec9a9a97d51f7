"""Records what terminal coding agents change, turn by turn. `turnd.open` is the way in from Python."""

__version__ = "0.2.0"

TYPE_CHECKING = False  # Importing `typing` would slow the hook client down.
if TYPE_CHECKING:
    import os
    from collections.abc import Mapping

    from turnd.api import Project


def open(path: "str | os.PathLike[str]" = ".", environment: "Mapping[str, str] | None" = None) -> "Project":
    """The project that the folder `path` is in. `environment` defaults to that of this process."""
    import os

    from turnd.api import Project

    return Project.open(path, os.environ if environment is None else environment)
