"""Which series of a study to read."""

import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from cordseg.errors import RefusedError
from cordseg.io.dicom.series import Series

SHORTEST_T2_ECHO_MS = 60
"""T1 and proton-density scans have echoes below about 40 ms; T2 scans of the spine, from about 80."""
LONGEST_T2_ECHO_MS = 400
"""Beyond it only CSF is left, as in a myelogram."""
THICKEST_SLICE_MM = 5
"""Sagittal scans of the neck have slices of 4 mm or less, and scouts of 6 mm or more."""
SHORTEST_T2_REPETITION_MS = 1000
"""T1 spin echoes repeat within about 800 ms; T2 scans of the spine, from about 1500."""
LISTED = 30
_NOT_MR = ("CT", "PT", "CR", "DX", "US", "NM", "XA")


def _mentions(series: Series, words: str) -> bool:
    text = str(series.first.get("SeriesDescription", "ProtocolName") or "")
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", text, re.I))


def _is_derived(series: Series) -> bool:
    return "DERIVED" in series.first.words("FrameType", "ImageType")


def _is_unusual(series: Series) -> bool:
    """Perhaps a scout, a myelogram, a T1 or an inversion recovery, though the header does not say so outright."""
    first = series.first
    return (
        first.number("SliceThickness") > THICKEST_SLICE_MM
        or series.echo_ms > LONGEST_T2_ECHO_MS
        or first.number("InversionTime", "InversionTimes") > 0
        or "IR" in first.words("ScanningSequence")
        or series.component == "opposed phase"
        or _is_named_as_scout(series)
        or (not series.echo_ms and 0 < first.number("RepetitionTime") < SHORTEST_T2_REPETITION_MS)
    )


def _is_fat_suppressed(series: Series) -> bool:
    first = series.first
    return (
        series.component == "water"
        or bool({"FS", "SFS"}.intersection(first.words("ScanOptions")))
        or any("FAT" in word for word in first.words("SpectrallySelectedSuppression"))
        or _mentions(series, "fs|fat ?sat|spair|spir")
    )


def _is_named_as_scout(series: Series) -> bool:
    return _mentions(series, "loc|locali[sz]er|scout|survey|3.?pl(ane)?")


def _is_scout(series: Series) -> bool:
    """A name gives way to thin slices with a T2 scan's echo."""
    thin = 0 < series.first.number("SliceThickness") <= THICKEST_SLICE_MM
    named = _is_named_as_scout(series) and not (thin and series.echo_ms >= SHORTEST_T2_ECHO_MS)
    return named or "LOCALIZER" in series.first.words("ImageType")


def _not_t2(series: Series) -> str:
    """What the header says a series is, if not a T2-weighted image."""
    first = series.first
    if series.is_diffusion:
        return "a diffusion scan"
    if series.component in ("not magnitude", "fat"):
        return "a phase or fat image"
    if _is_scout(series):
        return "a scout"
    inverted = first.number("InversionTime", "InversionTimes") > 0 and (
        "IR" in first.words("ScanningSequence") or "YES" in first.words("InversionRecovery")
    )
    if inverted or _mentions(series, "stir|tirm|flair"):
        return "an inversion-recovery scan, such as STIR"
    if 0 < series.echo_ms < SHORTEST_T2_ECHO_MS:
        return f"a scan with an echo time of {series.echo_ms:g} ms"
    if not series.echo_ms and _mentions(series, "t1w?|pdw?"):
        return "a T1 or proton-density scan"
    return ""


def _may_be_sagittal_t2(series: Series) -> bool:
    return series.plane == "sagittal" and _modality(series) not in _NOT_MR and not _not_t2(series)


def _is_unlabelled(series: Series) -> bool:
    """Nothing is left in its header to say that it is T2-weighted."""
    return not series.echo_ms and not _mentions(series, "t2w?")


def _modality(series: Series) -> str:
    """Only MR has echoes, whatever a converter has called the scan."""
    return "MR" if series.echo_ms else (series.first.words("Modality") or ("MR",))[0]


def choose_anatomy(path: Path, study: list[Series], wanted: str) -> Series:
    """The sagittal T2. A lone series, or one asked for, is taken whatever it is."""
    asked = _asked_for(path, study, wanted)
    visits = defaultdict(list)  # one patient's better scan must not hide another's
    for series in filter(_may_be_sagittal_t2, asked):
        visits[series.first.study].append(series)
    return _only(path, asked, [series for visit in visits.values() for series in _best(visit)], "sagittal T2")


def _best(fitting: list[Series]) -> list[Series]:
    for lesser in (_is_unlabelled, _is_unusual, lambda each: len(each.frames) == 1, _is_fat_suppressed, _is_derived):
        fitting = _without(fitting, lesser)
    # Of one series' echoes, the last is the most T2-weighted.
    last_ms = {series.identity: series.echo_ms for series in sorted(fitting, key=lambda series: series.echo_ms)}
    return [series for series in fitting if series.echo_ms == last_ms[series.identity]]


def doubts_about_anatomy(path: Path, series: Series) -> tuple[str, ...]:
    if _modality(series) in _NOT_MR:
        raise RefusedError(f"{path} is not an MRI scan: its modality is {_modality(series)}.")
    other = _not_t2(series)
    return (f"By its header this is {other}, not a T2-weighted scan.",) if other else ()


def choose_diffusion(path: Path, study: list[Series], wanted: str) -> Series:
    asked = _asked_for(path, study, wanted)
    fitting = [series for series in asked if series.is_diffusion and not series.component]
    fitting = _without(fitting, lambda series: not any(frame.b_matrix.any() for frame in series.frames))
    return _only(path, asked, _without(fitting, _is_derived), "diffusion")


def _without(candidates: list[Series], lesser: Callable[[Series], bool]) -> list[Series]:
    return [series for series in candidates if not lesser(series)] or candidates


def _asked_for(path: Path, study: list[Series], wanted: str) -> list[Series]:
    if not wanted:
        return study
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wanted):
        found = [series for series in study if wanted in (series.key, series.key.partition(".")[0])]
    else:
        found = [series for series in study if wanted.lower() in series.first.description.lower()]
        found = _without(found, lambda series: series.first.description.lower() != wanted.lower())
    if not found:
        raise RefusedError(f"{path} has no series {wanted!r}. Choose one with --series NUMBER: {_listing(study)}.")
    return found


def _only(path: Path, study: list[Series], fitting: list[Series], what: str) -> Series:
    if len(fitting or study) == 1:
        return (fitting or study)[0]
    count = len(fitting) or "no"
    raise RefusedError(
        f"{path} holds {count} {what} series. Choose one with --series NUMBER: {_listing(fitting or study)}."
    )


def _listing(study: list[Series]) -> str:
    return "; ".join(map(str, study[:LISTED])) + "; ..." * (len(study) > LISTED)
