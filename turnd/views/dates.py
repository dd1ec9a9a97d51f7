"""Dates as people type them: `yesterday`, `2h`, `3 days ago`, `monday`, `14:30`, `2026-03-01`, `march`."""

import math
import re
from datetime import datetime, timedelta
from typing import NamedTuple

from turnd.errors import BadUsage
from turnd.text import headline

_DAY = timedelta(days=1)
_UNITS = {
    "second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 7 * 86_400,
    "month": 30 * 86_400, "year": 365 * 86_400,
}  # fmt: skip
_SHORT_UNITS = {"hr": "hour", "wk": "week", "yr": "year"}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGO = re.compile(r"(\d{1,9}(?:\.\d+)?|an? |last |past )[ .]?([a-z]+?)s?(?:[ .]ago)?")
_NAMED_DAY = re.compile(r"(last )?([a-z]{3,9})(?: (?:at )?(\d.*))?")


class Period(NamedTuple):
    """In Unix seconds. `--since` takes the start and `--until` the end, so a day includes all of itself."""

    start: float
    end: float


def parse_range(since: str | None, until: str | None, now: float) -> Period:
    """The time that `--since` and `--until` span. One that is not given leaves its end open."""
    start = None if since is None else parse_period(since, now).start
    end = math.inf if until is None else parse_period(until, now, start).end
    if start is not None and start > end:
        raise BadUsage(f"`--since {since}` is later than `--until {until}`", "Exchange them.")
    return Period(start or 0, end)


def parse_period(text: str, now: float, after: float | None = None) -> Period:
    """Reads `text` in local time.

    If `text` leaves the day, week or year open, the latest such time in the past is meant. With `after`, the
    first such time after it is.
    """
    words, present = " ".join(text.lower().split()), datetime.fromtimestamp(now)
    try:
        earliest = None if after is None else datetime.fromtimestamp(after)
        found = (
            _relative(words, now) or _named(words, present, earliest) or _calendar(text, present, earliest)
        )
        return Period(*found)
    except (ValueError, OverflowError, OSError):
        raise BadUsage(
            f"`{headline(text)}` is not a date or a time",
            "Try `yesterday`, `2h`, `3 days ago`, `monday`, `14:30` or `2026-03-01`.",
        ) from None


def _relative(words: str, now: float) -> tuple[float, float] | None:
    if words == "now":
        return now, now
    if match := _AGO.fullmatch(words):
        start = _SHORT_UNITS.get(match[2], match[2])
        if unit := next((unit for unit in _UNITS if unit.startswith(start)), None):
            moment = now - (float(match[1]) if match[1][0].isdigit() else 1) * _UNITS[unit]
            return moment, moment
    return None


def _named(words: str, present: datetime, after: datetime | None) -> tuple[float, float] | None:
    today = present.replace(hour=0, minute=0, second=0, microsecond=0)
    starts = {"this week": today - today.weekday() * _DAY, "this month": today.replace(day=1)}
    if words in starts:
        return starts[words].timestamp(), present.timestamp()
    if not (match := _NAMED_DAY.fullmatch(words)):
        return None

    def on(day: datetime) -> tuple[float, float]:
        return _calendar(f"{day:%Y-%m-%d} {match[3] or ''}", present)

    days_back = {"today": 0, "yesterday": 1}.get(match[2])
    for number, name in enumerate(_WEEKDAYS):
        if name.startswith(match[2]):
            if after and not match[1]:
                day = after + (number - after.weekday()) % 7 * _DAY
                return on(day) if on(day)[1] > after.timestamp() else on(day + 7 * _DAY)
            days_back = (today.weekday() - number) % 7 or (7 if match[1] else 0)
    return None if days_back is None else on(today - days_back * _DAY)


def _calendar(text: str, present: datetime, after: datetime | None = None) -> tuple[float, float]:
    import warnings

    from dateutil import parser
    from dateutil.relativedelta import relativedelta

    if text.strip().isdigit() and len(text.strip()) not in (4, 8):
        raise ValueError("a bare number could be anything")
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # An unknown time zone is only a warning to dateutil.
        try:
            # Parse twice with different defaults: the fields that differ are those that the text left out.
            one, two = (
                parser.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n, n, n, n)) for n in (0, 1)
            )
        except Warning as warning:
            raise ValueError(warning) from None
    fields = ("year", "month", "day", "hour", "minute", "second")
    said = [field for field in fields if getattr(one, field) == getattr(two, field)]
    if not said:
        raise ValueError("no part of a date is named")
    coarser = fields[: fields.index(said[0])]
    start = one + relativedelta(**{field: getattr(after or present, field) for field in coarser})
    length = relativedelta(**{f"{said[-1]}s": 1}) if said[-1] in fields[:3] else relativedelta()  # type: ignore[arg-type]
    if coarser:
        cycle = relativedelta(**{f"{coarser[-1]}s": 1})  # type: ignore[arg-type]
        if after and (start + length).timestamp() <= after.timestamp():
            start += cycle
        elif not after and start.timestamp() > present.timestamp():
            start -= cycle
    return start.timestamp(), (start + length).timestamp()
