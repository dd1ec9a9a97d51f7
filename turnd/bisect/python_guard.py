"""Runs as `sitecustomize` in each Python that a bisected command starts, so it imports nothing of turnd's.

It redirects the editable installs of interpreters that were not copied. If code would still come from the
live tree, it refuses the import and leaves word of it, and the bisect stops.
"""

import os
import sys


def _copy_of(path: str) -> str:
    live, real = os.environ["TURND_LIVE_TREE"], os.path.realpath(path)
    inside = os.path.isabs(path) and (real + "/").startswith(live + "/")
    return os.environ["TURND_SCRATCH_TREE"] + real[len(live) :] if inside else path


class _Guard:
    def find_spec(self, name: str, *details: object) -> object:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:  # type: ignore[arg-type]
            spec = getattr(finder, "find_spec", lambda *_: None)(name, *details)
            if spec is None:
                continue
            if spec.has_location and _copy_of(spec.origin) != spec.origin:
                with open(os.path.join(os.path.dirname(__file__), "strayed"), "wb") as word:
                    word.write(os.fsencode(spec.origin))
                raise ImportError("turnd: " + spec.origin + " is in the live tree, not in the scratch copy")
            return spec
        return None


def _start() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [_copy_of(path) for path in sys.path if path != here]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # The finders that setuptools writes.
            packages, namespaces = (getattr(module, table, {}) for table in ("MAPPING", "NAMESPACES"))
            packages.update({package: _copy_of(path) for package, path in packages.items()})
            namespaces.update({space: list(map(_copy_of, paths)) for space, paths in namespaces.items()})
    sys.meta_path.insert(0, _Guard())  # type: ignore[arg-type]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # The one that this has displaced.
    except ImportError:
        pass
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize" and "TURND_LIVE_TREE" in os.environ:
    _start()
