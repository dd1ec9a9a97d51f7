"""What `!` agrees to after a refusal: exactly what that refusal named, and nothing that has come since."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

from turnctl.actions import staging, undoing, work_of
from turnctl.invocation import Invocation
from turnd.errors import Conflict, OpenTurnInTheWay, TurndError
from turnd.history.clashes import HasDependencies, HasDependents, maker
from turnd.history.plans import Plan
from turnd.history.selection import Selection
from turnd.history.staging import StagePlan
from turnd.history.undoing import OnConflict, plan_redo, plan_undo
from turnd.model import Change
from turnd.text import printable

_MOST_NAMED = 20
_Plan = TypeVar("_Plan", Plan, StagePlan)
_Result = TypeVar("_Result")
_Hunks = list[int] | None


class Consent(NamedTuple):
    """Runs the commands' actions, going only as far as the user has agreed."""

    along: frozenset[int] | None = None  # The other changes that may be taken too.
    force: bool = False

    def undo(self, invocation: Invocation, selection: Selection, hunks: _Hunks) -> undoing.Written:
        return self._within(
            lambda: undoing.undo(invocation, selection, hunks, force=self.force),
            lambda: plan_undo(work_of(invocation, selection, hunks), OnConflict.TAKE_DEPENDENTS),
            lambda plan: undoing.carry_out(invocation, plan, force=self.force),
        )

    def redo(self, invocation: Invocation) -> undoing.Written:
        return self._within(
            lambda: undoing.redo(invocation, force=self.force),
            lambda: plan_redo(invocation.store, OnConflict.TAKE_DEPENDENTS),
            lambda plan: undoing.carry_out(invocation, plan, force=self.force),
        )

    def stage(self, invocation: Invocation, selection: Selection, hunks: _Hunks) -> StagePlan:
        stage = partial(staging.stage, invocation, selection, hunks)
        return self._within(
            stage,
            lambda: stage(with_dependencies=True, dry_run=True),
            lambda _: stage(with_dependencies=True),
        )

    def commit(
        self, invocation: Invocation, selection: Selection, hunks: _Hunks, **options: Any
    ) -> staging.Committed:
        commit = partial(staging.commit, invocation, selection, hunks, **options)
        return self._within(
            commit,
            lambda: commit(with_dependencies=True, dry_run=True).plan,
            lambda _: commit(with_dependencies=True),
        )

    def _within(
        self,
        alone: Callable[[], _Result],
        plan_along: Callable[[], _Plan],
        finish: Callable[[_Plan], _Result],
    ) -> _Result:
        """Acts `alone`. If agreed work is in the way, finishes a plan that takes it along."""
        try:
            return alone()
        except (HasDependents, HasDependencies) as error:
            plan = plan_along()
            along = sorted(set(plan.taken_along))
            if self.along is None or not self.along.issuperset(change.id for change in along):
                raise _Unagreed(error, along, self.along is not None) from None
        return finish(plan)


class Offer(NamedTuple):
    words: str
    consent: Consent


class _Unagreed(Conflict):
    def __init__(self, error: HasDependents | HasDependencies, along: list[Change], again: bool) -> None:
        named = {clash.change.id for clash in error.clashes[:_MOST_NAMED] if clash.change}
        # A conflict names only the work next to it, and more may hang on that.
        further = [f"  {printable(c.path)}: {maker(c)} would go with it" for c in along if c.id not in named]
        if len(further) > _MOST_NAMED:
            further[_MOST_NAMED:] = [f"  and {len(further) - _MOST_NAMED:,} more"]
        opening = "The conflict has changed. " * again
        super().__init__("\n".join([opening + error.message, *further]))
        later = isinstance(error, HasDependents)
        self.words = "take out the later work too" if later else "take the earlier work along"
        self.along = frozenset(change.id for change in along)


def way_past(error: TurndError, consent: Consent) -> Offer | None:
    if isinstance(error, _Unagreed):
        return Offer(error.words, consent._replace(along=error.along))
    if isinstance(error, OpenTurnInTheWay) and not consent.force:
        return Offer("write although a turn is open", consent._replace(force=True))
    return None
