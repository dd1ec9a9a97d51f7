"""A folder and its history, kept in step by hand, for tests of writing that need no daemon."""

import os
from pathlib import Path

from tests.support.api import project_over
from tests.support.home import read_tree
from tests.support.ledger import History
from turnd.git.process import Git
from turnd.model import NOBODY
from turnd.plans.plan import leave_out_unrecorded
from turnd.plans.restore import plan_restore
from turnd.plans.undo import OnConflict, plan_redo, plan_undo
from turnd.store.from_disk import read_path
from turnd.views.pending import pending_changes
from turnd.views.selection import resolve
from turnd.views.work import ChosenWork
from turnd.workspace import Workspace
from turnd.writing.operation import perform


class Link(str):
    """As a content: a symlink to this target."""


class Moved(str):
    """As a content: the file that is at this path now."""


class Executable(str):
    """As a content: this text, with mode 755."""


class Desk(History):
    def __init__(self, root, files=None, store=None, environment=None):
        super().__init__(store=store)
        self.root = Path(root)
        self.root.mkdir(exist_ok=True)
        self.git = Git(Workspace(self.root), environment or {})
        self.api = project_over(self.store, self.root, environment)
        for path, content in (files or {}).items():
            version, data = self._put(path, content)
            self.store.blobs.add(version.digest, data)
            self.store.files.put(path, version)

    def change(self, path, content, credit=NOBODY):
        self.clock += 1
        if isinstance(content, Moved):
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            os.rename(self.root / content, self.root / path)
            version, data, *_ = read_path(str(self.root / path), 1 << 30)
            return self.store.ledger.append_rename(str(content), path, version, data, credit, self.clock)[1]
        return self.store.ledger.append(path, *self._put(path, content), credit, self.clock)

    def _put(self, path, content):
        place = self.root / path
        if place.is_dir() and not place.is_symlink():
            place.rmdir()
        place.parent.mkdir(parents=True, exist_ok=True)
        place.unlink(missing_ok=True)
        if isinstance(content, Link):
            place.symlink_to(content)
        elif content is not None:
            place.write_bytes(content.encode() if isinstance(content, str) else content)
            place.chmod(0o755 if isinstance(content, Executable) else 0o644)
        return read_path(str(place), 1 << 30)[:2]

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def words(self, path="f"):
        return " ".join(self.read(path).split())

    def tree(self):
        return read_tree(self.root)

    def select(self, selector, *paths):
        return resolve(self.store, str(selector), paths, lambda: self.git, for_writing=True)

    def plan(self, selector, *paths, hunks=None, on_conflict=OnConflict.REFUSE):
        return plan_undo(
            ChosenWork(
                self.store, lambda: self.git, self.select(selector, *paths), hunks and dict.fromkeys(hunks)
            ),
            on_conflict,
        )

    def run(self, plan):
        leave_out_unrecorded(plan, self.store, str(self.root))
        if plan.writes or plan.takes_back:
            perform(self.store, self.root, plan, {})
        return plan

    def undo(self, *arguments, **options):
        return self.run(self.plan(*arguments, **options))

    def redo(self, on_conflict=OnConflict.REFUSE):
        return self.run(plan_redo(self.store, on_conflict))

    def restore(self, number, *paths, after=False):
        return self.run(plan_restore(self.store, number, after, paths))

    def work(self, selector, *paths, hunks=None):
        work = self.api.select(selector, paths).for_writing()
        return work if hunks is None else work.hunks(*hunks)

    def stage(self, selector, *paths, hunks=None, **options):
        return self.api.apply(self.api.plan_stage(self.work(selector, *paths, hunks=hunks), **options))

    def commit(self, selector, *paths, hunks=None, **options):
        return self.api.apply(self.api.plan_commit(self.work(selector, *paths, hunks=hunks), **options))

    def keep(self, selector, hunks=None, **options):
        return self.api.keep(self.work(selector, hunks=hunks), **options).paths

    def standings(self, file):
        return [state.standing for state in self.api.review.states([file])[0]]

    def pending(self):
        return sorted({change.credit.turn for change in pending_changes(self.store, self.git)})

    def sh(self, *arguments):
        return self.git.run(*arguments).decode(errors="surrogateescape")

    def staged(self, path="f"):
        return self.git.run("cat-file", "blob", f":{path}")


def repository(home, files, name="shop", commit=True, **settings):
    """A `Desk` that is a git repository. `settings` are git's `core` ones."""
    desk = Desk(home.folder / name, files, environment=home.environment)
    desk.sh("init", "-q", "--template=")
    for key, value in settings.items():
        desk.sh("config", f"core.{key}", value)
    if commit:
        desk.sh("add", "-A")
        desk.sh("commit", "-q", "--allow-empty", "-m", "start")
    return desk
