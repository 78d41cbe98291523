"""A user's correction changes what is measured."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cordseg.cervical.corrections import CornerMark, Corrections, GradeMark
from cordseg.cervical.pipeline import Pipeline
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import Image
from cordseg.report.cervical_words import finding
from Testing.cervical.necks import at, beside_cord, neck, row


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(neck().image)


@given(st.sampled_from(["C3", "C4-C5", "C6"]), st.floats(1, 7), st.floats(1, 7))
def test_the_cord_is_measured_between_its_points_and_stays_in_the_canal(pipeline, level, front_mm, back_mm):
    front, back = ((beside_cord(neck(), level, across_mm),) for across_mm in (-front_mm, back_mm))
    result = pipeline.run(Corrections(cord_anterior_points=front, cord_posterior_points=back))
    assert row(result, level)["cord_ap_mm"] == pytest.approx(front_mm + back_mm, abs=0.25)
    assert row(result, level)["canal_ap_mm"] >= row(result, level)["cord_ap_mm"] - 0.05
    assert row(result, "T1")["cord_ap_mm"] == pytest.approx(row(pipeline.run(), "T1")["cord_ap_mm"], abs=0.05)


def test_a_corner_changes_the_listhesis(pipeline):
    before = pipeline.run()
    corner = before.anatomy.bodies[2].lower_plate[-1]
    after = pipeline.run(Corrections(corners=(CornerMark(at(neck(), corner - [0, 2]), "lower back"),)))
    assert row(after, "C4-C5")["listhesis_mm"] - row(before, "C4-C5")["listhesis_mm"] == pytest.approx(2, abs=0.4)


def test_a_painted_body_is_measured(pipeline):
    before = pipeline.run()
    body = before.segmentation.mask("C5")
    shallower = body & np.roll(body, -4, axis=0)
    after = pipeline.run(Corrections(column_masks=(EditedMask.from_array("C5", shallower, neck().image.to_ras),)))
    assert row(before, "C5")["body_ap_mm"] - row(after, "C5")["body_ap_mm"] == pytest.approx(4 * 0.6875, abs=0.7)


def test_a_clinicians_grade_stands_beside_ours(pipeline):
    result = pipeline.run(Corrections(grades=(GradeMark("c5-c6", 2),)))
    assert (row(result, "C5-C6")["clinician_grade"], row(result, "C5-C6")["kang_grade"], result.status) == (2, 0, "ok")
    assert "Clinician's grade: 2 at C5-C6." in finding(result.summary)
    assert "L4-L5 is not shown" in pipeline.run(Corrections(grades=(GradeMark("L4-L5", 1),))).warnings[0]


@pytest.mark.parametrize("make", [lambda: GradeMark("C5", 4), lambda: CornerMark((0, 0, 0), "top")])
def test_an_impossible_mark_is_refused(make):
    with pytest.raises(RefusedError, match="must be"):
        make()


def test_another_tools_mask_is_measured_on_any_grid(pipeline):
    canal, image = pipeline.run().segmentation.mask("Spinal canal"), neck().image
    turned = Image(voxels=0.9 * canal.swapaxes(0, 1), to_ras=image.to_ras[:, [1, 0, 2, 3]])
    result = Pipeline({"scan": image, "cord_mask": turned}).run()
    assert (result.segmentation.mask("Spinal cord") == canal).all()
    assert row(result, "C5")["cord_ap_mm"] == pytest.approx(neck().true_depths_mm("C5")[1], abs=0.5)
    assert not result.corrections.has_edits


@pytest.mark.parametrize(("value", "away_mm"), [(0, 0), (1, 500)])
def test_an_empty_or_distant_mask_is_refused(value, away_mm):
    to_ras = neck().image.to_ras + np.outer([0, 0, away_mm, 0], [0, 0, 0, 1])
    with pytest.raises(RefusedError, match="empty, or lies outside the scan"):
        Pipeline({"scan": neck().image, "canal_mask": Image(voxels=np.full((9, 9, 1), value), to_ras=to_ras)})
