"""What the `!` key overrides after a refusal: only the obstacles that the refusal named, and no newer
ones."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

from turnd.api import Project
from turnd.api.plans import HasDependencies, HasDependents, describe, maker
from turnd.api.staging import CommitPlan, IndexPlan
from turnd.api.undoing import TreePlan
from turnd.api.work import Work
from turnd.errors import Conflict, OpenTurnInTheWay, TurndError
from turnd.model import Change
from turnd.text import printable

_MOST_NAMED = 20
_Plan = TypeVar("_Plan", TreePlan, IndexPlan, CommitPlan)
_GitPlan = TypeVar("_GitPlan", IndexPlan, CommitPlan)


class HasGoneLines(TurndError):
    """Git would be given lines that the user has since removed. The message names them."""


class Consent(NamedTuple):
    """Makes plans that go only as far as the user has agreed."""

    along: frozenset[int] | None = None  # The other changes that may be taken too.
    force: bool = False
    current: bool = False  # Git gets the work as it stands now, with the later fixes of its lines.
    leave_out_gone: bool | None = None  # None until the user has been asked.

    def undo(self, project: Project, work: Work) -> TreePlan:
        return self._within(lambda along: project.plan_undo(work, with_dependents=along, force=self.force))

    def redo(self, project: Project) -> TreePlan:
        return self._within(lambda along: project.plan_redo(with_dependents=along, force=self.force))

    def stage(self, project: Project, work: Work) -> IndexPlan:
        return self._for_git(partial(project.plan_stage, work))

    def commit(self, project: Project, work: Work) -> CommitPlan:
        return self._for_git(partial(project.plan_commit, work))

    def _for_git(self, planner: Callable[..., _GitPlan]) -> _GitPlan:
        leave_out = bool(self.leave_out_gone)
        plan = self._within(
            lambda along: planner(with_dependencies=along, leave_out_gone=leave_out, current=self.current)
        )
        if plan.gone_included and self.leave_out_gone is None:
            raise HasGoneLines("\n".join(describe(plan.gone_included)))
        return plan

    def _within(self, planner: Callable[[bool], _Plan]) -> _Plan:
        """The plan for the work alone. If agreed work is in the way, one that takes it along."""
        try:
            return planner(False)
        except (HasDependents, HasDependencies) as error:
            plan = planner(True)
            along = sorted(set(plan.taken_along))
            if self.along is None or not self.along.issuperset(change.id for change in along):
                raise _Unagreed(error, along, self.along is not None) from None
        return plan


class WayPast(NamedTuple):
    words: str
    consent: Consent


class _Unagreed(Conflict):
    def __init__(self, error: HasDependents | HasDependencies, along: list[Change], again: bool) -> None:
        named = {clash.change.id for clash in error.clashes[:_MOST_NAMED] if clash.change}
        # A conflict names only the nearest work, and more work may depend on that.
        further = [f"  {printable(c.path)}: {maker(c)} would go with it" for c in along if c.id not in named]
        if len(further) > _MOST_NAMED:
            further[_MOST_NAMED:] = [f"  and {len(further) - _MOST_NAMED:,} more"]
        opening = "The conflict has changed. " * again
        super().__init__("\n".join([opening + error.message, *further]))
        later = isinstance(error, HasDependents)
        self.words = "take out the later work too" if later else "take the earlier work along"
        self.along = frozenset(change.id for change in along)


def way_past(error: TurndError, consent: Consent) -> WayPast | None:
    if isinstance(error, _Unagreed):
        return WayPast(error.words, consent._replace(along=error.along))
    if isinstance(error, OpenTurnInTheWay) and not consent.force:
        return WayPast("write although a turn is open", consent._replace(force=True))
    return None
