"""The cervical workflow's parameters."""

from dataclasses import dataclass
from typing import Any

from cordseg.parameters import BaseParameters, parameter


def _published(default: int, label: str, description: str, limits: tuple[int, int]) -> Any:
    """One of the paper's constants, which count its pixels of 0.6875 mm."""
    return parameter(default, label, description, unit="px", limits=limits, method="published", rare=True)


@dataclass(frozen=True)
class Parameters(BaseParameters):
    method: str = parameter(
        "robust",
        "Method",
        "robust works on any scanner; published reproduces the paper.",
        choices=("robust", "published"),
    )
    csf_lost_percent: float = parameter(
        50.0,
        "CSF lost",
        "Kang grade 1: more than this share of the CSF space is lost.",
        unit="%",
        limits=(10, 95),
    )
    cord_flattening_percent: float = parameter(
        10.0,
        "Cord flattening",
        "Kang grade 2: a pressed cord is this much thinner than its references (MSCC).",
        unit="%",
        limits=(1, 60),
    )
    signal_rise_percent: float = parameter(
        25.0,
        "Cord signal rise",
        "Signal change, and with compression Kang grade 3: the cord is this much brighter than above and below.",
        unit="%",
        limits=(5, 200),
    )
    mismatch_percent: float = parameter(
        70.0,
        "Cord-canal mismatch",
        "The cord takes at least this share of the canal's depth at uncompressed bodies.",
        unit="%",
        limits=(40, 100),
        rare=True,
    )
    naming_margin: float = parameter(
        2.0,
        "Naming margin",
        "Ask for review unless the levels' names beat the next best count by this much.",
        unit="log odds",
        limits=(1, 10),
        method="robust",
        rare=True,
    )
    least_cord_depth_px: int = _published(
        5, "Least cord depth", "The run of isointense pixels that f1 counts.", (1, 15)
    )
    isointense_path: bool = parameter(
        True,
        "Isointense path",
        "Count f2 on isointense pixels only, as the paper's text says. Off gives equation 7 alone.",
        method="published",
        rare=True,
    )
    cord_search_px: int = _published(40, "Cord search", "How far from its first path the cord is looked for.", (0, 100))
    canal_search_px: int = _published(
        30, "Canal search", "How far from the cord its ligaments are looked for.", (5, 60)
    )
    least_body_depth_px: int = _published(
        21, "Least body depth", "The column's front is at least this far ahead of its back.", (10, 35)
    )
    most_body_depth_px: int = _published(
        60, "Greatest body depth", "The column's front is at most this far ahead of its back.", (35, 100)
    )
    least_body_area_px: int = _published(150, "Least body area", "A body's region is larger than this.", (20, 600))
    least_disc_area_px: int = _published(100, "Least disc area", "A disc's region is larger than this.", (10, 400))
    c2_c3_distance_px: int = _published(
        70, "C2 to C3 distance", "The centres of C2 and C3 are nearer than this.", (20, 150)
    )
