from tests.support.desk import repository
from tests.support.weaving import text
from turnd.model import GIT, Credit, Evidence, Skip, not_captured
from turnd.views.uncommitted import uncommitted_files


def test_lines_that_came_or_went_across_an_uncaptured_version_are_nobodys(home):
    desk = repository(home, {"f": text("a b c")})
    desk.store.ledger.append("f", not_captured(Skip.TOO_LARGE), None, Credit(GIT, Evidence.REFLOG), 1)
    desk.turn({"f": text("a c d e")})
    desk.turn({"f": text("a c d e f")}, author="s2")
    [file] = uncommitted_files(desk.store, desk.git)
    counts = {author: (share.added, share.removed) for author, share in file.shares.items()}
    assert counts == {None: (2, 1), "s2": (1, 0)}
