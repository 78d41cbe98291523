"""Numbers and decisions as a reader sees them, on a page or in the terminal."""

from typing import Any

NOT_MEASURED, AT_LEAST = "\N{EN DASH}", "\N{GREATER-THAN OR EQUAL TO} "


def number(value: Any, decimals: int = 1) -> str:
    if value is None or isinstance(value, str):
        return value or NOT_MEASURED
    return f"{round(value, decimals) + 0:.{decimals}f}"


def decision(confirmed: bool, excluded: str | None) -> str:
    if excluded is not None:
        return f"Excluded by a person: {excluded.rstrip('.') or 'no reason given'}."
    return "Confirmed by a person." if confirmed else "Not confirmed by a person."


def interval(low: float | None, high: float | None, decimals: int) -> str:
    return "" if low is None else f"{number(low, decimals)} to {number(high, decimals)}"
