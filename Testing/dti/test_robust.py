import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.morphology import convex_hull_image

from cordseg.agreement import jaccard
from cordseg.dti import shapes
from cordseg.dti.phantom import TISSUES, make_phantom
from cordseg.dti.segments import CORD, DORSAL_COLUMN, HEMORRHAGE, SPARED
from cordseg.dti.threshold import threshold_from_controls
from cordseg.errors import RefusedError
from cordseg.grids import bounding_box
from cordseg.io import read_diffusion
from Testing.dti.helpers import column, degrees_between, phantom, segment, with_voxels


def overlaps(truth, result, *names):
    return [jaccard(result.segmentation.mask(name), truth.mask(name)) for name in names]


def test_a_control_has_white_matter_and_no_lesion():
    truth = phantom(injury=0)
    result = segment(truth.image)
    assert min(overlaps(truth, result, CORD, SPARED, DORSAL_COLUMN)) > 0.88
    assert not result.segmentation.mask(HEMORRHAGE).any()
    assert (result.status, result.summary["epicentre_slice"], result.summary["lesion_length_mm"]) == ("ok", None, 0)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"hemorrhage": "edge"},
        {"csf_brightness": 3},
        {"csf_brightness": 0.8, "hemorrhage": "edge"},
        {"shading": 0.7},
        {"diffusivity_scale": 0.5},
        {"diffusivity_scale": 0.5, "csf_brightness": 3},
        {"snr": 14},
        {"b_values": (0, *[3000] * 30), "slices": 5},
        {"slices": 1},
    ],
    ids=str,
)
def test_a_contused_cord(keywords):
    truth = phantom(**keywords)
    result = segment(truth.image, fixed_tissue="diffusivity_scale" in keywords)
    cord, blood, spared = overlaps(truth, result, CORD, HEMORRHAGE, SPARED)
    assert cord > 0.95
    assert blood > 0.8
    assert spared > 0.82
    assert ["noise floor" in warning for warning in result.warnings] == [True] * ("b_values" in keywords)


@pytest.mark.parametrize("scale", [1, 0.5])
def test_none_is_reported_where_none_is_left(scale):
    spared = column(segment(phantom(injury=1, diffusivity_scale=scale).image), "spared_white_matter_percent")
    assert spared[1] == 0
    assert min(spared[0], spared[2]) > 10


def test_a_scan_with_no_white_matter_at_all_reports_none_and_asks_for_review():
    result = segment(phantom(injury=1, slices=1).image)
    assert result.summary["spared_white_matter_volume_mm3"] == 0
    assert result.status == "review"


def test_white_matter_whose_diffusivities_fell_together_is_not_spared():
    """Its anisotropy is unchanged, so only the animal's other slices show that it is injured."""
    healthy, stalled = phantom(injury=0), phantom(injury=0, diffusivity_scale=0.35)
    voxels = healthy.image.voxels.copy()
    voxels[:, :, 1] = stalled.image.voxels[:, :, 1]
    assert column(segment(with_voxels(healthy.image, voxels)), "spared_white_matter_percent")[1] < 5


def test_white_matter_whose_axial_diffusivity_halved_is_not_spared(monkeypatch):
    """Its FA is still 0.6."""
    healthy = phantom(injury=0)
    monkeypatch.setitem(TISSUES, "white", (1.0, 1.1, 0.33, SPARED))
    monkeypatch.setitem(TISSUES, "column", (1.0, 1.1, 0.33, DORSAL_COLUMN))
    voxels = healthy.image.voxels.copy()
    voxels[:, :, 1] = make_phantom(injury=0, size=128, slices=3).image.voxels[:, :, 1]
    result = segment(with_voxels(healthy.image, voxels))
    assert column(result, "spared_white_matter_percent")[1] == 0
    assert result.summary["epicentre_slice"] == 1


def test_a_dropout_along_the_fibres_does_not_set_the_standard_for_other_slices():
    image = phantom(injury=0, b_values=(0, *[1000] * 20)).image
    voxels, along = image.voxels.copy(), np.flatnonzero(image.b_matrices[:, 2, 2] > 400)
    voxels[:, :, 1, along] *= np.resize([0.05, 0.3], len(along))
    assert min(column(segment(with_voxels(image, voxels)), "spared_white_matter_percent")[::2]) > 45


