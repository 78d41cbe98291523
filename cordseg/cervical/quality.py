"""Checks that hold for either method: can the scan be used, and is what was found a plausible neck?"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy, Body, Disc
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.levels import C2, C7, NAMES
from cordseg.cervical.measures import Measures
from cordseg.cervical.plane import SagittalStack
from cordseg.cervical.stages import Places
from cordseg.errors import RefusedError
from cordseg.image import Point

COARSEST_PIXEL_MM = 2.5
SMALLEST_FIELD_MM, LARGEST_FIELD_MM = (50, 30), 1500
"""Down and back. The largest is over twice any stitched whole spine."""
OUTSIDE_MM = 20
"""A corrected point may lie this far outside the scan: a slice has a thickness, and a marker can slip."""

DEEPEST_CORD_MM, DEEPEST_CANAL_MM = 11.0, 19.5
"""Over five deviations above the healthy means from C3 down."""
THIN_SHARE, FREE_SPACE_MM = 0.6, 3.0
"""With this much CSF left nothing presses the cord, so it should keep this share of its usual depth."""
TOUCHING_MM, DEEP_FLUID_MM, PUSHED_ROWS = 0.3, 4.0, 4
"""Blood or pus behind the sac is as bright as CSF, but presses the cord forward over two levels or more."""
FAINT_STEP, FAINT_LENGTH_MM = 0.1, 12
"""An edge is faint where the signal falls by less than this share of the cord's, on average over this length."""
CORRECTED_REACH_MM = 12
APART_MM, DISC_APART_MM = 2.0, 5.0


def check_grid(stack: SagittalStack) -> None:
    counts, pixel_mm = np.array(stack.voxels.shape[1:]), stack.spacing_mm[1:]
    field_mm = counts * pixel_mm
    if counts.min() == 1 or pixel_mm.max() > COARSEST_PIXEL_MM:
        raise RefusedError(
            f"This is not a sagittal scan: its sagittal plane has {counts[0]} x {counts[1]} pixels of "
            f"{pixel_mm[0]:.2g} x {pixel_mm[1]:.2g} mm. Use a sagittal or a 3D T2 scan with pixels of at most "
            f"{COARSEST_PIXEL_MM} mm."
        )
    if (field_mm < SMALLEST_FIELD_MM).any() or field_mm.max() > LARGEST_FIELD_MM:
        raise RefusedError(
            f"The field of view is {field_mm[0]:.4g} x {field_mm[1]:.4g} mm, but a neck needs between "
            f"{SMALLEST_FIELD_MM[0]} x {SMALLEST_FIELD_MM[1]} and {LARGEST_FIELD_MM} mm. Check the pixel size."
        )


def check_points(stack: SagittalStack, points: Sequence[Point]) -> None:
    index = stack.index_of(np.reshape(points, (-1, 3)))
    outside_mm = np.abs(index - index.clip(0, np.array(stack.voxels.shape) - 1)) * stack.spacing_mm
    for point, distance_mm in zip(points, outside_mm.max(1), strict=True):
        if distance_mm > OUTSIDE_MM:
            raise RefusedError(
                f"The corrected point at ({point[0]:.1f}, {point[1]:.1f}, {point[2]:.1f}) lies outside the scan. "
                "Points are in RAS millimetres."
            )


def at_levels(anatomy: Anatomy, places: Places) -> Iterator[str]:
    """Each sentence once, with the names of the bodies or discs level with its points."""
    levels: list[Body | Disc] = [*anatomy.bodies, *anatomy.discs]
    if not levels:
        return
    levels_mm = curves.locate(anatomy.path, np.array([level.centre for level in levels]))[0]
    names: dict[str, list[str]] = {}
    for point, sentence in places:
        away_mm = np.abs(levels_mm - curves.locate(anatomy.path, point)[0])
        names.setdefault(sentence, []).append(levels[away_mm.argmin()].name)
    yield from (sentence.format(_listed(where)) for sentence, where in names.items())


