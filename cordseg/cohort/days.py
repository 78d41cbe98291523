"""The order of a study's days, which may be numbers or words."""

import re
from collections.abc import Iterable

from cordseg.cohort.study import Day
from cordseg.ordering import natural_order

UNIT_DAYS = {
    "h|hrs?|hours?|hpi": 1 / 24,
    "d|days?|dpi|dpo": 1,
    "w|wks?|weeks?|wpi": 7,
    "m|mos?|mths?|months?|mpi": 30.44,
    "y|yrs?|years?": 365.25,
}
_BASELINE = re.compile(r"base|bl$|pre|before|screen")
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


def in_time_order(days: Iterable[Day]) -> list[Day]:
    """Each day once. A baseline comes first. Words that state neither a time nor a count stay in the order given."""
    distinct = list(dict.fromkeys(days))
    first = [day for day in distinct if _BASELINE.match(_bare(day))]
    later = [day for day in distinct if day not in first and day != ""]
    if all(days_of(day) is not None for day in later):
        later.sort(key=lambda day: days_of(day) or 0)
    elif len({_NUMBER.sub("", _bare(day)) for day in later}) == 1:
        later.sort(key=natural_order)
    return [*first, *later, *(day for day in distinct if day == "")]


def day_name(day: Day) -> str:
    return day if isinstance(day, str) else f"day {day}"
