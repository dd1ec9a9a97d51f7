"""What the server hands to the editor so that a later command can name the same work."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from turnd.api import Project
from turnd.api.comments import CommentPlace
from turnd.api.work import Work

PENDING = "pending"
STAGED = "staged"  # What git's index has beyond the last commit. No SEL names that.
UNKNOWN = "unknown"

Json = dict[str, Any]


class Target(BaseModel):
    """With only a root, it is all that is uncommitted there."""

    # pygls gives a command's arguments as dictionaries, and those of a request of our own as objects.
    model_config = ConfigDict(frozen=True, from_attributes=True)

    root: str
    worktree: str | None = None  # The label of another place, which may have been removed.
    selection: str | None = None
    path: str | None = None
    hunks: tuple[str, ...] = ()  # The ids of pending hunks in `path`.
    side: Literal["before", "after"] | None = None
    place: CommentPlace | None = None  # For a comment.
    text: str | None = None  # A comment, or a commit's message.
    before: int | None = None  # For a list of turns: the first that it leaves out.

    @property
    def paths(self) -> list[str]:
        return [self.path] if self.path else []

    def but(self, **fields: Any) -> "Target":
        return self.model_copy(update=fields)

    def to_json(self) -> Json:
        return self.model_dump(exclude_defaults=True)

    def project(self, home: Project) -> Project:
        return home.in_place(home.worktrees.named(self.worktree)) if self.worktree else home

    def work(self, project: Project) -> Work:
        if self.hunks and self.path:
            return project.editing.work(self.path, self.hunks)
        work = project.select(self.selection or PENDING, self.paths).for_writing()
        # Source Control gives each subagent a group of its own.
        return project.editing.without_subagents(work) if work.selector.author else work