def doubts(anatomy: Anatomy, measures: Measures, corrections: Corrections) -> Iterator[str]:
    """Each says where to look."""
    if not anatomy.bodies:
        if corrections.upper_limit is None or corrections.lower_limit is None:
            yield "No vertebra could be named. Name one body, or set the canal's upper and lower limits."
        return
    top, bottom = anatomy.bodies[0].levels, anatomy.bodies[-1].levels
    if top and bottom and (top[0] > C2 or bottom[-1] < C7):
        yield f"Only {NAMES[top[0] - 1]} to {NAMES[bottom[-1] - 1]} were found. Check the names and the limits."
    rows = measures.tables["measurements"][1:-1]
    names = np.array([row["level"] for row in rows])
    keys = ("cord_ap_mm", "canal_ap_mm", "csf_anterior_mm", "csf_posterior_mm")
    cord_mm, canal_mm, front_mm, behind_mm = (np.array([row[key] for row in rows], float) for key in keys)
    measured = ~np.isnan(cord_mm)
    if not measured.all() and corrections.upper_limit is None and corrections.lower_limit is None:
        yield f"The cord could not be followed at {_listed(names[~measured])}. Mark a point on it there."
    if not measured.any() or corrections.masks:
        return
    thin = (cord_mm < THIN_SHARE * np.nanpercentile(cord_mm, 80)) & (canal_mm - cord_mm > FREE_SPACE_MM)
    pushed = (front_mm < TOUCHING_MM) & (behind_mm > DEEP_FLUID_MM)
    pushed &= pushed.sum() >= PUSHED_ROWS
    for where, sentence in (
        (pushed, "The cord lies against the front of the canal at {}. The fluid behind it may be outside the sac."),
        (thin, "The cord is thin at {} although CSF surrounds it. It may leave the slice, or hold a bright lesion."),
        (cord_mm > DEEPEST_CORD_MM, "The cord is unusually deep at {}. It may be swollen, or its edges may hold CSF."),
        (canal_mm > DEEPEST_CANAL_MM, "The canal is unusually deep at {}. Its edges may hold fat, blood or bone."),
    ):
        if where.any():
            yield sentence.format(_listed(names[where]))
    yield from _faint_edges(anatomy, corrections)


def _faint_edges(anatomy: Anatomy, corrections: Corrections) -> Iterator[str]:
    plane, path = anatomy.plane, anatomy.path
    centres_mm = curves.locate(path, np.array([body.centre for body in anatomy.bodies]))[0]
    along_mm = np.arange(*np.clip(centres_mm[[0, -1]], *curves.locate(path, anatomy.limits)[0]))
    if not len(along_mm):
        return
    spine = plane.sample(curves.place(path, along_mm[:, None], np.arange(-25.0, 15)))
    cord = np.median(plane.sample(curves.place(path, along_mm))) - np.percentile(spine, 2)
    for side, edge, points, outward in (
        ("front", anatomy.canal.anterior, corrections.anterior_points, -1),
        ("back", anatomy.canal.posterior, corrections.posterior_points, 1),
    ):
        across_mm = curves.offsets(path, edge, along_mm) + outward * np.array([[-0.75], [0.75]])
        inside, outside = plane.sample(curves.place(path, along_mm, across_mm))
        faint = ndimage.uniform_filter1d(inside - outside, FAINT_LENGTH_MM) < FAINT_STEP * cord
        corrected_mm = curves.locate(path, plane.stack.from_ras(np.reshape(points, (-1, 3))))[0]
        faint &= (np.abs(along_mm[:, None] - corrected_mm) > CORRECTED_REACH_MM).all(1)
        if faint.any():
            nearest = np.unique(np.abs(along_mm[faint, None] - centres_mm).argmin(1))
            where = _listed([anatomy.bodies[index].name for index in nearest])
            yield f"The canal's {side} edge is faint at {where}. Check it there."


def disagreement(anatomy: Anatomy, measures: Measures, other: Anatomy, other_measures: Measures) -> Iterator[str]:
    """Where the published method, which has no measure of its own confidence, differs from the default."""
    path = other.path
    along_mm = np.arange(*curves.locate(path, other.limits)[0])
    middle_mm = np.mean([curves.offsets(path, e, along_mm) for e in (anatomy.cord.anterior, anatomy.cord.posterior)], 0)
    discs = {disc.name: disc.centre for disc in anatomy.discs}
    renamed = [d.name for d in other.discs if not np.hypot(*discs.get(d.name, np.inf) - d.centre) <= DISC_APART_MM]
    if np.percentile(np.abs(middle_mm), 90) > APART_MM:
        yield "The published and the robust method place the cord differently. Check its whole course."
    if renamed:
        yield f"The published and the robust method disagree about {_listed(renamed)}. Check the names."
    elif measures.summary["compressed_levels"] != other_measures.summary["compressed_levels"]:
        levels = {n for m in (measures, other_measures) for n in str(m.summary["compressed_levels"] or "").split()}
        yield f"The published and the robust method grade {_listed(sorted(levels))} differently. Check the edges there."


def _listed(names: Sequence[str] | np.ndarray) -> str:
    return ", ".join(names)
