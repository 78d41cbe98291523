"""Motion, eddy currents, lost volumes, padding and the noise floor."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from cordseg.agreement import jaccard
from cordseg.dti.lost_volumes import find_lost
from cordseg.dti.pipeline import Pipeline
from cordseg.dti.registration import moved_back
from cordseg.dti.segments import SPARED
from Testing.dti.helpers import AD, b_matrices, column, moved, phantom, segment, with_voxels

TWELVE = (0, *[1000] * 12)


def with_loss(image, slices, volumes, kept):
    voxels = image.voxels.copy()
    voxels[:, :, slices, volumes] *= kept
    return with_voxels(image, voxels)


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([0, 0.6, 1]))
def test_breathing_changes_neither_the_figures_nor_the_outline(seed, injury):
    truth = phantom(injury=injury)
    shifts = np.random.default_rng(seed).normal(0, (0.4, 1.3), (3, 7, 2))
    shifts[:, 0] = 0
    still, result = segment(truth.image), segment(moved(truth.image, shifts))
    assert result.summary[AD] == pytest.approx(still.summary[AD], rel=0.02)
    assert jaccard(result.parts > 0, truth.parts > 0) > 0.95
    assert result.summary["epicentre_slice"] == still.summary["epicentre_slice"]
    # The phantom's right is +i and its back is -j.
    reported = np.transpose([column(result, f"shift_{side}_mm", "motion") for side in ("right", "dorsal")])
    assert reported / truth.image.spacing_mm[0] == pytest.approx(shifts.reshape(-1, 2) * (1, -1), abs=0.5)


def test_a_still_scan_is_not_resampled():
    pipeline = Pipeline(phantom().image)
    result = pipeline.run()
    assert result.summary["largest_shift_mm"] == 0
    assert result.mean_dwi == pytest.approx(pipeline.scan().mean_dwi, rel=1e-5)


def test_a_b0_that_moved_alone_sets_the_frame():
    truth, shifts = phantom(injury=0), np.zeros((3, 7, 2))
    shifts[:, 0] = (1, 2)
    assert jaccard(segment(moved(truth.image, shifts)).parts > 0, np.roll(truth.parts > 0, (1, 2), (0, 1))) > 0.95


def test_uncorrected_motion_is_recorded_and_the_published_method_is_not_ok_with_it():
    image = phantom(injury=0, csf_brightness=1.1).image
    image = moved(image, np.random.default_rng(0).normal(0, 1.3, (3, 7, 2)) * (image.b_values > 0)[:, None])
    off, published = segment(image, correct_motion=False), segment(image, method="published")
    assert off.summary["motion_corrected"] == published.summary["motion_corrected"] == "no"
    assert "motion" not in off.tables
    assert off.summary[AD] > 1.1 * segment(image).summary[AD]
    assert "disagrees with the default one" in published.warnings[-1]


def test_an_eddy_currents_scale_and_shear_are_found():
    truth = phantom(injury=0, b_values=TWELVE)
    voxels, centre = truth.image.voxels.copy(), np.argwhere(truth.parts).mean(axis=0) * (1, 1, 0)
    strain = np.array([[1, 0, 0], [0.05, 1 / 1.06, 0], [0, 0, 1]])
    voxels[..., 4] = ndimage.affine_transform(voxels[..., 4], strain, centre - strain @ centre, mode="nearest")
    rows = segment(with_voxels(truth.image, voxels)).tables["motion"]
    assert rows[4]["scale_dorsal_percent"] == pytest.approx(6, abs=1.5)
    assert abs(rows[4]["shear_percent"]) == pytest.approx(5, abs=1.5)
    assert rows[3]["scale_dorsal_percent"] == pytest.approx(0, abs=0.5)


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_moving_a_picture_back_keeps_its_detail(down, across):
    def waves(rows, columns):
        return (3 + np.sin(1.5 * rows) + np.cos(1.2 * columns))[None].astype(np.float32)

    rows, columns = np.mgrid[:30, :30]
    back = moved_back(waves(rows - down, columns - across), np.array([[down, across]]))
    assert back[:, 10:20, 10:20] == pytest.approx(waves(rows, columns)[:, 10:20, 10:20], abs=0.02)


@given(st.integers(0, 1000), st.integers(1, 20), st.floats(0, 0.6))
def test_the_volume_that_lost_its_signal_is_the_one_found(seed, volume, kept):
    scheme = b_matrices([0, *[1000] * 20], np.random.default_rng(seed).normal(size=(21, 3)))
    signals = np.exp(-np.einsum("nij,ij->n", scheme, np.diag([0.4, 0.45, 1.6])) / 1000)
    assert not find_lost(signals, scheme, np.array([0.1, 0, 0.995])).any()
    signals[volume] *= kept
    assert np.flatnonzero(find_lost(signals, scheme, np.array([0, 0, 1.0]))).tolist() == [volume]


def test_a_lost_volume_is_left_out_if_a_tensor_remains():
    image = phantom(b_values=TWELVE).image
    result = segment(with_loss(image, 1, 5, 0.3))
    assert [(row["slice"], row["volume"]) for row in result.tables["motion"] if row["lost"] == "yes"] == [(1, 5)]
    assert result.summary[AD] == pytest.approx(segment(image).summary[AD], rel=0.02)
    assert result.warnings == ()


@pytest.mark.parametrize("volume", range(7))
def test_with_seven_volumes_its_slice_is_flagged_and_enters_no_mean(volume):
    image = phantom(injury=0).image
    still, result = segment(image), segment(with_loss(image, 1, volume, 0.55))
    assert column(result, "left_out") == ["no", "yes", "no"]
    assert column(result, "spared_white_matter_area_mm2")[1] is None
    assert {row["ad_mean_um2_ms"] for row in result.tables["regions"] if row["slice"] == 1} == {None}
    for name in (AD, "spared_white_matter_volume_mm3"):
        assert result.summary[name] == pytest.approx(still.summary[name], rel=0.02)
    assert (result.status, result.summary["epicentre_slice"]) == ("review", None)


def summed_in_squares(image, coils, snr):
    noise = np.random.default_rng(0).normal(0, 500 / snr, (2 * coils, *image.voxels.shape)).astype(np.float32)
    noise[0] += image.voxels
    return with_voxels(image, np.linalg.norm(noise, axis=0))


@pytest.mark.parametrize("b_values", [(0, *[1000] * 6), TWELVE])
@pytest.mark.parametrize("coils", [1, 12])
def test_the_noise_floor_does_not_lower_the_ad(coils, b_values):
    result = segment(summed_in_squares(phantom(injury=0, snr=1e4, size=96, b_values=b_values).image, coils, 15))
    assert result.summary[AD] == pytest.approx(2.01, rel=0.05)
    assert result.summary["b0_snr"] == pytest.approx(15, rel=0.2)


def test_a_signal_far_below_the_floor_asks_for_review():
    image = phantom(injury=0, snr=1e4, size=96, b_values=(0, *[2500] * 20)).image
    assert "lost in the noise floor" in " ".join(segment(summed_in_squares(image, 8, 20)).warnings)


def test_an_ad_above_free_waters_is_never_ok():
    image = phantom(injury=0).image
    assert "above free water's" in " ".join(segment(replace(image, b_matrices=image.b_matrices / 1.6)).warnings)


def test_zero_padding_around_a_noisy_field_changes_nothing():
    image = summed_in_squares(phantom(injury=0, snr=1e4, size=96, b_values=TWELVE).image, 12, 15)
    voxels = image.voxels.copy()
    voxels[:, :25] = voxels[:, 72:] = 0
    padded, whole = (segment(own).segmentation.mask(SPARED) for own in (with_voxels(image, voxels), image))
    assert jaccard(padded, whole) > 0.9


def test_the_shells_are_recorded():
    summary = segment(phantom(size=96, b_values=(0, *[200, 1700, 6700] * 8)).image).summary
    assert (summary["b_values_used"], summary["b_values_left_out"]) == ("0; 200; 1700", "6700")
