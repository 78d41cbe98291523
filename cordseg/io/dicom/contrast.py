"""What a series' header says of its weighting and purpose."""

import re

import numpy as np

from cordseg.io.dicom.series import Series

SHORTEST_T2_ECHO_MS = 60
"""T1 and proton-density scans have echoes below about 40 ms; T2 scans of the spine, from about 80."""
SHORTEST_T2_STAR_ECHO_MS = 7
"""Gradient echoes for T1 or angiography are shorter; those for T2* lie between about 8 and 30 ms."""
LONGEST_T2_ECHO_MS = 400
"""Beyond it only CSF is left, as in a myelogram."""
THICKEST_SLICE_MM = 5
"""Scans of the neck have slices of 5 mm or less, and scouts of 6 mm or more."""
SHORTEST_T2_REPETITION_MS = 1000
"""T1 spin echoes repeat within about 800 ms; T2 scans of the spine, from about 1500."""
NOT_MR = ("CT", "PT", "CR", "DX", "US", "NM", "XA")

_INVERTED = "an inversion-recovery scan, such as STIR"
_SHORT = "a T1 or proton-density scan"
_OTHER_CONTRASTS = {"STIR": _INVERTED, "FLUID_ATTENUATED": _INVERTED, "T1": _SHORT, "PROTON_DENSITY": _SHORT}
_OTHER_CONTRASTS |= {"DIFFUSION": "a diffusion scan", "TAGGING": "a tagged scan"}
_OTHER_CONTRASTS |= dict.fromkeys(("FLOW_ENCODED", "PERFUSION", "TOF"), "a scan of flow")
"""By the defined terms of Acquisition Contrast, and of an image type's third value, in Enhanced MR (DICOM PS3.3,
C.8.13.3 and C.8.16.1). A gradient echo's own timing outweighs the word T1 or proton density."""
_BRIGHT_FLUID_GRADIENT_ECHOES = r"t2 ?\*|t2.?star|medic|me[23]d|merge|[mb].?ffe|ciss|fiesta|cosmic|trufi"


def _mentions(series: Series, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", series.first.description, re.I))


def modality(series: Series) -> str:
    """Only MR has echoes, whatever a converter has called the scan."""
    return "MR" if series.echo_ms else (series.first.words("Modality") or ("MR",))[0]


def is_derived(series: Series) -> bool:
    return "DERIVED" in series.first.words("FrameType", "ImageType")


def is_unlabelled(series: Series) -> bool:
    """Nothing is left in its header to say that it is T2-weighted."""
    return not (series.echo_ms or _mentions(series, "t2w?") or "T2" in series.first.words("AcquisitionContrast"))


def is_unusual(series: Series) -> bool:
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


def is_fat_suppressed(series: Series) -> bool:
    first = series.first
    return (
        series.component == "water"
        or bool({"FS", "SFS"}.intersection(first.words("ScanOptions")))
        or any("FAT" in word for word in first.words("SpectrallySelectedSuppression"))
        or _mentions(series, "fs|fat ?sat|spair|spir")
    )


def is_t2_star(series: Series) -> bool:
    """A gradient echo that shows CSF brighter than the cord. Balanced sequences are told only by their names."""
    first = series.first
    if "T2_STAR" in first.words("AcquisitionContrast") or _mentions(series, _BRIGHT_FLUID_GRADIENT_ECHOES):
        return True
    gradient_echo = "GR" in first.words("ScanningSequence") or "GRADIENT" in first.words("EchoPulseSequence")
    return gradient_echo and (series.echo_ms >= SHORTEST_T2_STAR_ECHO_MS or _mentions(series, "t2w?"))


def _is_named_as_scout(series: Series) -> bool:
    return _mentions(series, "loc|locali[sz]er|scout|survey|3.?pl(ane)?")


def is_scout(series: Series) -> bool:
    """A name gives way to thin slices with a T2 scan's echo."""
    thin = 0 < series.first.number("SliceThickness") <= THICKEST_SLICE_MM
    named = _is_named_as_scout(series) and not (thin and series.echo_ms >= SHORTEST_T2_ECHO_MS)
    return named or "LOCALIZER" in series.first.words("ImageType")


def _other_axial_kind(series: Series) -> str:
    """What else a study holds in that plane with an echo as long as a T2's or a T2*'s."""
    first = series.first
    if "EP" in first.words("ScanningSequence") or "YES" in first.words("EchoPlanarPulseSequence"):
        return "an echo-planar scan"
    if any(
        re.search("DIFFUSION|ADC|MIP|MNIP|M.._IP|PROJECTION", word) for word in first.words("FrameType", "ImageType")
    ):
        return "a computed map or projection"
    timed = len({frame.number("TriggerTime", "NominalCardiacTriggerDelayTime") for frame in series.frames}) > 1
    return "a scan of flow" if timed and not np.ptp(series.centres, axis=0).any() else ""


def other_than_t2(series: Series) -> str:
    """What the header says a series is, if not a T2-weighted image. In the axial plane, T2* serves as well."""
    first = series.first
    if series.is_diffusion:
        return "a diffusion scan"
    if series.component in ("not magnitude", "fat"):
        return "a phase or fat image"
    if is_scout(series):
        return "a scout"
    terms = (*first.words("AcquisitionContrast"), *first.words("FrameType", "ImageType")[2:3])
    stated = next(filter(None, map(_OTHER_CONTRASTS.get, terms)), "")
    if stated and not (stated == _SHORT and series.plane == "axial" and is_t2_star(series)):
        return stated
    inverted = first.number("InversionTime", "InversionTimes") > 0 and (
        "IR" in first.words("ScanningSequence") or "YES" in first.words("InversionRecovery")
    )
    if inverted or _mentions(series, "stir|tirm|flair"):
        return _INVERTED
    if series.plane == "axial" and ((other := _other_axial_kind(series)) or is_t2_star(series)):
        return other
    if 0 < series.echo_ms < SHORTEST_T2_ECHO_MS:
        return f"a scan with an echo time of {series.echo_ms:g} ms"
    if not series.echo_ms and _mentions(series, "t1w?|pdw?"):
        return _SHORT
    return ""


def may_be_t2(series: Series, plane: str) -> bool:
    return series.plane == plane and modality(series) not in NOT_MR and not other_than_t2(series)
