"""Planning a return to a point in time: whole files, whoever has changed them since."""

from collections import defaultdict
from collections.abc import Sequence

from turnd.errors import TurndError
from turnd.model import Change, Turn
from turnd.plans.plan import CROSSED, LeftOut, Plan, Span, Write, folders_made
from turnd.store.lineage import Lineage, path_before
from turnd.store.operations import Action
from turnd.store.store import Store
from turnd.text import headline
from turnd.views.work import require_known
from turnd.weave.atoms import Marks


def plan_restore(store: Store, number: int, after: bool, paths: Sequence[str] = ()) -> Plan:
    turn = store.turns.get(number)
    position, time = (turn.end, turn.ended) if after else (turn.start, turn.started)
    if position is None:
        raise TurndError(f"Turn {number} is still open", f"Wait for it, or use `--before {number}`.")
    subject = f"the state {'after' if after else 'before'} turn {number}"
    plan = Plan(Action.RESTORE, subject + (f" in {headline(', '.join(paths))}" if any(paths) else ""))
    later = store.ledger.select("id > ?", [position], paths)
    chains: dict[str, list[Change]] = defaultdict(list)
    for change in later:
        chains[change.path].append(change)
    for path, chain in sorted(chains.items()):
        if any(change.crosses_file_set for change in chain):
            plan.left_out.append(LeftOut(path, CROSSED))
        elif chain[-1].after != chain[0].before or not chain[0].before.known:
            plan.add(Write(path, path, chain[-1].after, chain[0].before, None, chain, _all_of(chain)))
    _follow_renames(store, plan, later)
    plan.folders = folders_made(store, plan.vacated, [Span(position, store.ledger.position(), time or 0.0)])
    plan.warnings += _overlaps(store, turn, position)
    require_known(store, paths)
    return plan


def _follow_renames(store: Store, plan: Plan, later: Sequence[Change]) -> None:
    """Moves each renamed file back, instead of rewriting path by path, so that its lines keep their
    authors."""
    if store.cached(Lineage).renamed.isdisjoint(change.path for change in later):
        return
    whole = {change.path for change in later} - {left.path for left in plan.left_out}
    by_path = {write.path: write for write in plan.writes}
    plan.writes = []
    for paths, files in _sharing_paths(store.cached(Lineage).by_file(later)):
        if (len(paths) > 1 or len(files) > 1) and paths <= whole and (written := paths & by_path.keys()):
            for path in written:
                del by_path[path]
            for changes in files:
                first, last = changes[0], changes[-1]
                versions = last.after, first.before
                plan.add(Write(last.path, path_before(first), *versions, None, changes, _all_of(changes)))
    plan.writes = sorted([*plan.writes, *by_path.values()], key=lambda write: write.path)


def _sharing_paths(files: Sequence[list[Change]]) -> list[tuple[set[str], list[list[Change]]]]:
    """Files in groups that have no path in common, each with its paths."""
    groups: dict[str, tuple[set[str], list[list[Change]]]] = {}
    for changes in files:
        paths, members = {name for c in changes for name in (c.path, path_before(c))}, [changes]
        for others in {id(groups[path]): groups[path] for path in paths & groups.keys()}.values():
            paths, members = paths | others[0], members + others[1]
        groups |= dict.fromkeys(paths, (paths, members))
    return list({id(group): group for group in groups.values()}.values())


def _all_of(changes: Sequence[Change]) -> Marks:
    return dict.fromkeys(change.id for change in changes)


def _overlaps(store: Store, turn: Turn, position: int) -> list[str]:
    straddling = 'number != ? AND start < ? AND ("end" IS NULL OR "end" > ?)'
    return [
        f"Turn {other.number} was under way at that point, so only its later changes are taken out."
        for other in store.turns.select(straddling, [turn.number, position, position])
    ]
