"""The cervical T2 workflow."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cordseg.cervical.parameters import Parameters
from cordseg.io import checksum, find_scans
from cordseg.io.finding import ANATOMY, Finds
from cordseg.io.options import StudyOptions
from cordseg.io.reading import combined
from cordseg.workflow import Summary, Workflow

if TYPE_CHECKING:
    from cordseg.cervical.axial import AxialPipeline
    from cordseg.cervical.corrections import Corrections
    from cordseg.cervical.pipeline import Pipeline
    from cordseg.cervical.result import AxialResult, CervicalResult
    from cordseg.cohort.overview import Overview
    from cordseg.image import Images
    from cordseg.measured import Measured
    from cordseg.report.page import Content
    from cordseg.result import Segment
    from cordseg.visits.visit import Comparer


class Cervical(Workflow[Parameters, "Corrections", "CervicalResult | AxialResult"]):
    name = "cervical"
    title = "Cervical T2"
    purpose = "Segment a sagittal, 3D or axial cervical T2 scan, name its levels and measure compression."
    scans = "A NIfTI or NRRD file, a DICOM file or folder, or a picture or folder of pictures."
    options = StudyOptions
    midsagittal = True

    @property
    def parameters(self) -> type[Parameters]:
        return Parameters

    @property
    def corrections(self) -> type["Corrections"]:
        from cordseg.cervical.corrections import Corrections

        return Corrections

    @property
    def segments(self) -> Sequence["Segment"]:
        from cordseg.cervical.segments import SEGMENTS

        return SEGMENTS

    def find(self, path: Path) -> Finds:
        return find_scans(path, ANATOMY)

    def read(self, path: Path, options: Mapping[str, Any]) -> "Images":
        from cordseg.io.necks import read_neck

        return read_neck(path, StudyOptions(**{name: value for name, value in options.items() if value}))

    def checksum(self, path: Path, options: Mapping[str, Any]) -> str:
        others = [options[name] for name in StudyOptions.file_settings() if options.get(name)]
        return combined([checksum(file) for file in (path, *others)])

    def pipeline(self, images: "Images", parameters: Parameters) -> "Pipeline | AxialPipeline":
        from cordseg.cervical.sections.series import is_axial
        from cordseg.image import SCAN

        if is_axial(images[SCAN]):
            from cordseg.cervical.axial import AxialPipeline

            return AxialPipeline(images, parameters)
        from cordseg.cervical.pipeline import Pipeline

        return Pipeline(images, parameters)

    def demo(self) -> tuple[str, "Images"]:
        from cordseg.cervical.phantom import make_phantom
        from cordseg.image import AXIAL, SCAN

        phantom = make_phantom(
            stenosis={"C4-C5": 0.25, "C5-C6": 0.55}, signal_change={"C5-C6": 0.6}, herniation={"C3-C4": (0.5, -4.0)}
        )
        return "Phantom of a narrowed neck", {SCAN: phantom.image, AXIAL: phantom.axial()}

    def finding(self, summary: Summary) -> str:
        from cordseg.report.cervical_words import finding

        return finding(summary)

    def report(self, result: "CervicalResult | AxialResult") -> "Content":
        from cordseg.cervical.result import AxialResult
        from cordseg.report.cervical import content
        from cordseg.report.sections import axial_content

        return axial_content(result) if isinstance(result, AxialResult) else content(result)

    def measured(self, result: "CervicalResult | AxialResult") -> "Measured":
        from cordseg.workflows.cervical_dicom import measured

        return measured(result)

    @property
    def overview(self) -> "Overview":
        from cordseg.cohort.neck_columns import OVERVIEW

        return OVERVIEW

    @property
    def comparer(self) -> "Comparer":
        from cordseg.visits.necks import compare_necks

        return compare_necks
