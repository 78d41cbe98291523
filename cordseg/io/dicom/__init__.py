"""DICOM: from a study's files to the one series that a workflow needs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.choice import choose_anatomy, choose_diffusion, doubts_about_anatomy
from cordseg.io.dicom.frames import quiet, read_frames
from cordseg.io.dicom.series import Series, split_series
from cordseg.io.dicom.stack import stack_anatomy, stack_diffusion
from cordseg.io.formats import dicom_files
from cordseg.io.guards import parsing
from cordseg.io.options import ScanOptions
from cordseg.io.stored import Stored


def read_anatomy(path: Path, options: ScanOptions) -> Stored:
    def stack(series: Series) -> Stored:
        doubts = doubts_about_anatomy(path, series)
        return _doubted(stack_anatomy(path, series, options), doubts)

    return _read(path, lambda study: choose_anatomy(path, study, options.series), stack, brief=True)


def read_diffusion(path: Path, wanted: str) -> Stored:
    # Most of a study's files belong to its diffusion series, so a brief look first would only read them twice.
    return _read(path, lambda study: choose_diffusion(path, study, wanted), partial(stack_diffusion, path), brief=False)


def study_of(file: Path) -> tuple[str, ...]:
    """What tells one study from another. A damaged file is taken for a study of its folder's."""
    with suppress(RefusedError), quiet(), parsing(file):
        return read_frames([file], brief=True)[0][0].study
    return (str(file.parent),)


def holds_a_stack(files: list[Path]) -> bool:
    """Whether some of the files are slices of one scan, whatever their UIDs say."""
    with suppress(RefusedError), quiet():
        study = split_series(read_frames(files, brief=True)[0])
        return any(frame.path != series.first.path for series in study for frame in series.frames)
    return False


def _read(
    path: Path, choose: Callable[[list[Series]], Series], stack: Callable[[Series], Stored], brief: bool
) -> Stored:
    """A file too damaged to name its series refuses the scan if it lies among that series' files alone."""
    with quiet():
        frames, unreadable = read_frames(dicom_files(path), brief)
        if not frames:
            raise next(iter(unreadable.values()), RefusedError(f"{path} holds DICOM, but no images."))
        try:
            study = split_series(frames)
            chosen = choose(study)
            others = (series for series in study if series.identity != chosen.identity)
            own = chosen.folders.difference(*(series.folders for series in others))
            lost = [refusal for file, refusal in unreadable.items() if file.parent in own]
            stored = None if lost else stack(chosen)
        except RefusedError as refusal:
            raise RefusedError(" ".join(map(str, [refusal, *list(unreadable.values())[:1]]))) from None
    if stored is None:
        raise lost[0]
    doubt = f"{len(unreadable)} of the study's files could not be read. Check that the right series was, and in full."
    return _doubted(stored, (doubt,) if unreadable else ())


def _doubted(stored: Stored, doubts: tuple[str, ...]) -> Stored:
    return replace(stored, warnings=stored.warnings + doubts)
