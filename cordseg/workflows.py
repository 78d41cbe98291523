"""The two workflows side by side, for the code that serves both. Importing this loads only the standard library."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cordseg.cervical.parameters import Parameters as CervicalParameters
from cordseg.dti.parameters import Parameters as DtiParameters
from cordseg.errors import RefusedError
from cordseg.io.options import DiffusionOptions, ScanOptions
from cordseg.parameters import BaseParameters, Spec

if TYPE_CHECKING:
    from cordseg.image import Image

FILE_OPTIONS = ("bval", "bvec")
"""The reader options that name a file."""


def short_name(name: str, spec: Spec) -> str:
    """A setting's name without its unit: `pixel_size` for `pixel_size_mm`."""
    return name.removesuffix(f"_{spec.unit.replace('/', '_')}")


def _typed(name: str, value: Any, kind: type[BaseParameters]) -> Any:
    """A caller's value as the built-in type of its setting, which is what files can hold: numpy's numbers are not."""
    wanted = type(getattr(kind, name))
    with suppress(TypeError, ValueError, OverflowError):
        if wanted in (str, float) or wanted(value) == value:
            return wanted(value)
    raise RefusedError(f"The setting {name} must be of type {wanted.__name__}, not {value!r}.")


@dataclass(frozen=True)
class Workflow:
    name: str
    title: str
    purpose: str
    scans: str
    parameters: type[BaseParameters]
    reader: str
    options: type[BaseParameters]
    """The keywords of its reader. Unlike parameters, they may differ from scan to scan in a study."""

    def part(self, module: str) -> Any:
        """The workflow's `pipeline`, `corrections` or `phantom` module."""
        return import_module(f"cordseg.{self.name}.{module}")

    @property
    def corrections(self) -> type:
        return self.part("corrections").Corrections

    def read(self, path: Path, options: Mapping[str, Any]) -> "Image":
        return getattr(import_module("cordseg.io"), self.reader)(path, **options)

    def split(self, settings: Mapping[str, Any]) -> tuple[BaseParameters, dict[str, Any]]:
        """The parameters and the reader's options among a caller's keywords. None leaves the default."""
        known = [*self.parameters.specs(), *self.options.specs()]
        if unknown := [name for name in settings if name not in known]:
            raise RefusedError(f"The {self.name} workflow has no setting {unknown[0]!r}. It has {', '.join(known)}.")
        given = {name: value for name, value in settings.items() if value is not None}
        options = {
            name: Path(value).absolute() if name in FILE_OPTIONS else _typed(name, value, self.options)
            for name in self.options.specs()
            if (value := given.pop(name, ""))
        }
        self.options(**options)
        return self.parameters(**{name: _typed(name, value, self.parameters) for name, value in given.items()}), options


CERVICAL = Workflow(
    "cervical",
    "Cervical T2",
    "Segment a sagittal cervical T2 scan, name its levels and measure compression.",
    "A NIfTI or NRRD file, a DICOM file or folder, or a picture or folder of pictures.",
    CervicalParameters,
    "read_scan",
    ScanOptions,
)
DTI = Workflow(
    "dti",
    "Cord diffusion",
    "Segment the cord, hemorrhage and spared white matter in a diffusion scan.",
    "A NIfTI file with its bval and bvec beside it, a DWI NRRD, or a DICOM, Bruker or Varian folder.",
    DtiParameters,
    "read_diffusion",
    DiffusionOptions,
)
WORKFLOWS = {workflow.name: workflow for workflow in (CERVICAL, DTI)}
