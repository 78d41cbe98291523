"""Apply the user's names to the bodies that a method found."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from cordseg.cervical.anatomy import Body
from cordseg.cervical.levels import C2, T1, body_name, levels_of
from cordseg.errors import RefusedError


def name_bodies(bodies: tuple[Body, ...], names: list[tuple[np.ndarray, str]], shift: int) -> tuple[Body, ...]:
    """The bodies from C2 to T1, counted from the user's `names` (plane point, name), or else from the method's own."""
    centres = np.reshape([body.centre for body in bodies], (-1, 2))
    given: dict[int, range] = {}
    for point, name in names if bodies else []:
        levels = levels_of(name)
        earlier = given.setdefault(int(np.linalg.norm(centres - point, axis=1).argmin()), levels)
        if earlier != levels:
            raise RefusedError(f"One body is named both {body_name(earlier)} and {name}. Remove one of the two.")
    for (_, above), (_, below) in pairwise(sorted(given.items())):
        if below[0] <= above[-1]:
            raise RefusedError(f"{body_name(below)} is marked below {body_name(above)}. Rename one of the two.")
    given = given or {index: body.levels for index, body in enumerate(bodies) if body.levels}
    if not given:
        return ()
    heights = [len(given.get(index) or body.levels or [0]) for index, body in enumerate(bodies)]
    level = given[min(given)][0] - sum(heights[: min(given)])
    named = []
    for index, (body, height) in enumerate(zip(bodies, heights, strict=True)):
        level = given[index][0] if index in given else level
        named.append(replace(body, levels=range(level + shift, level + shift + height)))
        level += height
        following = min((i for i in given if i > index), default=None)
        if following is not None and level > given[following][0]:
            raise RefusedError(
                f"There are too many bodies above {body_name(given[following])} for the names given. "
                "Remove the marker that is not a body, or rename one."
            )
    return tuple(body for body in named if body.levels and C2 <= body.levels[0] <= T1)
