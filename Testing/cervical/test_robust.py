import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cordseg.agreement import jaccard
from cordseg.cervical import curves
from cordseg.cervical.corrections import Corrections
from cordseg.cervical.masks import rasterise
from cordseg.cervical.parameters import Parameters
from cordseg.cervical.phantom import make_phantom
from cordseg.cervical.pipeline import Pipeline
from cordseg.errors import RefusedError
from cordseg.image import Image
from Testing.cervical.necks import NAMES, depth_errors_mm, disc_errors_mm, names, neck, row


def altered(phantom, change):
    """The phantom's image after a change to its stack of (slice, row, column)."""
    stack = phantom.anatomy.plane.stack
    return Image(voxels=change(stack.voxels), to_ras=stack.to_ras)


@pytest.mark.parametrize(
    "keywords",
    [
        {"slices": 1},
        {"slices": 13},
        {"slices": 12},
        {"slices": 31, "slice_mm": 1.0, "pixel_mm": 1.0},
        {"slices": 13, "scoliosis_mm": 6, "lordosis_deg": 45},
        {"slices": 1, "lordosis_deg": -20},
        {"slices": 1, "noise": 0.05, "shading": 0.8},
        {"slices": 1, "pixel_mm": 0.3},
    ],
    ids=str,
)
def test_a_healthy_neck_is_named_and_measured(keywords):
    phantom = make_phantom(**keywords)
    result = Pipeline(phantom.image).run()
    assert (result.status, names(result), result.summary["kang_grade"]) == ("ok", NAMES, 0)
    assert max(disc_errors_mm(phantom, result)) < 1.5
    assert depth_errors_mm(phantom, result).max() < 0.45
    assert result.summary["cobb_c2_c7_deg"] == pytest.approx(keywords.get("lordosis_deg", 20), abs=4)


@settings(max_examples=12)
@given(
    st.sampled_from(["C3-C4", "C4-C5", "C5-C6", "C6-C7"]), st.floats(0.58, 0.72), st.floats(-10, 40), st.integers(0, 99)
)
def test_a_canal_with_no_csf_left_is_measured_and_graded(level, lost, lordosis, seed):
    phantom = make_phantom(stenosis={level: lost}, lordosis_deg=lordosis, slices=1, seed=seed)
    result = Pipeline(phantom.image).run()
    assert result.summary["compressed_levels"] == result.summary["narrowest_level"] == level
    assert depth_errors_mm(phantom, result).max() < 0.5
    assert row(result, level)["space_available_mm"] < 0.3


def test_a_bright_compressed_cord_is_not_taken_for_csf():
    phantom = make_phantom(stenosis={"C5-C6": 0.6}, signal_change={"C5-C6": 0.7}, slices=1)
    result = Pipeline(phantom.image).run()
    assert row(result, "C5-C6")["kang_grade"] == 3
    assert depth_errors_mm(phantom, result).max() < 0.4


def test_a_scoliotic_cord_is_followed_from_slice_to_slice():
    phantom = neck(slices=13, scoliosis_mm=6)
    anatomy = Pipeline(phantom.image).anatomy()
    rows = [round(disc.centre[0] / anatomy.plane.pixel_mm[0]) for disc in phantom.anatomy.discs]
    assert np.ptp(anatomy.plane.slices[rows]) > 2
    assert anatomy.plane.slices[rows] == pytest.approx(phantom.anatomy.plane.slices[rows], abs=0.5)


def test_a_stack_that_is_not_centred_on_the_spine_gives_the_same_slice():
    phantom = neck(slices=13)
    result = Pipeline(altered(phantom, lambda voxels: voxels[:9])).run()
    assert set(result.anatomy.plane.slices) == {6}
    assert result.status == "ok"


def test_a_cord_at_the_side_of_the_stack_is_flagged():
    result = Pipeline(altered(neck(slices=13), lambda voxels: voxels[:7])).run()
    assert any("side of the stack" in warning for warning in result.warnings)


def test_outlines_follow_the_bodies_and_discs():
    phantom = neck()
    truth, found = rasterise(phantom.anatomy), Pipeline(phantom.image).run().segmentation
    overlap = {s.name: jaccard(truth.mask(s.name), found.mask(s.name)) for s in truth.segments}
    assert min(overlap["Spinal cord"], overlap["Spinal canal"]) > 0.93
    assert min(overlap[name] for name in NAMES) > 0.75
    assert min(overlap[disc.name] for disc in phantom.anatomy.discs) > 0.6


