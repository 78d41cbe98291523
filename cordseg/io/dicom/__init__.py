"""DICOM: from a study's files to the series that a workflow needs."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.choice import choose_diffusion, choose_sagittal, doubts_about_anatomy
from cordseg.io.dicom.frames import read_frames
from cordseg.io.dicom.series import Series, split_series
from cordseg.io.dicom.stack import stack_anatomy, stack_diffusion
from cordseg.io.dicom.study import SurveyedStudy, doubted
from cordseg.io.guards import parsing, quiet
from cordseg.io.options import ScanOptions
from cordseg.io.stored import Stored


def read_anatomy(path: Path, options: ScanOptions) -> Stored:
    def stack(series: Series) -> list[Stored]:
        doubts = doubts_about_anatomy(path, series)
        return doubted([stack_anatomy(path, series, options)], *doubts)

    return SurveyedStudy.of(path).read(partial(choose_sagittal, path, wanted=options.series), stack)[1][0]


def read_diffusion(path: Path, wanted: str, files: list[Path] | None = None) -> Stored:
    # Most of a study's files belong to its diffusion series, so a brief look first would only read them twice.
    survey = SurveyedStudy.of(path, files, brief=False)
    return survey.read(partial(choose_diffusion, path, wanted=wanted), lambda own: [stack_diffusion(path, own)])[1][0]


def study_of(file: Path) -> tuple[str, ...]:
    """What tells one study from another. A damaged file is taken for a study of its folder's."""
    with suppress(RefusedError), parsing(file):
        return read_frames([file], brief=True)[0][0].study
    return (str(file.parent),)


def holds_a_stack(files: list[Path]) -> bool:
    """Whether some of the files are slices of one scan, whatever their UIDs say."""
    with suppress(RefusedError), quiet:
        study = split_series(read_frames(files, brief=True)[0])
        return any(frame.path != series.first.path for series in study for frame in series.frames)
    return False
