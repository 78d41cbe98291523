"""Depths in healthy adults, for reports to draw beside a patient's. They are context, not cut-offs."""

from typing import NamedTuple

HEALTHY_SOURCE = (
    "203 adults aged 19-52: whole-level means from the Spinal Cord Toolbox's PAM50-normalized-metrics (MIT)"
)


class HealthyDepths(NamedTuple):
    cord_mm: float
    cord_sd_mm: float
    canal_mm: float
    canal_sd_mm: float


HEALTHY = {
    "C2": HealthyDepths(7.8, 0.5, 14.5, 1.4),
    "C3": HealthyDepths(7.6, 0.5, 13.1, 1.2),
    "C4": HealthyDepths(7.6, 0.5, 12.8, 1.2),
    "C5": HealthyDepths(7.5, 0.5, 12.8, 1.2),
    "C6": HealthyDepths(7.1, 0.5, 12.6, 1.2),
    "C7": HealthyDepths(6.6, 0.4, 12.8, 1.2),
    "T1": HealthyDepths(6.3, 0.4, 12.9, 1.2),
}