@pytest.mark.parametrize("thickness", [2, 5])
def test_a_cord_that_blood_cuts_in_two_stays_whole(thickness):
    truth = phantom(injury=0.6, hemorrhage="none")
    cord, voxels = truth.mask(CORD), truth.image.voxels.copy()
    middle = int(np.argwhere(cord)[:, 0].mean()) - thickness // 2
    blood = np.zeros_like(cord)
    blood[middle : middle + thickness, :, 1] = True
    voxels[blood & cord] *= 0.15
    result = segment(with_voxels(truth.image, voxels))
    assert jaccard(result.parts[..., 1] > 0, cord[..., 1]) > 0.9
    assert jaccard(result.segmentation.mask(HEMORRHAGE), blood & cord) > 0.8


def test_bone_in_a_healthy_ventral_sulcus_is_no_hemorrhage():
    truth = phantom(injury=0, size=256, slices=1)
    cord, voxels = truth.mask(CORD), truth.image.voxels.copy()
    across, ventral = int(np.argwhere(cord)[:, 0].mean()), np.argwhere(cord)[:, 1].max()
    voxels[across - 6 : across + 7, ventral - 2 : ventral + 8] *= 0.05
    result = segment(with_voxels(truth.image, voxels))
    assert not result.segmentation.mask(HEMORRHAGE).any()
    assert result.summary["epicentre_slice"] is None


def test_a_slice_whose_signal_dropped_out_is_flagged_and_is_no_lesion():
    image = phantom(injury=0, b_values=(0, *[1000] * 20)).image
    voxels, across = image.voxels.copy(), np.flatnonzero((image.b_matrices[:, 2, 2] < 400) & (image.b_values > 0))
    voxels[:, :, 1, across] *= np.resize([0.1, 0.3], len(across))
    result = segment(with_voxels(image, voxels))
    spared = column(result, "spared_white_matter_percent")
    assert spared[1] is None
    assert result.summary["epicentre_slice"] is None
    assert [warning for warning in result.warnings if "lost their signal in slice 1," in warning]
    assert segment(image).warnings == ()


def test_a_human_lesion_without_hemorrhage_asks_for_review():
    image = phantom(injury=0.8, hemorrhage="none", roll_degrees=0).image
    image = with_voxels(image, image.voxels[:, :, [0, 1, 1, 2]])
    assert segment(image).warnings == ()
    (warning,) = segment(replace(image, to_ras=image.to_ras @ np.diag([6, 6, 5, 1]))).warnings
    assert "rests on a lack of white matter alone" in warning


def test_a_long_scan_is_outlined_in_every_slice():
    truth = phantom(injury=0, size=96)
    result = segment(with_voxels(truth.image, truth.image.voxels.repeat(9, axis=2)))
    assert jaccard(result.parts > 0, truth.mask(CORD).repeat(9, axis=2)) > 0.95


def test_a_cyst_is_cord_but_not_hemorrhage():
    truth = phantom(injury=0.6)
    voxels, cyst = truth.image.voxels.copy(), truth.mask(HEMORRHAGE)
    voxels[ndimage.binary_dilation(cyst, np.ones((3, 3, 1)))] = [800, *[40] * 6]
    found = segment(with_voxels(truth.image, voxels)).segmentation
    assert found.mask(CORD)[cyst].all()
    assert not found.mask(HEMORRHAGE).any()
    assert not found.mask(SPARED)[cyst].any()


@settings(max_examples=12)
@given(st.floats(0, 360), st.sampled_from([0, 0.5]), st.integers(0, 1000))
def test_the_dorsal_side_is_found_however_the_animal_lies(roll, injury, seed):
    truth = make_phantom(size=112, slices=2, roll_degrees=roll, injury=injury, seed=seed)
    result = segment(truth.image)
    assert degrees_between(result.dorsal, truth.dorsal) < 10
    assert min(overlaps(truth, result, CORD, SPARED)) > 0.85


