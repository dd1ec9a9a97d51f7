"""The other ways to snapshot a work tree."""

import shutil

from benchmarks.harness import timed


class ShadowGit:
    """A second git directory: `git add -A && git write-tree`."""

    def __init__(self, project):
        self._project = project
        self.folder = project.home.folder / "shadow" / project.root.name
        self._variables = {"GIT_DIR": str(self.folder), "GIT_WORK_TREE": str(project.root)}
        self._trees = []
        if not self.folder.exists():
            self.empty()

    def empty(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        self._git("init", "-q")

    def snapshot(self):
        return timed(lambda: self._trees.append(self._git("add", "-A") + self._git("write-tree").strip()))

    def stat(self):
        return timed(lambda: self._git("diff", "--stat", *self._trees[-2:]))

    def _git(self, *arguments):
        return self._project.git(*arguments, env=self._variables)


class Jujutsu:
    """jj, with a store of its own. It snapshots at the start of every command."""

    installed = shutil.which("jj") is not None

    def __init__(self, project):
        self._project = project
        with (project.root / ".git/info/exclude").open("a") as exclude:
            exclude.write(".jj/\n")

    def __enter__(self):
        self._jj("git", "init", "--git-repo", ".")
        return self

    def __exit__(self, *_):
        shutil.rmtree(self._project.root / ".jj")

    def snapshot(self):
        return timed(lambda: self._jj("log", "-r", "@", "--no-graph", "-T", "''"))

    def _jj(self, *arguments):
        self._project.run("jj", "--config", "snapshot.max-new-file-size=0", *arguments, check=True)
