"""A neck's change in words."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from cordseg.report.words import number
from cordseg.visits.differences import BRIGHT_GRADE, COMPRESSED_GRADE, GRADE, NECK, Difference
from cordseg.visits.noise import MEASURES

SPELT_OUT, NAMED = 2, 4
"""So many levels are given with their figures. The rest are named if they are few, and else counted."""


def finding(differences: Sequence[Difference], borderline: Collection[str]) -> str:
    """First a level whose compression came or went, then a compressed one, then the greatest change.

    `borderline` are the levels at which noise could decide whether the later visit's cord is compressed.
    """
    if not differences:
        return "The visits have no figure in common."
    levels = defaultdict(list)
    for difference in differences:
        if difference.beyond_noise:
            levels[difference.level].append(difference)
    grades = [one for one in differences if one.measure == GRADE]
    pressed = {one.level for one in grades if max(one.before, one.after) >= COMPRESSED_GRADE}
    leading = sorted(levels, key=lambda level: _weight(levels[level], level in pressed), reverse=True)[:SPELT_OUT]
    sentences = [f"{level}: {_described(levels[level])}." for level in leading] or ["No change beyond noise."]
    if others := [level for level in levels if level not in leading]:
        names = [level if level != NECK else "alignment" for level in others]
        count = f"{sum(level != NECK for level in others)} more levels"
        sentences.append(f"Also changed: {', '.join(names) if len(names) <= NAMED else count}.")
    named = {one.level: one.level + " (borderline)" * (one.level in borderline) for one in grades}
    if still := [named[one.level] for one in grades if min(one.before, one.after) >= COMPRESSED_GRADE]:
        sentences.append(f"Still compressed at {', '.join(still)}.")
    newly = [one for one in grades if one.before < COMPRESSED_GRADE <= one.after]
    if new := [one.level for one in newly if one.beyond_noise and one.level not in leading]:
        sentences.append(f"Newly compressed at {', '.join(new)}.")
    if unsure := [named[one.level] for one in newly if not one.beyond_noise]:
        sentences.append(f"Now graded as compressed at {', '.join(unsure)}, though not measurably narrower.")
    return " ".join(sentences)


def signal_change(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    """From the two summaries. It is empty unless just one visit has a bright cord."""
    was, now = (summary.get("signal_change_levels") for summary in (before, after))
    if was is None or now is None or bool(was) == bool(now):
        return ""
    return f"Signal change at {', '.join((now or was).split())} is seen at the {'last' if now else 'first'} visit only."


def _verdict(changes: Sequence[Difference]) -> str:
    for grade in (one for one in changes if one.measure == GRADE and one.beyond_noise):
        was, now = grade.before >= COMPRESSED_GRADE, grade.after >= COMPRESSED_GRADE
        if was != now:
            return "newly compressed" if now else "no longer compressed"
        if now:
            return "new signal change" if grade.after == BRIGHT_GRADE else "signal change no longer seen"
    return ""


def _leading(changes: Sequence[Difference]) -> Difference:
    return min((one for one in changes if one.limit), key=lambda one: list(MEASURES).index(one.measure))


def _weight(changes: Sequence[Difference], pressed: bool) -> tuple[bool, bool, int, float]:
    leading = _leading(changes)
    return bool(_verdict(changes)), pressed, -list(MEASURES).index(leading.measure), abs(leading.change)


def _described(changes: Sequence[Difference]) -> str:
    leading = _leading(changes)
    title, unit, _, decimals, *_ = MEASURES[leading.measure]
    figures = f"{title} {number(leading.before, decimals)} to {number(leading.after, decimals)} {unit}"
    return "; ".join(filter(None, (figures.strip().replace(" %", "%"), _verdict(changes))))
