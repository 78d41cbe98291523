import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Picture

from cordseg.cervical import curves
from cordseg.cervical.corners import CORNERS
from cordseg.cervical.corrections import BodyMark, CornerMark, Corrections, GradeMark
from cordseg.cervical.pipeline import Pipeline
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import Image, as_point, transform
from Testing.cervical.necks import NAMES, at, beside_cord, centre, disc_errors_mm, names, neck, row


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(neck().image)


@pytest.mark.parametrize(("shift", "was_c4"), [(1, "C5"), (-1, "C3")])
def test_a_shift_renames_every_body(pipeline, shift, was_c4):
    result = pipeline.run(Corrections(shift=shift))
    assert names(result) == NAMES
    c4 = pipeline.anatomy().bodies[2].centre
    assert min(result.anatomy.bodies, key=lambda body: np.hypot(*body.centre - c4)).name == was_c4


@given(st.sampled_from(NAMES[1:]), st.sampled_from(NAMES))
def test_one_named_body_names_the_rest(pipeline, body, name):
    mark = BodyMark(centre(neck(), body), name)
    anatomy = pipeline.anatomy(Corrections(bodies=(mark,)))
    found = [b.name for b in anatomy.bodies]
    assert found == NAMES[NAMES.index(found[0]) :][: len(found)]
    assert anatomy.plane.to_ras(anatomy.bodies[found.index(name)].centre) == pytest.approx(mark.position)


@pytest.mark.parametrize("disc", ["C2-C3", "C5-C6"])
def test_a_fused_block_counts_as_two_levels_and_settles_the_warning(disc):
    phantom, block = neck(fused=disc), disc.replace("-", "+")
    result = Pipeline(phantom.image).run(Corrections(bodies=(BodyMark(centre(phantom, block), block),)))
    assert names(result) == [body.name for body in phantom.anatomy.bodies]
    assert max(disc_errors_mm(phantom, result)) < 1.5
    assert result.warnings == ()


def test_a_missing_level_is_a_gap_in_the_names(pipeline):
    marks = (BodyMark(centre(neck(), "C4"), "C4"), BodyMark(centre(neck(), "C5"), "C6"))
    anatomy = pipeline.anatomy(Corrections(bodies=marks))
    assert [disc.name for disc in anatomy.discs] == ["C2-C3", "C3-C4", "C4-C6", "C6-C7", "C7-T1"]


def test_removing_a_body_merges_it_and_two_marks_split_it_again(pipeline):
    c5, c6 = centre(neck(), "C5"), centre(neck(), "C6")
    count = len(pipeline.column().bodies)
    assert len(pipeline.column(Corrections(removed_bodies=(c5,))).bodies) == count - 1
    marks = tuple(map(BodyMark, (centre(neck(), "C4"), c5, c6)))
    assert max(disc_errors_mm(neck(), pipeline.run(Corrections(removed_bodies=(c5,), bodies=marks)))) < 1.5


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ([("C3", "C5"), ("C6", "C4")], "C4 is marked below C5"),
        ([("C3", "C3"), ("C6", "C4")], "too many bodies above C4"),
    ],
)
def test_names_that_contradict_each_other_are_refused(pipeline, marks, cause):
    with pytest.raises(RefusedError, match=cause):
        pipeline.run(Corrections(bodies=tuple(BodyMark(centre(neck(), body), name) for body, name in marks)))


@given(st.sampled_from(NAMES[1:-1]), st.sampled_from([-1, 1]), st.floats(2.5, 9))
def test_an_edge_passes_through_its_point_and_changes_only_near_it(pipeline, level, side, outward_mm):
    point = beside_cord(neck(), level, side * outward_mm)
    field = "anterior" if side < 0 else "posterior"
    anatomy = pipeline.anatomy(Corrections(**{f"{field}_points": (point,)}))
    along_mm, across_mm = curves.locate(anatomy.path, anatomy.plane.stack.from_ras(np.array(point)))
    probes_mm = along_mm + np.array([0, -22, 22])
    new, old = (curves.offsets(a.path, getattr(a.canal, field), probes_mm) for a in (anatomy, pipeline.anatomy()))
    assert new == pytest.approx([across_mm, *old[1:]], abs=0.2)
    cord_mm = curves.offsets(anatomy.path, getattr(anatomy.cord, field), probes_mm[:1])
    assert side * cord_mm[0] <= side * new[0] + 0.01


def test_deep_fluid_that_presses_the_cord_forward_is_flagged(pipeline):
    levels = ["C4", "C4-C5", "C5", "C5-C6", "C6"]
    front, back = (tuple(beside_cord(neck(), level, across_mm) for level in levels) for across_mm in (-3.5, 9))
    warnings = pipeline.run(Corrections(anterior_points=front, posterior_points=back)).warnings
    assert any(f"against the front of the canal at {', '.join(levels)}" in warning for warning in warnings)


def test_the_limits_cut_the_measured_stretch(pipeline):
    limits = {"upper_limit": beside_cord(neck(), "C3-C4"), "lower_limit": beside_cord(neck(), "C6-C7")}
    result = pipeline.run(Corrections(**limits))
    assert [name for name in NAMES if row(result, name)["cord_ap_mm"]] == ["C4", "C5", "C6"]
    assert result.status == "ok"
    with pytest.raises(RefusedError, match="upper limit must lie"):
        pipeline.run(Corrections(upper_limit=limits["lower_limit"], lower_limit=limits["upper_limit"]))


