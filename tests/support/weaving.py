"""Short ways to ask a `History` about its weaves."""

from tests.support.ledger import History, version_of
from turnd.model import NOBODY
from turnd.store.weaves import Weaves
from turnd.textdiff.lines import split_lines
from turnd.views.blame import writers_of
from turnd.views.diff import SelectionDiff
from turnd.views.selection import resolve
from turnd.weave.in_git import locate


def text(words):
    """A file with one line for each word."""
    return "".join(f"{word}\n" for word in words.split())


def weave_of(store, path):
    return store.cached(Weaves).of_path(path)


def owners(store, path="f"):
    weave = weave_of(store, path)
    return [change and change.credit.author for change in writers_of(store, weave, weave.living)]


def diff_of(store, selector, *paths):
    return SelectionDiff(store, resolve(store, str(selector), paths))


def signed(file):
    """A file's changed lines, as in a patch."""
    return [line.sign + line.text.decode().rstrip("\n") for line in file.lines if line.sign != " "]


def located(weave, content):
    content = content.encode() if isinstance(content, str) else content
    return locate(weave, [weave.path], version_of(content), split_lines(content or b""))


def rename(history, old, new, content, credit=NOBODY):
    content = content.encode()
    return history.store.ledger.append_rename(old, new, version_of(content), content, credit, history.clock)


def history_of(start, *versions):
    """A file `f`, as words, which turn N of session N takes to its Nth version. None deletes it."""
    history = History({} if start is None else {"f": text(start)})
    for number, words in enumerate(versions, 1):
        history.turn({"f": text(words) if isinstance(words, str) else words}, author=f"s{number}")
    return history