def test_an_excised_cord_needs_neither_vertebra_nor_shading():
    truth = phantom(injury=0, shading=0, roll_degrees=180, diffusivity_scale=0.5)
    noise = np.random.default_rng(0).rayleigh(18, truth.image.voxels.shape)
    result = segment(with_voxels(truth.image, np.where(truth.mask(CORD)[..., None], truth.image.voxels, noise)))
    assert degrees_between(result.dorsal, truth.dorsal) < 10
    assert min(overlaps(truth, result, CORD, SPARED)) > 0.88


def test_the_threshold_from_controls_finds_spared_white_matter_and_its_absence():
    threshold = threshold_from_controls([segment(phantom(injury=0, seed=seed).image).summary for seed in (0, 1)])
    assert 1.3 < threshold < 1.9
    truth = phantom(injury=1)
    result = segment(truth.image, axial_threshold_um2_ms=threshold)
    assert overlaps(truth, result, SPARED)[0] > 0.7
    assert column(result, "spared_white_matter_percent")[1] < 1


def test_the_threshold_pools_the_spread_within_and_between_animals():
    def control(mean, sd):
        return {"spared_white_matter_ad_mean_um2_ms": mean, "spared_white_matter_ad_sd_um2_ms": sd}

    assert threshold_from_controls([control(1.7, 0.4), control(2.3, 0.4), control(None, None)]) == pytest.approx(1)
    with pytest.raises(RefusedError, match="No control"):
        threshold_from_controls([control(None, None)])


@given(st.integers(0, 10_000))
def test_filling_and_hulls_agree_with_the_libraries(seed):
    mask = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(20, 24)), 1) > 0.1
    assert (shapes.filled(mask) == ndimage.binary_fill_holes(mask)).all()
    ours, theirs = shapes.convex_hull(mask), convex_hull_image(mask, offset_coordinates=False)
    assert ours[theirs].all()
    assert jaccard(ours, theirs) > 0.95


@pytest.mark.parametrize("halved", [False, True])
@pytest.mark.parametrize(
    "name", ["human-errsm23", "human-sct-2017", "sim-102-moderate", "sim-107-severe", "sim-203-severe"]
)
def test_the_outside_scans(shared_data, name, halved):
    case = shared_data / "dwi" / name
    image, truth = read_diffusion(case / "dwi.nii.gz"), np.asarray(nib.load(case / "truth.nii.gz").dataobj)
    if halved:
        b0 = image.voxels[..., image.b_values < 50].mean(axis=-1, keepdims=True)
        image = with_voxels(image, np.sqrt(np.abs(b0 * image.voxels)))
    result = segment(image)
    assert jaccard(result.parts > 0, truth > 0) > 0.9
    if side := json.loads((case / "about.json").read_text()).get("dorsal"):
        dorsal = image.to_ras[:3, "ij".index(side[1])] * int(side[0] + "1")
        assert degrees_between(result.dorsal, dorsal / np.linalg.norm(dorsal)) < 15
        assert jaccard(result.segmentation.mask(SPARED), truth == 2) > 0.85
        assert (result.segmentation.mask(SPARED).any(axis=(0, 1)) == (truth == 2).any(axis=(0, 1))).all()
    else:
        assert result.summary["dorsal_side"] == "posterior"
        assert halved or result.summary["epicentre_slice"] is None
        assert not result.segmentation.mask(HEMORRHAGE).any()


@pytest.mark.parametrize(
    ("name", "slices"),
    [
        ("sim-102-moderate", np.s_[:]),
        ("sim-103-severe", np.s_[1:2]),
        ("sim-110-moderate", np.s_[1:2]),
        ("sim-115-severe", np.s_[1:2]),
    ],
)
def test_a_nerve_root_is_not_taken_for_a_cord_with_little_white_matter(shared_data, name, slices):
    case = shared_data / "dwi" / name
    image, truth = read_diffusion(case / "dwi.nii.gz"), np.asarray(nib.load(case / "truth.nii.gz").dataobj) > 0
    for margin in (10, 20, 25, 40):
        box = (*bounding_box(truth, margin)[:2], slices)
        assert jaccard(segment(with_voxels(image, image.voxels[box])).parts > 0, truth[box]) > 0.95
