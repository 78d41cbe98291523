"""Areas in healthy adults, from the same people as `measures.healthy`. They are context, not cut-offs."""

from typing import NamedTuple


class HealthyAreas(NamedTuple):
    cord_mm2: float
    cord_sd_mm2: float
    canal_mm2: float
    canal_sd_mm2: float


HEALTHY_AREAS = {
    "C2": HealthyAreas(71.7, 6.9, 251.9, 41.2),
    "C3": HealthyAreas(72.5, 7.1, 210.3, 29.4),
    "C4": HealthyAreas(77.3, 7.5, 206.0, 27.6),
    "C5": HealthyAreas(76.4, 7.7, 207.7, 29.1),
    "C6": HealthyAreas(69.1, 7.8, 200.0, 30.0),
    "C7": HealthyAreas(56.8, 7.2, 194.8, 32.3),
    "T1": HealthyAreas(46.8, 5.5, 181.9, 32.2),
}
