"""A click, a drag and the brush on the axial slices."""

import numpy as np
import pytest

from cordseg.cervical.axial import AxialPipeline
from cordseg.cervical.corrections import Corrections
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import as_point, grids
from cordseg.results.corrections_json import from_dict, to_dict
from Testing.sections.studies import alone, areas, changed, neck, series, stack, study

SLICE = 7
"""The middle one at C4-C5."""


def on_front_edge(sections, n, deeper_mm):
    return as_point(sections.rings(sections.cord)[n, 16] + deeper_mm * sections.axes[n, 1])


def with_slice(change):
    def edited(n, slab):
        voxels = slab.voxels.copy()
        voxels[..., 1] = change(voxels[..., 1])
        return {"voxels": voxels} if n == 2 else {}

    return AxialPipeline(changed(series(), edited))


def others(values):
    return np.delete(values, SLICE).astype(float)


def test_a_slice_with_no_cord_is_flagged_not_measured_and_not_drawn():
    pipeline = with_slice(lambda pixels: 0 * pixels)
    result = pipeline.run()
    row = result.tables["sections"][SLICE]
    assert (row["flag"], row["cord_area_mm2"], row["r_mm"], result.status) == ("no cord found", None, None, "review")
    assert not result.segmentations[result.grid_of(SLICE)].mask("Spinal cord")[..., 1].any()

    truth = alone().run().sections.sections
    clicked = Corrections(section_centres=(as_point(truth.centres[SLICE]),))
    assert pipeline.run(clicked).tables["sections"][SLICE]["flag"] == "faint edge"
    ring = truth.rings(truth.cord)[SLICE]
    points = tuple(as_point(ring[n]) for n in (0, 32, 8, 24, 41, 57, 16, 49))
    drawn = pipeline.run(Corrections(section_centres=clicked.section_centres, section_cord_points=points))
    assert areas(drawn)[SLICE] == pytest.approx(areas(alone().run())[SLICE], rel=0.04)
    assert drawn.status == "ok"


def test_one_click_moves_a_section_to_another_cord():
    pipeline = with_slice(lambda pixels: np.maximum(pixels, np.roll(pixels, 60, 0) * (np.roll(pixels, 60, 0) > 0)))
    first = pipeline.run().sections.sections
    twin = first.centres[SLICE] + [30, 0, 0]
    assert abs(first.centres[SLICE, 0]) < 1
    moved = pipeline.run(Corrections(section_centres=(as_point(twin + np.array([2, 0, 0])),))).sections.sections
    assert moved.centres[SLICE] == pytest.approx(twin, abs=0.5)
    assert others(moved.centres[:, 0]) == pytest.approx(others(first.centres[:, 0]), abs=0.1)


@pytest.mark.parametrize("pipeline", [alone, study])
def test_a_drag_changes_its_own_slice_and_is_stored(pipeline):
    first = pipeline().run()
    corrections = Corrections(section_cord_points=(on_front_edge(first.sections.sections, SLICE, 1.0),))
    result = pipeline().run(from_dict(Corrections, to_dict(corrections)))
    before, after = (each.tables["sections"][SLICE] for each in (first, result))
    assert after["cord_ap_mm"] == pytest.approx(before["cord_ap_mm"] - 1, abs=0.1)
    assert after["cord_area_mm2"] < before["cord_area_mm2"] - 3
    assert others(areas(result)) == pytest.approx(others(areas(first)), abs=0.1)


def test_without_an_axial_series_a_drag_acts_on_the_grown_sections():
    first = stack().run()
    sections, n = first.sections.sections, first.sections.shown("C4-C5")
    point = as_point(sections.rings(sections.cord)[n, 32] - 2 * sections.axes[n, 0])
    rows = stack().run(Corrections(section_cord_points=(point,))).tables["sections"]
    narrower = [
        old["cord_width_mm"] - new["cord_width_mm"] for old, new in zip(first.tables["sections"], rows, strict=True)
    ]
    assert narrower[n] > narrower[n + 1] > 0.5
    assert narrower[n + 10] == 0


@pytest.mark.parametrize("name", ["Spinal cord", "Spinal canal"])
def test_a_painted_slice_is_measured_as_painted_and_handed_back(name):
    first = study().run()
    grid, column = first.grid_of(SLICE), f"{name.split()[1]}_area_mm2"
    mask = first.segmentations[grid].mask(name).copy()
    mask[: np.nonzero(mask[..., 1])[0].min() + 6, :, 1] = False
    edited = EditedMask.from_array(name, mask, grids(first.images)[grid].to_ras)
    result = study().run(from_dict(Corrections, to_dict(Corrections(axial_masks=(edited,)))))
    before, after = ([row[column] for row in each.tables["sections"]] for each in (first, result))
    assert after[SLICE] == pytest.approx(mask[..., 1].sum() / 4, rel=0.02)
    assert others(after) == pytest.approx(others(before), abs=0.2)
    assert (result.segmentations[grid].mask(name) == mask).all()


def test_corrections_that_cannot_be_meant_are_refused():
    with pytest.raises(RefusedError, match="outside the axial series"):
        alone().run(Corrections(section_centres=((400.0, 0, 0),)))
    with pytest.raises(RefusedError, match="three finite numbers"):
        Corrections(section_canal_points=((np.nan, 0, 0),))
    with pytest.raises(RefusedError, match="A mask on the axial series"):
        Corrections(axial_masks=(EditedMask.from_array("C3", np.ones((2, 2, 2)), neck().image.to_ras),))