@pytest.mark.parametrize("slip_mm", [-3, 0, 3])
def test_a_slipped_body_shows_as_listhesis_though_less_than_in_full(slip_mm):
    phantom = neck(lordosis_deg=0)
    disc = next(disc for disc in phantom.anatomy.discs if disc.name == "C4-C5")
    pixel_mm = phantom.anatomy.plane.pixel_mm
    index = np.indices(phantom.anatomy.plane.pixels.shape, float)
    along_mm, across_mm = curves.locate(phantom.anatomy.path, np.moveaxis(index, 0, -1) * pixel_mm)
    above_mm = curves.locate(phantom.anatomy.path, disc.centre)[0] - along_mm
    reach_mm = np.interp(across_mm, [-8, -4], [1.5, 10])  # The bodies step across the disc; the cord bends gently.
    index[1] += slip_mm / pixel_mm[1] * (0.5 + 0.5 * (above_mm / reach_mm).clip(-1, 1))
    result = Pipeline(altered(phantom, lambda voxels: ndimage.map_coordinates(voxels[0], index, order=1)[None])).run()
    assert row(result, "C4-C5")["listhesis_mm"] == pytest.approx(0.75 * slip_mm, abs=0.3 + 0.2 * abs(slip_mm))


@settings(max_examples=6)
@given(st.floats(-3, 4), st.floats(-1, 1))
def test_the_scanners_units_do_not_matter(log_gain, offset):
    phantom, gain = neck(), 10**log_gain
    first, second = (
        Pipeline(image).run() for image in (phantom.image, altered(phantom, lambda v: gain * (v + 500 * offset)))
    )
    for key in ("cord_ap_mm", "canal_ap_mm"):
        assert [row(second, n)[key] for n in NAMES] == pytest.approx([row(first, n)[key] for n in NAMES], abs=0.05)


def test_the_same_scan_gives_the_same_numbers():
    image = neck(slices=13).image
    assert Pipeline(image).run().tables == Pipeline(image).run().tables


def test_a_stricter_naming_margin_asks_for_review():
    assert Pipeline(neck().image, Parameters(naming_margin=10)).run().status == "review"


def test_a_fused_level_is_flagged_where_it_is():
    warnings = Pipeline(neck(fused="C5-C6").image).run().warnings
    assert [warning.split(".")[0] for warning in warnings] == ["No clear disc was seen at C5-C6"]


@pytest.mark.parametrize("first_body", ["C3", "C4", "C5"])
def test_a_scan_that_starts_below_c2_is_never_ok(first_body):
    phantom = neck()
    top_mm = next(body.upper_plate[:, 0].min() for body in phantom.anatomy.bodies if body.name == first_body)
    image = altered(phantom, lambda voxels: voxels[:, round(top_mm / 0.6875) :])
    assert any("unsure" in warning for warning in Pipeline(image).run().warnings)


def dark_csf(phantom):
    """As a T1 scan shows it."""
    anatomy = phantom.anatomy
    canal = Pipeline(phantom.image).canal().edges
    inside = curves.fill(
        curves.band(canal.anterior, canal.posterior), anatomy.plane.pixels.shape, anatomy.plane.pixel_mm
    )
    inside = ndimage.binary_dilation(inside, iterations=2)
    return altered(phantom, lambda v: np.where(inside & (v > 400), np.interp(v, [400, 600], [330, 120]), v))


def test_a_scan_with_dark_csf_is_refused_with_the_cause():
    with pytest.raises(RefusedError, match="does not look like a T2 scan"):
        Pipeline(dark_csf(neck())).run()


@pytest.mark.parametrize(
    ("scale", "cause"),
    [((1, 7, 1), "not a sagittal scan"), ((1, 0.1, 0.1), "Check the pixel size")],
)
def test_a_grid_that_cannot_hold_a_neck_is_refused(scale, cause):
    stack = neck().anatomy.plane.stack
    with pytest.raises(RefusedError, match=cause):
        Pipeline(Image(voxels=stack.voxels, to_ras=stack.to_ras * [*scale, 1]))


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(50, 140), st.integers(30, 90), st.floats(0, 6))
def test_noise_is_refused_or_flagged(seed, slices, rows, columns, blur):
    voxels = ndimage.gaussian_filter(np.random.default_rng(seed).random((slices, rows, columns)), (0, 2 * blur, blur))
    image = Image(voxels=voxels, to_ras=np.array([[3.0, 0, 0, 0], [0, 0, -1, 0], [0, -1, 0, 0], [0, 0, 0, 1]]))
    try:
        status = Pipeline(image).run().status
    except RefusedError:
        status = "refused"
    assert status in ("refused", "review")


def test_the_published_method_is_flagged_where_it_differs_from_the_default():
    pipeline = Pipeline(neck().image, Parameters(method="published"))
    assert pipeline.run().warnings == ()
    assert any("robust method disagree about C2-C3" in text for text in pipeline.run(Corrections(shift=1)).warnings)
