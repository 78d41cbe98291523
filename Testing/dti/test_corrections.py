import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cordseg.agreement import jaccard
from cordseg.dti.corrections import Corrections
from cordseg.dti.parameters import SIDES, Parameters
from cordseg.dti.pipeline import Pipeline
from cordseg.dti.segments import CORD, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.results import corrections_json as stored
from Testing.dti.helpers import column, phantom, with_voxels

VERSION_1 = """{"version": 1, "workflow": "dti", "corrections": {
  "crop": [[-3.0, -3.0, -1.5], [3.0, 3.0, 1.5]], "dorsal": [0.0, 1.0, 0.0], "confirmed": true, "excluded": null,
  "masks": [{"name": "Hemorrhage", "origin": [0.1953125, -0.3515625, 0.0], "shape": [2, 2, 1], "runs": "0 3 1",
             "steps": [[0.078125, 0.0, 0.0], [0.0, 0.078125, 0.0], [0.0, 0.0, 1.0]]}]}}"""


@pytest.fixture(scope="module", params=["robust", "published"])
def pipeline(request):
    return Pipeline(phantom(csf_brightness=1.1).image, Parameters(method=request.param))


def edited(pipeline, **masks):
    to_ras = pipeline.image.to_ras
    return pipeline.run(Corrections(masks=tuple(EditedMask.from_array(n, m, to_ras) for n, m in masks.items())))


def test_the_automatic_crop_given_back_changes_almost_nothing(pipeline):
    first = pipeline.run()
    again = pipeline.run(Corrections(crop=first.crop))
    assert again.crop == first.crop
    assert jaccard(again.segmentation.mask(SPARED), first.segmentation.mask(SPARED)) > 0.97
    assert 0.15 < (first.upright(first.parts, 0) > 0).mean() < 0.25


def test_a_crop_chooses_between_two_cords_and_limits_the_slices():
    image = phantom().image
    pipeline = Pipeline(with_voxels(image, np.concatenate([image.voxels, image.voxels])))
    for left, half in ((-4.0, 0), (6.0, 1)):
        result = pipeline.run(Corrections(crop=((left + 8, 4.0, -1.5), (left, -4.0, 0.5))))
        assert set(np.nonzero(result.parts)[0] // 128) == {half}
        assert column(result, "cord_found") == ["yes", "yes", "no"]
        assert result.warnings == ()


def test_a_crop_through_the_cord_asks_for_review(pipeline):
    result = pipeline.run()
    edge = result.image.to_ras[0] @ [np.nonzero(result.parts)[0].max() - 3, 0, 0, 1]
    cut = pipeline.run(Corrections(crop=((-2.0, -2.0, -2.0), (edge, 2.0, 2.0))))
    assert "touches the edge of the crop" in " ".join(cut.warnings)
    assert replace(cut, corrections=replace(cut.corrections, confirmed=True)).status == "ok"


def test_the_dorsal_side_moves_the_dorsal_column_and_a_correction_beats_the_parameter():
    pipeline = Pipeline(phantom(injury=0).image, Parameters(dorsal_side="anterior"))
    results = pipeline.run(), pipeline.run(Corrections(dorsal=SIDES["posterior"]))
    assert [result.summary["dorsal_side"] for result in results] == ["anterior", "posterior"]
    front, back = (np.nonzero(result.segmentation.mask(DORSAL_COLUMN))[1].mean() for result in results)
    assert front > back + 6


@settings(max_examples=10)
@given(st.sampled_from(list(PARTS)), st.integers(0, 1000))
def test_an_edited_part_is_measured_as_it_is_and_the_parts_still_add_up(pipeline, name, seed):
    mask = pipeline.run().segmentation.mask(name)
    i, j = np.random.default_rng(seed).integers(50, 72, 2)
    mask[i : i + 8, j : j + 8, 1] = True
    if name != GRAY:  # What is erased from any other part becomes gray matter.
        mask[:, :, 0] = False
    result = edited(pipeline, **{name: mask})
    assert result.segmentation.mask(name)[mask].all()
    assert name == GRAY or (result.segmentation.mask(name) == mask).all()
    assert (sum(result.segmentation.mask(part) for part in PARTS) == result.segmentation.mask(CORD)).all()


def test_an_edited_cord_bounds_its_parts(pipeline):
    first = pipeline.run().segmentation
    cord = first.mask(CORD)
    cord[:64] = False
    found = edited(pipeline, **{CORD: cord, HEMORRHAGE: first.mask(HEMORRHAGE)}).segmentation
    assert (found.mask(CORD) == cord).all()
    assert (found.mask(HEMORRHAGE) == first.mask(HEMORRHAGE) & cord).all()
    assert found.mask(SPARED).any()


def test_a_drawn_cord_lifts_a_refusal():
    truth = phantom()
    voxels = np.where(truth.mask(CORD)[..., None], truth.image.voxels, np.array([600, *[550] * 6]))
    pipeline = Pipeline(with_voxels(truth.image, voxels))
    with pytest.raises(RefusedError):
        pipeline.run()
    assert jaccard(edited(pipeline, **{CORD: truth.mask(CORD)}).segmentation.mask(SPARED), truth.mask(SPARED)) > 0.85


def test_corrections_that_cannot_be_used_are_refused(pipeline):
    nothing = np.zeros(pipeline.image.shape, bool)
    for make, message in (
        (lambda: pipeline.run(Corrections(crop=((50.0, 50.0, 0.0), (60.0, 60.0, 1.0)))), "Move it over the cord"),
        (lambda: pipeline.run(Corrections(dorsal=SIDES["superior"])), "plane of the slices"),
        (lambda: pipeline.run(Corrections(dorsal=(0.0, 0.0, 0.0))), "plane of the slices"),
        (lambda: Corrections(dorsal=(np.nan, 0.0, 0.0)), "finite"),
        (lambda: edited(pipeline, **{CORD: nothing}), "is empty"),
        (lambda: edited(pipeline, Liver=nothing), "not 'Liver'"),
    ):
        with pytest.raises(RefusedError, match=message):
            make()


def test_stored_corrections_of_version_1_open_whole():
    corrections = stored.from_dict(Corrections, json.loads(VERSION_1))
    assert stored.from_dict(Corrections, json.loads(json.dumps(stored.to_dict(corrections)))) == corrections
    result = Pipeline(phantom().image).run(corrections)
    assert result.segmentation.mask(HEMORRHAGE).sum() == 3
    assert (result.summary["dorsal_side"], result.corrections.confirmed) == ("anterior", True)


def test_a_second_run_does_not_search_again(monkeypatch):
    pipeline = Pipeline(phantom().image)
    first = pipeline.run()
    monkeypatch.delattr("cordseg.dti.pipeline.find_cords")
    assert pipeline.run(Corrections(dorsal=SIDES["left"])).maps["fa"] is first.maps["fa"]
    assert (pipeline.run().parts == first.parts).all()


def test_progress_rises_to_one_and_can_cancel(pipeline):
    fresh, fractions = Pipeline(pipeline.image, pipeline.parameters), []

    def cancel(fraction, text):
        if fraction > 0.35:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fresh.run(progress=cancel)
    result = fresh.run(progress=lambda fraction, text: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert (result.parts == pipeline.run().parts).all()
