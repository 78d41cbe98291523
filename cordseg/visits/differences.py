"""Each figure of a neck at two visits, and whether it changed by more than noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cordseg.result import Cell
from cordseg.visits.noise import MEASURES, OF_A_LEVEL, OF_THE_BONES, OF_THE_NECK, UNSURE, Measure, limit_in_noise_units
from cordseg.visits.visit import Visit

NECK, GRADE = "Neck", "kang_grade"
COMPRESSED_GRADE, BRIGHT_GRADE = 2, 3
SIGNAL, PLANE = "signal_ratio", "section_plane"
DECIMALS = 2


@dataclass(frozen=True)
class Difference:
    level: str
    measure: str
    before: float
    after: float
    limit: float | None
    beyond_noise: bool

    @property
    def change(self) -> float:
        return round(self.after - self.before, DECIMALS)

    def row(self) -> dict[str, Cell]:
        figures = {"before": self.before, "after": self.after, "change": self.change}
        verdict = {"beyond_noise": "yes" if self.beyond_noise else "no", "noise_limit": self.limit}
        return {"level": self.level, "measure": self.measure, **figures, **verdict}


def differences(first: Visit, second: Visit) -> list[Difference]:
    """Of the figures that both visits have, from the head down."""
    later = second.levels
    places = [(level, row, later[level], OF_A_LEVEL) for level, row in first.levels.items() if level in later]
    places.append((NECK, first.record["summary"], second.record["summary"], OF_THE_NECK))
    shared = [_comparable(measures, before, after) for _, before, after, measures in places]
    reach = limit_in_noise_units(sum(map(len, shared)))
    widening = 1 if first.record["status"] == second.record["status"] == "ok" else UNSURE
    found = []
    for (level, before, after, _), names in zip(places, shared, strict=True):
        own: list[Difference] = []
        for name in names:
            limit = round(reach * MEASURES[name].noise * (1 if name in OF_THE_BONES else widening), DECIMALS)
            change = round(after[name] - before[name], DECIMALS)
            beyond = abs(change) > limit and (not MEASURES[name].derived or _borne_out(change, own))
            own.append(Difference(level, name, before[name], after[name], limit, beyond))
        if level != NECK and _both_have(GRADE, before, after):
            own.append(_grade(level, before[GRADE], after[GRADE], own))
        found += own
    return found


def _comparable(measures: Mapping[str, Measure], before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    """An axial series and a sagittal stack give one cord different areas."""
    same_plane = before.get(PLANE) == after.get(PLANE)
    return [
        name for name, own in measures.items() if _both_have(name, before, after) and (same_plane or not own.across)
    ]


def _both_have(name: str, *rows: Mapping[str, Any]) -> bool:
    return all(isinstance(row.get(name), int | float) for row in rows)


def _borne_out(worsening: float, figures: list[Difference]) -> bool:
    """Whether one of a level's own depths or areas has changed the same way."""
    return any(one.change * worsening * MEASURES[one.measure].pressed > 0 for one in figures if one.beyond_noise)


def _grade(level: str, before: int, after: int, figures: list[Difference]) -> Difference:
    """A level near a grade's limit crosses it by noise. So a grade has changed only if what it rests on has too."""
    worsening = after - before
    if {before, after} == {COMPRESSED_GRADE, BRIGHT_GRADE}:
        changed = any(one.change * worsening > 0 for one in figures if one.beyond_noise and one.measure == SIGNAL)
    else:
        changed = _borne_out(worsening, figures)
    return Difference(level, GRADE, before, after, None, changed)
