"""The order of a study's days, which may be numbers or words."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime

from cordseg.cohort.study import Day
from cordseg.ordering import natural_order

UNIT_DAYS = {
    "h|hrs?|hours?|hpi": 1 / 24,
    "d|days?|dpi|dpo": 1,
    "w|wks?|weeks?|wpi": 7,
    "m|mos?|mths?|months?|mpi": 30.44,
    "y|yrs?|years?": 365.25,
}
DATE_FORMS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y")
_BASELINE = re.compile(r"base|bl$|pre|before|screen|initial|first")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


def _bare(day: Day) -> str:
    return str(day).casefold().removeprefix("ses-")


def days_of(day: Day) -> float | None:
    """A day as a number of days, if it is one or states a time, as `6 weeks`, `d7` and `ses-12mo` do."""
    if not isinstance(day, str):
        return day
    numbers, unit = _NUMBER.findall(day), _NUMBER.sub("", _bare(day)).strip(" _")
    lengths = [length for names, length in UNIT_DAYS.items() if re.fullmatch(names, unit)]
    return float(numbers[0]) * lengths[0] if len(numbers) == 1 and lengths else None


def _dated(days: Sequence[Day]) -> list[Day] | None:
    """Dates in their order, if that is the same in every way of writing dates that fits them all."""
    texts, orders = [re.sub(r"\W", " ", _bare(day)) for day in days], set()
    for form in DATE_FORMS:
        with suppress(ValueError):
            dates = [datetime.strptime(text, form) for text in texts]
            orders.add(tuple(sorted(range(len(days)), key=dates.__getitem__)))
    return [days[index] for index in orders.pop()] if len(orders) == 1 else None


def _told_order(days: Sequence[Day]) -> list[Day] | None:
    if len(days) < 2 or all(days_of(day) is not None for day in days):
        return sorted(days, key=lambda day: days_of(day) or 0)
    if len({_NUMBER.sub("", _bare(day), count=1) for day in days}) == 1 and len(_NUMBER.findall(str(days[0]))) == 1:
        return sorted(days, key=natural_order)
    return _dated(days)


def _parts(days: Iterable[Day]) -> tuple[list[Day], list[Day], list[Day]]:
    """Each day once, as a baseline, a later day, or none."""
    distinct = list(dict.fromkeys(days))
    first = [day for day in distinct if _BASELINE.match(_bare(day))]
    return first, [day for day in distinct if day not in (*first, "")], [day for day in distinct if day == ""]


def tell_their_order(days: Iterable[Day]) -> bool:
    """Whether they are times, counts such as `V2`, or dates, with or without a baseline."""
    return all(_told_order(part) is not None for part in _parts(days))


def in_time_order(days: Iterable[Day]) -> list[Day]:
    """Each day once, a baseline first. Where they do not tell their order, only the times among them change places."""
    ordered = []
    for part in _parts(days):
        times = iter(_told_order([day for day in part if days_of(day) is not None]) or ())
        ordered += _told_order(part) or [day if days_of(day) is None else next(times) for day in part]
    return ordered


def day_name(day: Day) -> str:
    return day if isinstance(day, str) else f"day {day}"
