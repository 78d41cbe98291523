"""How far a neck's figures move between two scans when nothing has changed. `validation.repeatability` measures it."""

from typing import NamedTuple

from scipy.special import stdtrit

FALSE_ALARMS = 0.05
"""The share of unchanged necks in which any figure may pass its limit."""
TAIL_DEGREES = 4
"""Differences follow Student's t with about these degrees of freedom: an edge that jumps is no rare event."""


class Measure(NamedTuple):
    title: str
    unit: str
    noise: float
    """The scale of the difference between two visits, in its unit."""
    decimals: int = 1


OF_A_LEVEL = {
    "canal_ap_mm": Measure("canal", "mm", 0.1),
    "cord_ap_mm": Measure("cord", "mm", 0.1),
    "mscc_percent": Measure("MSCC", "%", 2, 0),
    "signal_ratio": Measure("signal ratio", "", 0.02, 2),
    "disc_height_mm": Measure("disc height", "mm", 0.2),
    "listhesis_mm": Measure("listhesis", "mm", 0.2),
}
OF_THE_NECK = {
    "cobb_c2_c7_deg": Measure("Cobb angle", "degrees", 1, 0),
    "k_line_interval_mm": Measure("K-line interval", "mm", 0.1),
}
MEASURES = OF_A_LEVEL | OF_THE_NECK


def limit_in_noise_units(comparisons: int) -> float:
    """The multiple of its noise that none of so many unchanged figures passes, but for `FALSE_ALARMS` (Bonferroni)."""
    return float(stdtrit(TAIL_DEGREES, 1 - FALSE_ALARMS / (2 * max(comparisons, 1))))
