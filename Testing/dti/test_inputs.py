"""The same animal, stored in other ways, gives the same result; what is no cord is refused."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.transform import Rotation

from cordseg.agreement import jaccard
from cordseg.dti.segments import CORD, SPARED
from cordseg.errors import RefusedError
from cordseg.io import read_diffusion
from Testing.dti.helpers import column, phantom, segment, with_voxels


@pytest.fixture(scope="module")
def clean():
    return segment(phantom().image)


def assert_same_areas(result, clean, rel=1e-6):
    for name in (key for key in clean.summary if key.endswith("_mm3") and not key.startswith(("left", "right"))):
        assert result.summary[name] == pytest.approx(clean.summary[name], rel=rel, abs=rel / 10), name


@settings(max_examples=12)
@given(st.permutations([0, 1, 2]), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_any_axis_order_and_direction(clean, order, steps):
    image, flips = clean.image, tuple(slice(None, None, step) for step in steps)
    to_old = np.eye(4)[:, [*order, 3]] * [*steps, 1]
    to_old[order, 3] = [(image.shape[axis] - 1) * (step < 0) for axis, step in zip(order, steps, strict=True)]
    voxels = image.voxels.transpose(*order, 3)[flips].copy()
    result = segment(replace(image, voxels=voxels, to_ras=image.to_ras @ to_old))
    assert (result.parts == clean.parts.transpose(order)[flips]).all()
    assert result.stack.orientation.axes[0] == order.index(2)
    step = steps[result.stack.orientation.axes[0]]
    assert column(result, "slice") == [0, 1, 2]
    assert column(result, "distance_mm")[::step] == column(clean, "distance_mm")
    assert column(result, "voxels", "animal_regions") == column(clean, "voxels", "animal_regions")
    assert (result.upright(result.b0, 1) == clean.upright(clean.b0, 1)).all()


@settings(max_examples=8)
@given(st.integers(0, 1000))
def test_an_oblique_or_mislabelled_header(clean, seed):
    turn = np.eye(4)
    turn[:3, :3] = rotation = Rotation.random(rng=seed).as_matrix()
    image = clean.image
    result = segment(replace(image, to_ras=turn @ image.to_ras, b_matrices=rotation @ image.b_matrices @ rotation.T))
    assert_same_areas(result, clean, 0.02)
    assert np.dot(result.dorsal, rotation @ clean.dorsal) > 0.99
    assert result.warnings == ()


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_prone_supine_or_turned_animal(clean, turns):
    image, rotation = clean.image, Rotation.from_euler("z", 90 * turns, degrees=True).as_matrix()
    voxels, b_matrices = np.rot90(image.voxels, turns), rotation @ image.b_matrices @ rotation.T
    result = segment(replace(image, voxels=voxels, b_matrices=b_matrices))
    assert_same_areas(result, clean, 0.01)
    assert column(result, "voxels", "animal_regions") == pytest.approx(column(clean, "voxels", "animal_regions"), abs=3)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 2, 1)])
def test_with_cubic_voxels_the_slices_are_taken_across_the_cord(order):
    truth = phantom(injury=0)
    voxels = truth.image.voxels[34:94, 34:94].repeat(8, axis=2).transpose(*order, 3)
    result = segment(replace(truth.image, voxels=voxels, to_ras=np.diag([0.078, 0.078, 0.078, 1])[:, [*order, 3]]))
    assert result.stack.orientation.axes[0] == order.index(2)
    assert result.summary["slices_with_cord"] == 24


def test_pixels_that_are_not_square():
    image = phantom(size=192).image
    coarse = replace(
        image, voxels=(image.voxels[::2] + image.voxels[1::2]) / 2, to_ras=image.to_ras @ np.diag([2, 1, 1, 1])
    )
    assert_same_areas(segment(coarse), segment(image), 0.12)


def test_voxels_enlarged_ten_times(clean):
    enlarged = replace(clean.image, to_ras=np.diag([10, 10, 10, 1]) @ clean.image.to_ras)
    result = segment(enlarged)
    assert (result.parts == clean.parts).all()
    assert result.status == "review"
    assert "--voxel-scale 10" in result.warnings[0]
    undone = segment(enlarged, voxel_scale=10)
    assert undone.status == "ok"
    assert undone.summary == pytest.approx(clean.summary)


@pytest.mark.parametrize(
    "b_values",
    [
        (*[1000] * 6, 0),
        (5, *[1000] * 6),
        (25, *[1025] * 6),
        (0, *[1000] * 3, 0, *[1000] * 3, 5),
        (0, *[500, 1000, 3000] * 8),
    ],
    ids=["b0 last", "b0 of 5", "b0 of 25", "several b0", "several shells"],
)
def test_other_schemes(clean, b_values):
    result = segment(phantom(b_values=b_values).image)
    assert result.warnings == ()
    for name in (CORD, SPARED):
        assert jaccard(result.segmentation.mask(name), phantom(b_values=b_values).mask(name)) > 0.9
    name = "spared_white_matter_ad_mean_um2_ms"
    assert result.summary[name] == pytest.approx(clean.summary[name], rel=0.04)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_any_intensity_scale(clean, factor):
    assert_same_areas(segment(with_voxels(clean.image, clean.image.voxels * factor)), clean, 0.002)


def test_integer_voxels(clean):
    assert_same_areas(segment(with_voxels(clean.image, clean.image.voxels.round().astype(np.uint16))), clean, 0.02)


@pytest.mark.parametrize("method", ["robust", "published"])
@pytest.mark.parametrize("bad", [np.nan, 0])
def test_a_few_lost_samples_do_not_poison_a_slice(method, bad):
    image = phantom(csf_brightness=1.1).image
    clean, voxels = segment(image, method=method), image.voxels.copy()
    voxels[np.random.default_rng(0).random(voxels.shape) < 0.002] = bad
    result = segment(with_voxels(image, voxels), method=method)
    assert jaccard(result.segmentation.mask(SPARED), clean.segmentation.mask(SPARED)) > 0.88
    name = "spared_white_matter_ad_mean_um2_ms"
    assert result.summary[name] == pytest.approx(clean.summary[name], rel=0.01)
    assert all(np.isfinite(volume).all() for volume in result.maps.values())


@pytest.mark.parametrize("margin", [2, 5, 10, 20])
def test_a_tight_field(clean, margin):
    box = ndimage.find_objects(ndimage.binary_dilation(clean.parts > 0, iterations=margin).astype(int))[0]
    assert_same_areas(segment(with_voxels(clean.image, clean.image.voxels[box])), clean, 0.05)


@pytest.mark.parametrize("method", ["robust", "published"])
@pytest.mark.parametrize("level", [0, 20])
def test_a_slice_with_no_cord_is_reported_as_such(method, level):
    image = phantom(csf_brightness=1.1).image
    voxels = image.voxels.copy()
    voxels[:, :, 2] = np.random.default_rng(0).rayleigh(level, voxels[:, :, 2].shape)
    result = segment(with_voxels(image, voxels), method=method)
    assert column(result, "cord_found") == ["yes", "yes", "no"]
    assert column(result, "spared_white_matter_area_mm2")[2] is None
    assert result.warnings[0].startswith("No cord was found in slice 2.")


def test_a_gradient_table_with_swapped_axes_keeps_the_masks_and_asks_for_review(clean):
    result = segment(replace(clean.image, b_matrices=clean.image.b_matrices[:, ::-1, ::-1]))
    assert_same_areas(result, clean, 0.02)
    assert "axes are swapped" in result.warnings[0]


def test_wrong_b_values_and_the_readers_doubts_ask_for_review(clean):
    result = segment(replace(clean.image, b_matrices=clean.image.b_matrices / 4, warnings=("A doubt.",)))
    assert result.warnings[0] == "A doubt."
    assert "Check the b-values" in result.warnings[1]


def _tube(image, diffusivity):
    disc = np.hypot(*(np.indices(image.shape[:2]) - 64)) < 12
    noise = np.random.default_rng(0).rayleigh(10, image.voxels.shape)
    return disc[..., None, None] * 500 * np.exp(-image.b_values / 1000 * diffusivity) + noise


@pytest.mark.parametrize(
    "make",
    [
        lambda image: image.voxels * 0,
        lambda image: image.voxels * 0 + 7,
        lambda image: image.voxels * np.nan,
        lambda image: np.random.default_rng(0).rayleigh(20, image.voxels.shape),
        lambda image: image.voxels[..., [0] * 7],
        lambda image: image.voxels[:4, :4],
        lambda image: _tube(image, 2.2),
        lambda image: _tube(image, 0.8),
    ],
    ids=["blank", "flat", "NaN", "noise", "unweighted", "tiny", "water", "gel"],
)
def test_what_is_no_cord_is_refused(make):
    image = phantom().image
    with pytest.raises(RefusedError, match="spinal cord"):
        segment(with_voxels(image, make(image)))


@pytest.mark.parametrize("path", ["nrrd-helix/helix-DWI.nhdr", "dicom-dwi/dicom"])
def test_real_diffusion_files_of_other_things_are_refused(shared_data, path):
    image = read_diffusion(shared_data / "formats" / path)
    with pytest.raises(RefusedError, match="No spinal cord"):
        segment(image)
