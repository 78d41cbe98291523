"""Where a person must look at the sections."""

from collections.abc import Iterator

import numpy as np

from cordseg.cervical.sections import outlines
from cordseg.cervical.sections.figures import MeasuredSections, Midline
from cordseg.cervical.sections.stack import Sections
from cordseg.cervical.stages import Doubt

LEAST_FOUND_SHARE = 0.3
DARKEST_CSF = 0.9
"""As a share of the cord's signal. On some T2* scans the two are alike, but on T1 CSF is far darker."""
LARGEST_CORD_MM2 = 120.0
"""An evenly bright canal that is no larger than this in most slices is the cord itself, in dark CSF."""
MOVED_MM = 10.0
"""A patient moves a few millimetres between series. Further than this, the headers no longer give the level."""
DEPTH_APART_MM, DEPTH_REACH_MM = 1.2, 3.0
"""An axial depth may lie this far outside the midsagittal ones within a slice's thickness and a movement of it."""
LONGEST_GAP_MM = 4.0
"""No herniation hides in a shorter stretch."""


def unsuitable(sections: Sections) -> str:
    """Why an axial series is not one of a cord in T2 or T2*; empty if it is."""
    if sections.trusted.mean() < LEAST_FOUND_SHARE:
        return "No spinal cord was found in most slices of the axial series."
    right_mm = np.broadcast_to(outlines.RIGHT_MM, (len(sections), len(outlines.RIGHT_MM)))
    edges = [outlines.edges_at(shapes, right_mm)[..., None] for shapes in (sections.cord, sections.canal)]
    cord, canal = ((front <= outlines.BACK_MM) & (back > outlines.BACK_MM) for front, back in edges)
    ratios = [
        np.percentile(picture[fluid], 75) / max(np.median(picture[inside]), 1e-20)
        for picture, inside, fluid in zip(sections.pictures, cord, canal & ~cord, strict=True)
        if inside.any() and fluid.any()
    ]
    ratio, canal_mm2 = np.median(ratios or 1), np.median(outlines.areas(sections.canal[sections.trusted]))
    dark = ratio < DARKEST_CSF or (ratio < 1 / DARKEST_CSF and canal_mm2 < LARGEST_CORD_MM2)
    return "CSF is darker than the cord in the axial series, as on T1." if dark else ""


def moved_mm(sections: Sections, midline: Midline) -> float:
    """How far the axial cord usually lies from the sagittal one, within its slices; zero if none crosses that."""
    rows, below_mm = midline.crossings(sections)
    apart_mm = np.linalg.norm(sections.centres - midline.course[rows], axis=1)
    crossing = sections.trusted & (np.abs(below_mm) <= 1)
    return float(np.median(apart_mm[crossing])) if crossing.any() else 0.0


def _where(measured: MeasuredSections, chosen: np.ndarray, sentence: str) -> Iterator[Doubt]:
    if levels := tuple(dict.fromkeys(level for level in measured.levels[chosen] if level)):
        yield Doubt(sentence.format(f"at {', '.join(levels)}"), levels)
    elif chosen.any():
        yield Doubt(sentence.format(f"in section {', '.join(map(str, np.flatnonzero(chosen) + 1))} from the top"))


def about_axial(measured: MeasuredSections) -> Iterator[Doubt]:
    """A flagged slice could be the compressed one, unless it lies beyond the named levels or is the series' end."""
    flagged = ~measured.sections.trusted
    if any(measured.levels):
        flagged &= measured.levels != ""
    elif len(flagged) > 2:
        flagged[[0, -1]] = False
    sentence = "The axial cord is not measured {}, where its outline is in doubt. Click on the cord, or correct it."
    yield from _where(measured, flagged, sentence)


def about_grown(measured: MeasuredSections, axial: MeasuredSections | None, midline: Midline) -> Iterator[Doubt]:
    """Between C2 and T1, where no axial slice stands in. At a compressed level, one section may be the worst."""
    along_mm, trusted = measured.sections.along_mm, measured.sections.trusted
    far = np.where(trusted, np.abs(along_mm - along_mm[:, None]), np.inf).min(1) > LONGEST_GAP_MM / 2
    far |= ~trusted & np.isin(measured.levels, [row["level"] for row in midline.rows if row["kang_grade"] in (2, 3)])
    covered = ["C2", "T1", *(axial.levels[axial.sections.trusted] if axial else ())]
    sentence = (
        "The cord's sides could not be outlined {}, so its least area or a herniation off the midline could be "
        "missed. Look at the slices beside the midline."
    )
    yield from _where(measured, far & ~np.isin(measured.levels, covered) & (measured.levels != ""), sentence)


def about_depths(axial: MeasuredSections, midline: Midline) -> Iterator[Doubt]:
    near = np.abs(axial.distance_mm[:, None] - midline.column("distance_mm")) <= DEPTH_REACH_MM
    over_mm = axial.figures["cord_ap_mm"][:, None] - midline.column("cord_ap_mm")
    apart = near.any(1) & (((over_mm > DEPTH_APART_MM) | ~near).all(1) | ((over_mm < -DEPTH_APART_MM) | ~near).all(1))
    sentence = "The axial and the sagittal scan disagree about the cord's depth {}. Check both outlines there."
    yield from _where(axial, apart, sentence)
