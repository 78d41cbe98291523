"""The diffusion workflow."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cordseg.dti.parameters import Parameters
from cordseg.errors import RefusedError
from cordseg.io import checksum, find_scans, read_diffusion, read_scan
from cordseg.io.finding import DIFFUSION, Finds
from cordseg.io.options import DiffusionOptions
from cordseg.parameters import BaseParameters, parameter
from cordseg.workflow import MeasureControls, Summary, Workflow

if TYPE_CHECKING:
    from cordseg.cohort.overview import Overview
    from cordseg.cohort.study import CohortPart, Entry, StudyScan
    from cordseg.dti.corrections import Corrections
    from cordseg.dti.pipeline import Pipeline
    from cordseg.dti.result import DtiResult
    from cordseg.image import Image, Images
    from cordseg.measured import Measured
    from cordseg.report.page import Content
    from cordseg.result import Segment

THRESHOLD_DECIMALS = 3


@dataclass(frozen=True)
class DtiOptions(DiffusionOptions):
    """The reader's, and the further files that a laboratory may bring."""

    ad: str = parameter(
        "", "AD map", "A finished map of axial diffusivity, in any unit. The scan is then its b0.", names_file=True
    )
    rd: str = parameter("", "RD map", "The finished map of radial diffusivity that goes with it.", names_file=True)
    fa: str = parameter("", "FA map", "The finished map of FA. Empty: it follows from AD and RD.", names_file=True)
    regions: str = parameter(
        "",
        "Drawn regions",
        "A label map or Slicer segmentation. Each of its regions is measured, beside the automatic segments.",
        names_file=True,
    )
    masks: str = parameter(
        "",
        "Drawn segments",
        "A mask of the cord, or a segmentation with this workflow's names or labels, to use in place of those found.",
        names_file=True,
    )


def _sorted_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Path]]:
    """The diffusion reader's keywords, and the further files by option."""
    own = [name for name in DtiOptions.specs() if name not in DiffusionOptions.specs()]
    files = {name: Path(options[name]) for name in own if options.get(name)}
    return {name: value for name, value in options.items() if name not in own}, files


def _read_drawn(path: Path, scan: "Image", as_segments: bool) -> dict[str, "Image"]:
    """A file's regions or segments, each as a mask on the scan's grid, under the name that the pipeline knows."""
    from cordseg.dti.given import MASK, REGION
    from cordseg.dti.segments import CORD, PARTS
    from cordseg.image import Image
    from cordseg.io.label_maps import read_segments

    masks = read_segments(path, {})
    if not path.name.lower().endswith(".seg.nrrd"):
        if as_segments and len(masks) > 1:
            masks = read_segments(path, {label: (CORD, name) for name, label in PARTS.items()})
        elif not as_segments and list(masks) == [CORD]:
            masks = {path.name.partition(".")[0]: masks[CORD]}
    images = {}
    for name, mask in masks.items():
        voxels = mask.on_grid(scan.shape, scan.to_ras)
        if len(mask.runs.split()) > 1 and not voxels.any():
            raise RefusedError(f'"{name}" in {path} lies outside this scan. Draw it on this scan or on its maps.')
        images[(MASK if as_segments else REGION) + name] = Image(voxels=voxels, to_ras=scan.to_ras, source="drawn")
    if not any(image.voxels.any() for image in images.values()):
        raise RefusedError(f"Nothing is drawn in {path}.")
    return images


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
    scans = (
        "A NIfTI file with its bval and bvec beside it, a DWI NRRD, or a DICOM, Bruker or Varian folder. "
        "With --ad and --rd, a b0 volume."
    )
    options = DtiOptions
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

    def find(self, path: Path) -> Finds:
        return find_scans(path, DIFFUSION)

    def read(self, path: Path, options: Mapping[str, Any]) -> "Images":
        from cordseg.dti.given import MAPS
        from cordseg.image import SCAN

        keywords, files = _sorted_options(options)
        maps = {name: read_scan(files[name]) for name in MAPS if name in files}
        scan = read_scan(path, series=keywords.get("series")) if maps else read_diffusion(path, **keywords)
        images = {SCAN: scan, **maps}
        for name in files.keys() - MAPS:
            images |= _read_drawn(files[name], scan, as_segments=name == "masks")
        return {SCAN: scan} | dict(sorted(images.items()))

    def checksum(self, path: Path, options: Mapping[str, Any]) -> str:
        keywords, files = _sorted_options(options)
        digests = [checksum(path, **keywords), *(f"{name} {checksum(file)}" for name, file in files.items())]
        return hashlib.sha256(" ".join(digests).encode()).hexdigest() if files else digests[0]

    def check(self, image: "Image") -> None:
        """A plain volume is a b0, a finished map or a drawn mask: the pipeline says if the set is not whole."""
        from cordseg.image import DiffusionImage, Image, check_arrays

        if type(image) is Image and getattr(image.voxels, "ndim", 0) == 3:
            check_arrays(image, Image, axes=3)
        else:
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

    def measured(self, result: "DtiResult") -> "Measured":
        from cordseg.workflows.dti_dicom import measured

        return measured(result)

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

    @property
    def overview(self) -> "Overview":
        from cordseg.cohort.animal_columns import OVERVIEW

        return OVERVIEW

    def cohort(self, entries: Sequence["Entry"], control: str) -> "CohortPart | None":
        from cordseg.cohort.animals_page import animal_study

        return animal_study(entries, control)
