from datetime import datetime

import pytest

from turnd.errors import BadUsage
from turnd.views.dates import parse_period, parse_range

NOW = datetime(2026, 3, 11, 15, 30).timestamp()  # A Wednesday.


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("today", "2026-03-11", "2026-03-12"),
        ("Yesterday", "2026-03-10", "2026-03-11"),
        ("yesterday 5pm", "2026-03-10 17:00", None),
        ("monday", "2026-03-09", "2026-03-10"),
        ("last wed", "2026-03-04", "2026-03-05"),
        ("2h", "2026-03-11 13:30", None),
        ("30s", "2026-03-11 15:29:30", None),
        ("10 mins ago", "2026-03-11 15:20", None),
        ("2.days.ago", "2026-03-09 15:30", None),
        ("an hour ago", "2026-03-11 14:30", None),
        ("14:30", "2026-03-11 14:30", None),
        ("23:00", "2026-03-10 23:00", None),
        ("2026-02-01", "2026-02-01", "2026-02-02"),
        ("2026-02-01T08:15", "2026-02-01 08:15", None),
        ("Dec 24", "2025-12-24", "2025-12-25"),
        ("february", "2026-02-01", "2026-03-01"),
    ],
)
def test_dates_as_people_type_them(text, start, end):
    expected = tuple(datetime.fromisoformat(moment).timestamp() for moment in (start, end or start))
    assert parse_period(text, NOW) == expected


@pytest.mark.parametrize("text", ["", "soon", "3", "2026-13-45", "9" * 40, "3 fortnights", "10:00 XYZ"])
def test_what_is_no_date_is_refused(text):
    with pytest.raises(BadUsage, match="not a date"):
        parse_period(text, NOW)


@pytest.mark.parametrize(
    ("since", "until", "end"),
    [
        ("3pm", "4pm", "2026-03-11 16:00"),
        ("23:00", "1am", "2026-03-11 01:00"),
        ("Mar 1", "Mar 31", "2026-04-01"),
        ("Dec 24", "Jan 2", "2026-01-03"),
        ("Mar 10 9am", "Mar 10", "2026-03-11"),
        ("monday", "friday", "2026-03-14"),
        ("monday 5pm", "monday 9am", "2026-03-16 09:00"),
        ("Mar 1", "yesterday 5pm", "2026-03-10 17:00"),
        (None, "4pm", "2026-03-10 16:00"),
    ],
)
def test_until_is_the_first_such_time_after_since(since, until, end):
    assert parse_range(since, until, NOW).end == datetime.fromisoformat(end).timestamp()


def test_a_reversed_range_is_refused():
    with pytest.raises(BadUsage, match="is later than"):
        parse_range("1h", "2h", NOW)
