"""A DICOM study given as a list of files in any folders, as a database keeps it."""

from collections.abc import Sequence
from pathlib import Path

from cordseg.image import DiffusionImage, Images
from cordseg.io.dicom import read_diffusion
from cordseg.io.guards import parsing
from cordseg.io.necks import read_neck
from cordseg.io.options import DiffusionOptions, StudyOptions
from cordseg.io.stored import check_geometry, to_diffusion_image

_NAME = Path("The study")
"""It stands in refusals where a folder's path would."""


def read_neck_files(files: Sequence[Path], options: StudyOptions) -> Images:
    return read_neck(_NAME, options, [*map(Path, files)])


def read_diffusion_files(files: Sequence[Path], options: DiffusionOptions) -> DiffusionImage:
    with parsing(_NAME):
        stored = read_diffusion(_NAME, options.series, [*map(Path, files)])
        check_geometry(_NAME, stored.to_ras)
        return to_diffusion_image(_NAME, stored)
