"""Moments and durations, in local time."""

import time


def moment(when: float, now: float | None = None) -> str:
    """`Dec 25 14:30`, with the year instead of the time in another year."""
    then = time.localtime(when)
    return time.strftime("%b %d %H:%M" if then.tm_year == time.localtime(now).tm_year else "%b %d  %Y", then)


def full_moment(when: float) -> str:
    return time.strftime("%a %Y-%m-%d %H:%M:%S", time.localtime(when))


def duration(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes}m"
    return f"{minutes}m {rest}s" if minutes else f"{rest}s"
