"""A workspace's recorder in the test's own process, where its parts can be reached and replaced."""

from contextlib import contextmanager

from turnd.daemon.recorder import Recorder
from turnd.workspace import Workspace


@contextmanager
def recorder_of(project):
    recorder = Recorder(Workspace(project.root), project.home.locations, project.home.environment)
    try:
        capture(recorder)
        yield recorder
    finally:
        recorder.close()


def capture(recorder, **options):
    """The paths that a capture finds changed."""
    with recorder.writing() as recording:
        return sorted(change.path for change in recording.capturer.capture(**options))
