"""Which series of a study to read."""

import re
from collections.abc import Callable
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom import contrast
from cordseg.io.dicom.series import Series, grouped
from cordseg.io.dicom.slabs import joined, repeats

LISTED = 30


def choose_sagittal(path: Path, study: list[Series], wanted: str) -> Series:
    """The sagittal T2. A lone series, or one asked for, is taken whatever it is."""
    asked = asked_for(path, study, wanted)
    return only(path, asked, best(asked, "sagittal"), "sagittal T2")


def choose_either_plane(path: Path, study: list[Series], wanted: str) -> Series:
    """As `choose_sagittal`, but with no sagittal T2 it takes the axial one."""
    asked = asked_for(path, study, wanted)
    if not (sagittal := best(asked, "sagittal")) and (axial := best(asked, "axial")):
        return only(path, asked, axial, "axial T2")
    return only(path, asked, sagittal, "sagittal T2")


def best(study: list[Series], plane: str) -> list[Series]:
    """Each visit's T2 series in a plane that no other is preferred to: one patient's must not hide another's."""
    visits = grouped((series for series in study if contrast.may_be_t2(series, plane)), lambda each: each.first.study)
    return [series for visit in visits for series in (_best_axial if plane == "axial" else _best_sagittal)(visit)]


def _best_sagittal(fitting: list[Series]) -> list[Series]:
    lesser = (contrast.is_unlabelled, contrast.is_unusual, _is_one_image, contrast.is_fat_suppressed)
    return _last_echoes(_without(fitting, *lesser, contrast.is_derived))


def _best_axial(fitting: list[Series]) -> list[Series]:
    """Equal series that each cover their own part of the neck are one. Gradient echoes overstate a narrowing."""
    fitting = _without(fitting, lambda one: _is_one_image(one) and any(repeats(one, other) for other in fitting))
    lesser = (contrast.is_unlabelled, contrast.is_unusual, contrast.is_derived, contrast.is_t2_star)
    fitting = _last_echoes(_without(fitting, *lesser, contrast.is_fat_suppressed))
    one_frame = len({series.first.frame_of_reference for series in fitting}) == 1
    apart = one_frame and not any(repeats(one, other) for one in fitting for other in fitting)
    return [joined(fitting, "+".join(series.key for series in fitting))] if apart else fitting


def _is_one_image(series: Series) -> bool:
    return len(series.frames) == 1


def _last_echoes(fitting: list[Series]) -> list[Series]:
    """Of one series' echoes, the last is the most T2-weighted."""
    last_ms = {series.identity: series.echo_ms for series in sorted(fitting, key=lambda series: series.echo_ms)}
    return [series for series in fitting if series.echo_ms == last_ms[series.identity]]


def doubts_about_anatomy(path: Path, series: Series) -> tuple[str, ...]:
    if (modality := contrast.modality(series)) in contrast.NOT_MR:
        raise RefusedError(f"{path} is not an MRI scan: its modality is {modality}.")
    other = contrast.other_than_t2(series)
    return (f"By its header this is {other}, not a T2-weighted scan.",) if other else ()


def choose_diffusion(path: Path, study: list[Series], wanted: str) -> Series:
    asked = asked_for(path, study, wanted)
    fitting = [series for series in asked if series.is_diffusion and not series.component]
    fitting = _without(fitting, lambda series: not any(frame.b_matrix.any() for frame in series.frames))
    return only(path, asked, _without(fitting, contrast.is_derived), "diffusion")


def _without(candidates: list[Series], *lesser: Callable[[Series], bool]) -> list[Series]:
    """Those left once each lesser kind in turn is dropped, unless it is all that there is."""
    for is_lesser in lesser:
        candidates = [series for series in candidates if not is_lesser(series)] or candidates
    return candidates


def asked_for(path: Path, study: list[Series], wanted: str, flag: str = "--series") -> list[Series]:
    if not wanted:
        return study
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?(\+[0-9]+(\.[0-9]+)?)*", wanted):
        each = [[series for series in study if series.answers_to(key)] for key in wanted.split("+")]
        found = list(dict.fromkeys(series for some in each for series in some)) if all(each) else []
    else:
        found = [series for series in study if wanted.lower() in series.first.description.lower()]
        found = _without(found, lambda series: series.first.description.lower() != wanted.lower())
    if not found:
        raise RefusedError(f"{path} has no series {wanted!r}. Choose one with {flag} NUMBER: {listing(study)}.")
    return found


def only(path: Path, study: list[Series], fitting: list[Series], what: str, flag: str = "--series") -> Series:
    if len(fitting or study) == 1:
        return (fitting or study)[0]
    count = len(fitting) or "no"
    raise RefusedError(
        f"{path} holds {count} {what} series. Choose one with {flag} NUMBER: {listing(fitting or study)}."
    )


def listing(study: list[Series]) -> str:
    return "; ".join(map(str, study[:LISTED])) + "; ..." * (len(study) > LISTED)
