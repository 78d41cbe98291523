"""The cervical workflow's parameters."""

from dataclasses import dataclass

from cordseg.parameters import BaseParameters, parameter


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
        12.0,
        "Cord flattening",
        "Kang grade 2: the cord there is also this much thinner than above and below.",
        unit="%",
        limits=(1, 60),
    )
    signal_rise_percent: float = parameter(
        25.0,
        "Cord signal rise",
        "Kang grade 3: the cord there is also this much brighter than above and below.",
        unit="%",
        limits=(5, 200),
    )
    mismatch_percent: float = parameter(
        70.0,
        "Cord-canal mismatch",
        "The cord takes at least this share of the canal's depth at an uncompressed level.",
        unit="%",
        limits=(40, 100),
        rare=True,
    )
