"""The sections of one scan or study, in each plane that gives any, with a user's corrections."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace

import numpy as np

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.sections import doubts, edits
from cordseg.cervical.sections.grown import Tube
from cordseg.cervical.sections.series import AxialSeries
from cordseg.cervical.sections.stack import LOST, Outlined, Sections
from cordseg.cervical.segments import CANAL, CORD
from cordseg.edited_mask import EditedMask
from cordseg.stage_cache import StageCache


def _shapes(sections: Sections, segment: str) -> np.ndarray:
    return sections.cord if segment == CORD else sections.canal


def in_axial(series: AxialSeries, corrections: Corrections, masks: Sequence[EditedMask]) -> Outlined:
    """A mask is measured as it is, and handed back as it was given."""
    series.check_points(corrections.section_points)
    sections = edits.dragged(
        series.sections(corrections.section_centres), corrections.section_cord_points, corrections.section_canal_points
    )
    given = {(mask.name, series.slab_of(mask)): mask for mask in masks if mask.name in (CORD, CANAL)}
    drawn = sections
    for (segment, _), mask in given.items():
        sections = series.painted(sections, drawn, segment == CORD, mask)

    def draw(segment: str) -> list[np.ndarray]:
        return [
            given[segment, slab].on_grid(slab.image.shape, slab.image.to_ras) if (segment, slab) in given else own
            for slab, own in zip(series.slabs, series.masks(sections, _shapes(sections, segment)), strict=True)
        ]

    # Slabs at different angles may overlap, and a lost slice says nothing of where the cord crosses it.
    middle = np.median(sections.origins, 0)
    places = np.where((sections.flags == LOST)[:, None], middle, sections.origins)
    heights = places[:, 2] + ((sections.origins - places) * sections.normals).sum(1) / sections.normals[:, 2]
    order = np.argsort(-heights, kind="stable")
    arrays = {field.name: getattr(sections, field.name)[order] for field in fields(sections) if field.name != "plane"}
    slabs = [series.slabs.index(series.slices[n][0]) for n in order]
    return Outlined(replace(sections, **arrays), draw, slabs, doubts.unsuitable(sections))


def in_sagittal(
    tube: Tube,
    anatomy: Anatomy,
    unpainted: Callable[[], Anatomy],
    corrections: Corrections,
    masks: Sequence[EditedMask],
    keep: StageCache,
) -> Outlined:
    """`unpainted` gives the anatomy without the masks, which is what the user saw before painting.

    A mask that lies on the midsagittal surface alone says nothing of the width: the 3D segment grows from it.
    """
    image = tube.stack.image
    given = {mask.name: mask.on_grid(image.shape, image.to_ras) for mask in masks if mask.name in (CORD, CANAL)}
    whole = {name: mask for name, mask in given.items() if not tube.is_midsagittal(mask)}
    base = unpainted() if whole and len(whole) == len(given) else anatomy
    points = corrections.section_cord_points, corrections.section_canal_points
    sections = drawn = keep(
        "grown",
        (tube, base, corrections.section_centres, points),
        lambda: edits.dragged(tube.sections(base, corrections.section_centres), *points),
    )
    for segment, mask in whole.items():
        before = keep(segment, drawn, lambda: tube.mask(base, drawn, _shapes(drawn, segment)))  # noqa: B023
        sections = tube.painted(sections, segment == CORD, mask, before)

    def draw(segment: str) -> list[np.ndarray]:
        if segment in whole:
            return [whole[segment]]
        mask = tube.mask(anatomy, sections, _shapes(sections, segment))
        return [tube.with_midsagittal(mask, given[segment]) if segment in given else mask]

    return Outlined(sections, draw)
