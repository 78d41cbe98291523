"""All that shared code may know of a workflow. The commands, batches, stored results and Slicer use nothing else.

Importing a workflow loads only the standard library, so that `--help` is instant: its methods import what they need.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, TypeVar

from cordseg.corrections import BaseCorrections
from cordseg.errors import RefusedError
from cordseg.parameters import BaseParameters

if TYPE_CHECKING:
    from cordseg.cohort.overview import Overview
    from cordseg.cohort.study import CohortPart, Entry, StudyScan
    from cordseg.image import Image, Images
    from cordseg.io.finding import Finds
    from cordseg.measured import Measured
    from cordseg.report.page import Content
    from cordseg.result import Cell, Result, Segment
    from cordseg.visits.visit import Comparer

P = TypeVar("P", bound=BaseParameters)
C = TypeVar("C", bound=BaseCorrections)
R = TypeVar("R", bound="Result")
C_contra = TypeVar("C_contra", contravariant=True)
R_co = TypeVar("R_co", bound="Result", covariant=True)

Summary = Mapping[str, "Cell"]
MeasureControls = Callable[[], Sequence[Summary]]
"""Runs a batch's control scans, writing nothing, and gives their summaries."""


class Pipeline(Protocol[C_contra, R_co]):
    """One set of images with one set of parameters."""

    def run(self, corrections: C_contra, /) -> R_co: ...


@dataclass(frozen=True)
class Workflow(ABC, Generic[P, C, R]):
    """A workflow with parameters of type P, corrections of type C and results of type R."""

    name: ClassVar[str]
    """Its command, and its mark in stored files."""
    title: ClassVar[str]
    purpose: ClassVar[str]
    scans: ClassVar[str]
    """What a user may give as its scan."""
    options: ClassVar[type[BaseParameters]] = BaseParameters
    """The keywords of its reader. Unlike parameters, they may differ from scan to scan in a study."""
    cohort_options: ClassVar[type[BaseParameters]] = BaseParameters
    """The keywords that only a batch takes."""
    midsagittal: ClassVar[bool] = False
    """Whether its results may hold segments that are drawn on the midsagittal surface alone."""

    @property
    @abstractmethod
    def parameters(self) -> type[P]: ...

    @property
    @abstractmethod
    def corrections(self) -> type[C]: ...

    @property
    @abstractmethod
    def segments(self) -> Sequence["Segment"]:
        """Those that its results may hold."""

    # From files to a result

    @abstractmethod
    def find(self, path: Path) -> "Finds":
        """The files and folders at or below a path that are each one scan for this workflow, and what is not."""

    @abstractmethod
    def read(self, path: Path, options: Mapping[str, Any]) -> "Images": ...

    @abstractmethod
    def checksum(self, path: Path, options: Mapping[str, Any]) -> str:
        """Changes whenever a file that `read` would use does."""

    def check(self, image: "Image") -> None:
        """Refuse a caller's own arrays, which have passed through no reader, unless they are fit to run on."""
        from cordseg.image import Image, check_arrays

        check_arrays(image, Image, axes=3)

    @abstractmethod
    def pipeline(self, images: "Images", parameters: P) -> Pipeline[C, R]: ...

    @abstractmethod
    def demo(self) -> tuple[str, "Images"]:
        """A phantom that shows what the workflow finds, with its title."""

    # From a result to words and pictures

    @abstractmethod
    def finding(self, summary: Summary) -> str:
        """A result in a sentence or two. The summary may have been stored by an earlier release."""

    @abstractmethod
    def report(self, result: R) -> "Content": ...

    def measured(self, result: R) -> "Measured":
        """The figures with their places in the patient, and any further pictures, for DICOM results."""
        from cordseg.measured import Measured

        return Measured()

    # Cohorts

    @property
    def overview(self) -> "Overview | None":
        """What its columns mean, and which of them a cohort's page and wide table show."""
        return None

    @property
    def comparer(self) -> "Comparer | None":
        """What compares two visits of one subject, if its results can be compared."""
        return None

    def control_group(self, scans: Sequence["StudyScan"], cohort_options: Any) -> str:
        """The group that the others are compared with; empty if there is none."""
        return ""

    def calibrated(self, parameters: P, cohort_options: Any, controls: MeasureControls | None) -> P:
        """The parameters for a whole batch, which may be taken from its controls, if it has any."""
        return parameters

    def cohort(self, entries: Sequence["Entry"], control: str) -> "CohortPart | None":
        """Its own tables of a batch and its part of the cohort's page, beyond those that every batch has."""
        return None

    # Settings

    def split(self, settings: Mapping[str, Any]) -> tuple[P, dict[str, Any]]:
        """The parameters and the reader's options among a caller's keywords. None leaves the default."""
        known = [*self.parameters.specs(), *self.options.specs()]
        if unknown := [name for name in settings if name not in known]:
            raise RefusedError(f"The {self.name} workflow has no setting {unknown[0]!r}. It has {', '.join(known)}.")
        given = {name: value for name, value in settings.items() if value is not None}
        options = {
            name: Path(value).absolute() if spec.names_file else _typed(name, value, self.options)
            for name, spec in self.options.specs().items()
            if (value := given.pop(name, ""))
        }
        self.options(**options)
        return self.parameters(**{name: _typed(name, value, self.parameters) for name, value in given.items()}), options

    def split_cohort(self, settings: Mapping[str, Any]) -> tuple[BaseParameters, dict[str, Any]]:
        """The cohort's options among a batch's keywords, and the keywords that are left for `split`."""
        kind, specs = self.cohort_options, self.cohort_options.specs()
        own = {name: _typed(name, settings[name], kind) for name in specs if settings.get(name) is not None}
        return kind(**own), {name: value for name, value in settings.items() if name not in specs}


AnyWorkflow = Workflow[Any, Any, Any]


def _typed(name: str, value: Any, kind: type[BaseParameters]) -> Any:
    """A caller's value as the built-in type of its setting, which is what files can hold: numpy's numbers are not."""
    wanted = type(getattr(kind, name))
    with suppress(TypeError, ValueError, OverflowError):
        if wanted in (str, float) or wanted(value) == value:
            return wanted(value)
    raise RefusedError(f"The setting {name} must be of type {wanted.__name__}, not {value!r}.")
