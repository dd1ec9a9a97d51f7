"""What the tests of found faults share."""

from turnd.model import OUTSIDE, Credit, Evidence
from turnd.store import forgetting
from turnd.store.space import Space

USER = Credit(OUTSIDE, Evidence.NONE)
GUARD = "    try:\n        connect()\n    except OSError:\n        return None\n"


def function(name, *statements):
    return f"def {name}():\n" + "".join(s if s == GUARD else f"    {s}\n" for s in statements)


def forget(desk, turn):
    space = Space(desk.store)
    list(forgetting.forget(space, [turn]))
    list(forgetting.tidy(space))


def authors(desk, path="f"):
    return [line.author for line in desk.api.blame(path)]


def without(desk, selector):
    """The old side of the one file in a diff of work as it stands."""
    (file,) = desk.work(selector).diff().files
    return file.old_content().decode()
