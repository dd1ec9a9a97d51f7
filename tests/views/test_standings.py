from tests.support.desk import repository
from tests.support.weaving import diff_of
from turnd.views import standing
from turnd.views.standing import Standing


def test_hunks_are_judged_without_rebuilding_the_file_for_each(home, monkeypatch):
    desk = repository(home, {"f": "".join(f"old {n}\n" for n in range(50))})
    desk.turn({"f": "".join(f"{'old' if n % 10 else 'new'} {n}\n" for n in range(50))})
    desk.commit(1, hunks=[1], message="first")
    desk.stage(1, hunks=[2])
    desk.keep(1, hunks=[3])
    desk.undo(1, hunks=[4])
    monkeypatch.delattr(standing, "with_work")
    assert desk.standings(diff_of(desk.store, 1).files[0]) == [
        Standing.COMMITTED, Standing.STAGED, Standing.KEPT, Standing.UNDONE, Standing.PENDING,
    ]  # fmt: skip
