"""The sagittal and the axial T2 series of a study. Each is given as its slabs, from the head down."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.choice import asked_for, best, choose_either_plane, doubts_about_anatomy, listing, only
from cordseg.io.dicom.contrast import is_scout, may_be_t2
from cordseg.io.dicom.series import Series
from cordseg.io.dicom.slabs import lacks_a_slice, share_within, split_slabs, whole_series
from cordseg.io.dicom.stack import stack_anatomy
from cordseg.io.dicom.study import SurveyedStudy, doubted
from cordseg.io.guards import check_size
from cordseg.io.options import NO_AXIAL, StudyOptions
from cordseg.io.stored import Stored, check_geometry

_FLAG = "--axial-series"
_UNPLACED = "its header does not place it with the sagittal scan"


def read_planes(path: Path, options: StudyOptions, files: list[Path] | None) -> tuple[list[Stored], list[Stored]]:
    """The scan, and the axial series that goes with it, if there is one and no other file is to give it."""
    survey = _survey(path, files)
    choose = partial(choose_either_plane, path, wanted=options.series)
    chosen, scan = survey.read(choose, partial(_stack, path, options))
    if chosen.plane == "axial" and not options.series:
        sagittal = [series for series in survey.series if series.plane == "sagittal" and not is_scout(series)]
        if sagittal := [series for series in sagittal if series.identity != chosen.identity]:
            scan = doubted(
                scan,
                "The study has no sagittal T2 series, so its axial series was read alone. "
                f"To name the levels, choose another with --series NUMBER: {listing(sagittal)}.",
            )
    if options.axial or options.axial_series.lower() == NO_AXIAL:
        return scan, []
    if options.axial_series:
        return scan, _read_axial(replace(survey, series=[s for s in survey.series if s.key != chosen.key]), options)
    if chosen.plane != "sagittal":
        return scan, []
    axial, doubt = _axial_beside(survey, chosen, options)
    return doubted(scan, *[doubt] * bool(doubt)), axial


def read_axial(path: Path, options: StudyOptions) -> list[Stored]:
    """The axial series of a folder that the user gave for it."""
    return _read_axial(_survey(path), options)


def _survey(path: Path, files: list[Path] | None = None) -> SurveyedStudy:
    survey = SurveyedStudy.of(path, files)
    return replace(survey, series=whole_series(survey.series))


def _stack(path: Path, options: StudyOptions, series: Series) -> list[Stored]:
    doubts = doubts_about_anatomy(path, series)
    check_size(path, (*series.first.shape, len(series.frames)))
    slabs = split_slabs(series) if series.plane == "axial" else [series]
    if lacks_a_slice(slabs):
        doubts += ("A slice seems to be missing between two others. Copy or export the series again.",)
    stacks = [stack_anatomy(path, slab, options) for slab in slabs]
    for stack in stacks:
        check_geometry(path, stack.to_ras)
    return doubted([replace(stack, source=f"DICOM {series}") for stack in stacks], *doubts)


def _read_axial(survey: SurveyedStudy, options: StudyOptions) -> list[Stored]:
    """What the user asked for is refused if it cannot be had."""

    def choose(study: list[Series]) -> Series:
        asked = asked_for(survey.path, study, options.axial_series, _FLAG)
        series = only(survey.path, asked, best(asked, "axial"), "axial T2", _FLAG)
        if series.plane != "axial":
            raise RefusedError(f"{survey.path}: {series} is not an axial series.")
        return series

    return survey.read(choose, partial(_stack, survey.path, options))[1]


def _axial_beside(survey: SurveyedStudy, sagittal: Series, options: StudyOptions) -> tuple[list[Stored], str]:
    """The axial series that a study has for its sagittal one, or else why one was left out."""
    other_visits = {series.first.study for series in best(survey.series, "sagittal")} - {sagittal.first.study}
    near = [
        series
        for series in survey.series
        if may_be_t2(series, "axial")
        and series.first.study not in other_visits
        and (len(series.frames) > 1 or series.identity != sagittal.identity)  # not the picture it was planned on
        and (share_within(series, sagittal) or not _same_frame(series, sagittal))
    ]
    placed = [series for series in near if _same_frame(series, sagittal)]
    fitting = best([series for series in placed if share_within(series, sagittal) > 0.5], "axial")
    if len(fitting) == 1:
        try:
            if lost := survey.lost_from(fitting[0]):
                raise lost[0]
            slabs = _stack(survey.path, options, fitting[0])
            if all(slab.origin for slab in slabs):
                return slabs, ""
            why = _UNPLACED
        except RefusedError:
            why = "it cannot be read, and choosing it gives the cause"
    elif fitting:
        why = "several fit"
    elif placed:
        why = "most of it lies outside the sagittal scan"
    else:
        why = _UNPLACED
    return [], (
        f"The axial series was left out: {why}. "
        f"Choose one with {_FLAG} NUMBER, or give {_FLAG} {NO_AXIAL}: {listing(fitting or placed or near)}."
    ) * bool(near)


def _same_frame(axial: Series, sagittal: Series) -> bool:
    """Whether their positions can be compared."""
    one, other = axial.first, sagittal.first
    placed = axial.is_placed and sagittal.is_placed
    return placed and (one.study, one.frame_of_reference) == (other.study, other.frame_of_reference)
