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
