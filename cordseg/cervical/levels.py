"""Vertebral levels as names and as numbers: C2 is 2, T1 is 8."""

from cordseg.errors import RefusedError

NAMES = (*(f"C{n}" for n in range(1, 8)), *(f"T{n}" for n in range(1, 13)))
C2, C7, T1 = 2, 7, 8


def levels_of(name: str) -> range:
    """The levels that a body spans: one, or several for a fused block such as `C5+C6`."""
    parts = [part.strip().upper() for part in name.split("+")]
    if all(part in NAMES for part in parts):
        numbers = [NAMES.index(part) + 1 for part in parts]
        levels = range(numbers[0], numbers[-1] + 1)
        if list(levels) == numbers:
            return levels
    raise RefusedError(f"{name!r} is not a vertebra's name. Use C2 to T12, or C5+C6 for a fused block.")


def body_name(levels: range) -> str:
    return "+".join(NAMES[level - 1] for level in levels)


def disc_name(above: range, below: range) -> str:
    return f"{NAMES[above[-1] - 1]}-{NAMES[below[0] - 1]}"
