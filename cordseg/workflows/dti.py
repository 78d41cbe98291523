"""The diffusion workflow."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cordseg.dti.parameters import Parameters
from cordseg.errors import RefusedError
from cordseg.io import checksum, find_scans, read_diffusion
from cordseg.io.finding import DIFFUSION
from cordseg.io.options import DiffusionOptions
from cordseg.parameters import BaseParameters, parameter
from cordseg.workflow import MeasureControls, Summary, Workflow

if TYPE_CHECKING:
    from cordseg.cohort.study import CohortPart, Entry, StudyScan
    from cordseg.dti.corrections import Corrections
    from cordseg.dti.pipeline import Pipeline
    from cordseg.dti.result import DtiResult
    from cordseg.image import Image, Images
    from cordseg.report.page import Content
    from cordseg.result import Segment

THRESHOLD_DECIMALS = 3


@dataclass(frozen=True)
class AnimalStudyOptions(BaseParameters):
    control: str = parameter(
        "", "Control group", "The group of control animals. Empty: the one called control, sham or uninjured."
    )
    threshold_from_controls: bool = parameter(
        False,
        "Threshold from controls",
        "Find spared white matter by an axial diffusivity threshold, taken from the controls.",
    )


class Dti(Workflow[Parameters, "Corrections", "DtiResult"]):
    name = "dti"
    title = "Cord diffusion"
    purpose = "Segment the cord, hemorrhage and spared white matter in a diffusion scan."
    scans = "A NIfTI file with its bval and bvec beside it, a DWI NRRD, or a DICOM, Bruker or Varian folder."
    options = DiffusionOptions
    cohort_options = AnimalStudyOptions

    @property
    def parameters(self) -> type[Parameters]:
        return Parameters

    @property
    def corrections(self) -> type["Corrections"]:
        from cordseg.dti.corrections import Corrections

        return Corrections

    @property
    def segments(self) -> Sequence["Segment"]:
        from cordseg.dti.segments import SEGMENTS

        return SEGMENTS

    def find(self, path: Path) -> list[Path]:
        return find_scans(path, DIFFUSION)

    def read(self, path: Path, options: Mapping[str, Any]) -> "Images":
        from cordseg.image import as_images

        return as_images(read_diffusion(path, **options))

    def checksum(self, path: Path, options: Mapping[str, Any]) -> str:
        return checksum(path, **options)

    def check(self, image: "Image") -> None:
        from cordseg.image import DiffusionImage, check_arrays

        volumes = getattr(getattr(image, "voxels", None), "shape", ())[3:]
        check_arrays(image, DiffusionImage, axes=4, b_matrices=(*volumes, 3, 3))

    def pipeline(self, images: "Images", parameters: Parameters) -> "Pipeline":
        from cordseg.dti.pipeline import Pipeline

        return Pipeline(images, parameters)

    def demo(self) -> tuple[str, "Images"]:
        from cordseg.dti.phantom import make_phantom
        from cordseg.image import as_images

        return "Phantom of a contused mouse cord", as_images(make_phantom().image)

    def finding(self, summary: Summary) -> str:
        from cordseg.report.dti_words import finding

        return finding(summary)

    def report(self, result: "DtiResult") -> "Content":
        from cordseg.report.dti import content

        return content(result)

    def control_group(self, scans: Sequence["StudyScan"], cohort_options: AnimalStudyOptions) -> str:
        from cordseg.cohort.animals import control_group

        return control_group(scans, cohort_options.control)

    def calibrated(
        self, parameters: Parameters, cohort_options: AnimalStudyOptions, controls: MeasureControls | None
    ) -> Parameters:
        """With a threshold from the controls, every animal, controls too, is measured by it."""
        from cordseg.dti.threshold import threshold_from_controls

        if not cohort_options.threshold_from_controls:
            return parameters
        if controls is None:
            raise RefusedError(
                "A threshold from controls needs a dti study sheet with a control group. Name it with --control."
            )
        if parameters.axial_threshold_um2_ms:
            raise RefusedError("Give either --axial-threshold or --threshold-from-controls, not both.")
        threshold = round(threshold_from_controls(controls()), THRESHOLD_DECIMALS)
        return replace(parameters, axial_threshold_um2_ms=threshold)

    def cohort(self, entries: Sequence["Entry"], control: str) -> "CohortPart | None":
        from cordseg.cohort.animals import group_tables
        from cordseg.cohort.animals_page import groups_section
        from cordseg.cohort.study import CohortPart

        if not any(entry.group or entry.day != "" for entry in entries if entry.counts):
            return None
        tables = group_tables(entries, control)
        return CohortPart(tables, groups_section(tables, control))
