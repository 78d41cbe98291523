"""Self-describing parameters, from which the flags, the controls and the reference page derive.

This module and each workflow's `parameters` import only the standard library, so that `--help` is instant.
"""

from dataclasses import dataclass, field, fields
from typing import Any

from cordseg.errors import RefusedError


@dataclass(frozen=True)
class Spec:
    """What a user needs to know to set one parameter."""

    label: str
    help: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    method: str = ""
    """The one method that reads it; empty if both do."""
    rare: bool = False
    names_file: bool = False


def short_name(name: str, spec: Spec) -> str:
    """A setting's name without its unit: `pixel_size` for `pixel_size_mm`."""
    return name.removesuffix(f"_{spec.unit.replace('/', '_')}")


def parameter(default: bool | float | str, label: str, description: str, **spec: Any) -> Any:
    """A dataclass field that carries a `Spec`. The default's type (bool, int, float or str) is the field's type."""
    return field(default=default, metadata={"spec": Spec(label, description, **spec)})


@dataclass(frozen=True)
class BaseParameters:
    """A workflow's parameters, checked against their ranges when they are made."""

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {f.name: f.metadata["spec"] for f in fields(cls)}

    @classmethod
    def file_settings(cls) -> list[str]:
        """Those that name a file."""
        return [name for name, spec in cls.specs().items() if spec.names_file]

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            value = getattr(self, name)
            if spec.choices and value not in spec.choices:
                raise RefusedError(f"{spec.label} must be one of {', '.join(spec.choices)}, not {value!r}.")
            if spec.limits and not spec.limits[0] <= value <= spec.limits[1]:
                allowed = f"{spec.limits[0]:g} and {spec.limits[1]:g} {spec.unit}".strip()
                raise RefusedError(f"{spec.label} must lie between {allowed}, not {value:g}.")
