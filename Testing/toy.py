"""A third workflow that shared code has never heard of: it counts the bright voxels of two images."""

from dataclasses import dataclass

import numpy as np
from PIL import Image as Picture

import cordseg.io
from cordseg.codes import ANATOMY, SPINAL_CORD, Coding
from cordseg.cohort.study import CohortPart
from cordseg.corrections import BaseCorrections
from cordseg.image import SCAN, AngledImage, Image, grids
from cordseg.io.finding import Finds
from cordseg.parameters import BaseParameters, parameter
from cordseg.report.figure import Figure, Raster
from cordseg.report.markup import Markup
from cordseg.report.page import Content, note
from cordseg.result import Result, Segment, Segmentation
from cordseg.workflow import Workflow

BRIGHT = Segment("Bright", 0, 1, (255, 255, 0), Coding(ANATOMY, SPINAL_CORD))


@dataclass(frozen=True)
class Parameters(BaseParameters):
    threshold: float = parameter(0.5, "Threshold", "Voxels above it are bright.")


@dataclass(frozen=True)
class Options(BaseParameters):
    second: str = parameter("", "Second image", "It is counted too.", names_file=True)


@dataclass(frozen=True)
class CohortOptions(BaseParameters):
    doubled: bool = parameter(False, "Doubled", "Double the threshold for the whole batch.")


@dataclass(frozen=True)
class Corrections(BaseCorrections):
    workflow = "toy"

    missed: int = 0


@dataclass(frozen=True, eq=False, kw_only=True)
class ToyResult(Result):
    workflow = "toy"

    @property
    def segmentations(self):
        masks = {name: slab.voxels > self.parameters.threshold for name, slab in grids(self.images).items()}
        return {name: Segmentation((mask.view(np.uint8),), (BRIGHT,)) for name, mask in masks.items()}


@dataclass(frozen=True)
class Counter:
    images: dict
    parameters: Parameters

    def run(self, corrections):
        counts = {
            name: int((slab.voxels > self.parameters.threshold).sum()) for name, slab in grids(self.images).items()
        }
        return ToyResult(
            images=self.images,
            parameters=self.parameters,
            corrections=corrections,
            warnings=() if counts[SCAN] else ("Nothing is bright.",),
            tables={"measurements": tuple({"grid": name, "voxels": count} for name, count in counts.items())},
            summary={"voxels": sum(counts.values()) + corrections.missed},
        )


def block(bright_rows, tilt=0.0):
    """4 x 4 x 4 voxels, with 16 bright ones in each bright row."""
    to_ras = np.eye(4)
    to_ras[1:3, 1:3] = [[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]]
    return Image(voxels=np.float32(np.indices((4, 4, 4))[0] < bright_rows), to_ras=to_ras)


class Toy(Workflow):
    name, title, purpose, scans = "toy", "Toy", "Count bright voxels.", "A NIfTI file."
    parameters, corrections, segments = Parameters, Corrections, (BRIGHT,)
    options, cohort_options = Options, CohortOptions

    def find(self, path):
        return Finds(sorted(path.glob("toy*.nii")) if path.is_dir() else [path])

    def read(self, path, options):
        return {name: cordseg.io.read_scan(file) for name, file in {SCAN: path, **options}.items()}

    def checksum(self, path, options):
        return "".join(map(cordseg.io.checksum, [path, *options.values()]))

    def pipeline(self, images, parameters):
        return Counter(images, parameters)

    def demo(self):
        return "Blocks", {SCAN: block(1), "angled": AngledImage((block(2, 0.1), block(3, 0.3)))}

    def finding(self, summary):
        return f"{summary['voxels']} voxels are bright."

    def report(self, result):
        overlay = Figure(8, 8, [Raster(Picture.new("L", (8, 8)), (0, 0, 8, 8))], [], [])
        return Content(Markup(), overlay.svg("Blocks"), Markup(), Markup(), Markup(), overlay)

    def calibrated(self, parameters, cohort_options, controls):
        return Parameters(parameters.threshold * (1 + cohort_options.doubled))

    def cohort(self, entries, control):
        total = sum(entry.summary["voxels"] for entry in entries if entry.counts)
        return CohortPart({"totals": [{"voxels": total}]}, note(f"{total} in all."))
