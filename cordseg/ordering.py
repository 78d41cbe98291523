"""The order in which people count files, animals and days."""

import re


def natural_order(value: object) -> list[tuple[bool, float | str]]:
    """A sort key by which mouse 2 comes before mouse 10, in any letter case."""
    if isinstance(value, int | float):
        return [(False, ""), (True, value)]
    parts = re.split(r"([0-9]+)", str(value).casefold())
    return [(True, int(part)) if index % 2 else (False, part) for index, part in enumerate(parts)]