def test_a_chosen_slice_is_used():
    phantom = neck(slices=13)
    point = as_point(transform(phantom.anatomy.plane.stack.to_ras, np.array([7, 100, 100])))
    assert set(Pipeline(phantom.image).anatomy(Corrections(slice_point=point)).plane.slices) == {7}


def test_a_point_chooses_between_two_cords():
    phantom = neck()
    stack = phantom.anatomy.plane.stack
    pipeline = Pipeline(Image(voxels=np.concatenate([stack.voxels] * 2, 2), to_ras=stack.to_ras))
    assert any("The cord is unsure" in warning for warning in pipeline.run().warnings)
    for behind_mm in (0, 220):
        point = as_point(np.subtract(beside_cord(phantom, "C5"), [0, behind_mm, 0]))
        result = pipeline.run(Corrections(cord_points=(point,)))
        assert abs(curves.locate(result.anatomy.path, stack.from_ras(np.array(point)))[1]) < 1
        assert (result.status, names(result)) == ("ok", NAMES)


def test_an_edited_mask_is_measured_and_handed_back_as_it_is(pipeline):
    canal = pipeline.run().segmentation.mask("Spinal canal")
    result = pipeline.run(Corrections(masks=(EditedMask.from_array("Spinal cord", canal, neck().image.to_ras),)))
    assert (result.segmentation.mask("Spinal cord") == canal).all()
    assert row(result, "C5")["cord_ap_mm"] == pytest.approx(row(result, "C5")["canal_ap_mm"], abs=0.4)


def test_only_the_stages_after_a_correction_rerun(pipeline):
    located, canal, column = pipeline.locate(), pipeline.canal(), pipeline.column()
    edge = Corrections(anterior_points=(beside_cord(neck(), "C5", -5),))
    assert (pipeline.locate(edge), pipeline.column(edge)) == (located, column)
    moved = pipeline.canal(edge)
    assert moved is not canal
    assert pipeline.canal(replace(edge, shift=1)) is moved
    assert pipeline.column(replace(edge, shift=1)) is column
    assert pipeline.run(edge).tables == Pipeline(neck().image).run(edge).tables


def test_confirming_clears_the_status_and_keeps_the_warnings():
    pipeline = Pipeline(neck(fused="C5-C6").image)
    before, after = pipeline.run(), pipeline.run(Corrections(confirmed=True))
    assert (before.status, after.status, after.warnings) == ("review", "ok", before.warnings)


def test_a_point_outside_the_scan_is_refused(pipeline):
    with pytest.raises(RefusedError, match="outside the scan"):
        pipeline.run(Corrections(cord_points=((0.0, 900.0, 0.0),)))


anywhere = st.tuples(st.floats(-10, 230), st.floats(-10, 230)).map(lambda p: at(neck(), np.array(p)))
some = st.lists(anywhere, max_size=3).map(tuple)


@settings(max_examples=40)
@given(
    st.builds(
        Corrections,
        cord_points=st.just(()) | some,
        bodies=st.lists(st.builds(BodyMark, anywhere, st.sampled_from([None, *NAMES])), max_size=3).map(tuple),
        removed_bodies=some,
        shift=st.integers(-30, 30) | st.just(0),
        anterior_points=some,
        posterior_points=some,
        cord_anterior_points=some,
        cord_posterior_points=some,
        corners=st.lists(st.builds(CornerMark, anywhere, st.sampled_from(CORNERS)), max_size=1).map(tuple),
        grades=st.lists(st.builds(GradeMark, st.sampled_from(NAMES), st.integers(0, 3)), max_size=2).map(tuple),
        upper_limit=st.none() | anywhere,
        lower_limit=st.none() | anywhere,
    )
)
def test_any_corrections_give_a_result_or_a_sentence(pipeline, corrections):
    try:
        result = pipeline.run(corrections)
    except RefusedError as error:
        assert str(error).endswith(".")
    else:
        assert result.segmentation.mask("Spinal cord").any() or result.warnings
        assert np.isfinite([v for v in result.summary.values() if isinstance(v, float)]).all()


def test_one_point_and_one_name_give_the_right_answer_on_every_hard_scan(shared_data):
    references = [(p.parent, json.loads(p.read_text())) for p in shared_data.glob("cervical/*/reference.json")]
    hard = [(folder, reference) for folder, reference in references if reference["group"] == "hard"]
    assert hard
    for folder, reference in hard:
        mm, discs, cord = reference["pixel_mm"], reference["discs"], reference["cord"]
        to_ras = np.array([[3, 0, 0, 0], [0, 0, -mm, 0], [0, -mm, 0, 0], [0, 0, 0, 1]])
        voxels = np.asarray(Picture.open(folder / reference["image"]).convert("L"))[None]

        def in_patient(*pixels, to_ras=to_ras):
            return as_point(transform(to_ras, np.array([0, *np.mean(pixels, 0)[::-1]])))

        corrections = Corrections(
            cord_points=(in_patient(*list(cord.values())[len(cord) // 2]),),
            bodies=(BodyMark(in_patient(discs["C3-C4"], discs["C4-C5"]), "C4"),),
        )
        anatomy = Pipeline(Image(voxels=voxels, to_ras=to_ras)).anatomy(corrections)
        found = {disc.name: disc.centre for disc in anatomy.discs}
        assert all(np.hypot(*found[name] - np.flip(pixel) * mm) <= 4 for name, pixel in discs.items()), folder.name
        middles = np.array([np.mean(edges, 0)[::-1] * mm for edges in cord.values()])
        assert curves.contains(curves.band(anatomy.cord.anterior, anatomy.cord.posterior), middles).all(), folder.name
