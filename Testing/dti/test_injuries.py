"""Cysts, one-sided and diffuse injuries, degeneration, fixed and tilted cords, and several in a tube."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from cordseg.agreement import jaccard
from cordseg.dti.lesion import Shares, find_lesion
from cordseg.dti.phantom import TISSUES, make_phantom
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, GRAY, SPARED
from cordseg.errors import RefusedError
from cordseg.io import read_diffusion
from cordseg.report.dti import content
from cordseg.report.dti_words import finding
from Testing.dti.helpers import column, phantom, segment, with_voxels

# Left, right, dorsal column, hemorrhage and cyst, as shares of the cord.
HEALTHY, BARE, NONE_LEFT = (0.27, 0.27, 0.1, 0, 0), (0.27, 0.27, 0, 0, 0), (0,) * 5
BLED, LEFT, UNKNOWN = (0, 0, 0, 0.2, 0), (0.05, 0.27, 0.1, 0, 0), (np.nan,) * 5


def lesion_of(slices, **keywords):
    return find_lesion(Shares(*np.transpose(slices).astype(float)), **keywords)


@pytest.mark.parametrize(
    ("slices", "epicentre", "lesion", "degeneration"),
    [
        ([HEALTHY] * 3, None, range(0), ()),
        ([HEALTHY, BARE, NONE_LEFT, BARE, HEALTHY, BARE], 2, range(1, 4), (5,)),
        ([HEALTHY, BLED, BARE, BARE, BARE], 1, range(1, 2), (2, 3, 4)),
        ([HEALTHY, BARE, BARE, BARE, HEALTHY], 2, range(1, 4), ()),
        ([BLED, NONE_LEFT, NONE_LEFT], 0, range(3), ()),
        ([LEFT] * 3, 1, range(3), ()),
        ([UNKNOWN, HEALTHY, BARE, UNKNOWN, BLED], 4, range(2, 5), ()),
        ([UNKNOWN] * 2, None, range(0), ()),
    ],
)
def test_the_epicentre_the_lesion_and_what_lies_beyond(slices, epicentre, lesion, degeneration):
    found = lesion_of(slices)
    assert (found.epicentre, found.slices, found.degeneration) == (epicentre, lesion, degeneration)


@given(
    st.lists(st.sampled_from([HEALTHY, BARE, NONE_LEFT, BLED, LEFT, UNKNOWN]), min_size=1, max_size=9), st.booleans()
)
def test_no_destroyed_slice_goes_unmentioned_and_no_healthy_one_is_blamed(slices, coarse):
    found = lesion_of(slices, coarse=coarse)
    mentioned = {*found.slices, *found.elsewhere, *found.degeneration}
    assert mentioned >= {k for k, own in enumerate(slices) if own in (NONE_LEFT, BLED, LEFT)}
    assert not mentioned & {k for k, own in enumerate(slices) if own == HEALTHY}
    assert (found.epicentre in found.slices) == bool(found.slices)


@pytest.mark.parametrize(("share", "injury"), [(0.08, 0), (0.4, 0.9), (0.78, 0)])
def test_a_cyst_is_a_lesion_with_its_own_segment(share, injury):
    truth = phantom(injury=injury, cyst=share, hemorrhage="none", slices=5)
    result = segment(truth.image)
    assert jaccard(result.segmentation.mask(CYST), truth.mask(CYST)) > 0.88
    assert jaccard(result.parts > 0, truth.mask(CORD)) > 0.96
    volume_mm3 = truth.mask(CYST).sum() * truth.image.spacing_mm.prod()
    assert result.summary["cyst_volume_mm3"] == pytest.approx(volume_mm3, rel=0.1)
    assert (result.summary["epicentre_slice"], result.status) == (2, "ok")


@pytest.mark.parametrize(("side", "other"), [("left", "right"), ("right", "left")])
def test_a_bloodless_injury_of_one_side(side, other):
    result = segment(phantom(injury=1, side=side, hemorrhage="none", slices=5).image)
    assert (result.summary["epicentre_slice"], result.summary["lesion_side"]) == (2, side)
    assert result.summary[f"epicentre_{side}_spared_white_matter_percent"] < 2
    assert result.summary[f"epicentre_{other}_spared_white_matter_percent"] > 24


def test_a_degenerated_dorsal_column_does_not_lengthen_the_lesion(monkeypatch):
    image = phantom(slices=9, size=96).image
    monkeypatch.setitem(TISSUES, "column", TISSUES["lesion"])
    voxels = image.voxels.copy()
    voxels[:, :, 6:] = make_phantom(slices=9, size=96).image.voxels[:, :, 6:]
    result = segment(with_voxels(image, voxels))
    assert column(result, "dorsal_column_degeneration") == ["no"] * 6 + ["yes"] * 3
    assert result.summary["lesion_length_mm"] == segment(image).summary["lesion_length_mm"]
    assert result.summary["lesion_reaches_end"] == "no"


def test_a_cord_whose_ad_is_low_throughout_is_not_called_unhurt(monkeypatch):
    monkeypatch.setitem(TISSUES, "white", (1.0, 1.2, 0.3, SPARED))
    monkeypatch.setitem(TISSUES, "column", (1.0, 1.2, 0.3, DORSAL_COLUMN))
    image = make_phantom(injury=0, size=96, slices=3).image
    living, fixed = segment(image), segment(image, fixed_tissue=True)
    assert (living.status, fixed.status) == ("review", "ok")
    assert "No lesion" not in finding(living.summary)
    assert finding(fixed.summary).startswith("No lesion found.")


@pytest.mark.parametrize("injury", [0, 1])
def test_fixed_white_matter_is_told_by_its_contrast(monkeypatch, injury):
    """Its FA is 0.4."""
    fixed = {"white": (1.0, 1.05, 0.52, SPARED), "column": (1.0, 1.05, 0.52, DORSAL_COLUMN)}
    for name, tissue in (fixed | {"gray": (1.15, 0.75, 0.58, GRAY), "lesion": (1.2, 0.7, 0.6, GRAY)}).items():
        monkeypatch.setitem(TISSUES, name, tissue)
    truth = make_phantom(injury=injury, hemorrhage="none", size=128, slices=5, snr=50, b_values=(0, *[1500] * 12))
    found = column(segment(truth.image, fixed_tissue=True), "spared_white_matter_percent")
    assert found == pytest.approx(100 * truth.mask(SPARED).sum((0, 1)) / truth.mask(CORD).sum((0, 1)), abs=5)


def test_a_tilted_cords_areas_are_square_to_it():
    image, (cos, sin) = phantom(injury=0, slices=5).image, (np.cos(0.5), np.sin(0.5))
    step = 1 / image.spacing_mm[1]
    slices = [
        ndimage.affine_transform(image.voxels[:, :, k], [1, cos, 1], [0, 64 * (1 - cos) - (k - 2) * step * sin, 0])
        for k in range(5)
    ]
    turn = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    tilted = segment(replace(image, voxels=np.stack(slices, 2), b_matrices=turn @ image.b_matrices @ turn.T))
    assert column(tilted, "cord_area_mm2") == pytest.approx(column(segment(image), "cord_area_mm2"), rel=0.04)
    assert tilted.summary["tilt_degrees"] == pytest.approx(np.degrees(0.5), abs=3)


def tube(gap):
    """Four fixed cords, two by two, so many pixels apart; and each voxel's cord. The third is contused."""
    voxels, numbers = np.zeros((80, 80, 3, 7), np.float32), np.zeros((80, 80, 3), int)
    for index in range(4):
        own = phantom(injury=0.7 * (index == 2), hemorrhage="none", shading=0, snr=1e4, diffusivity_scale=0.4)
        where = np.argwhere(own.parts)
        centre = (28 + index % 2 * (22 + gap), 30 + index // 2 * (16 + gap), 1)
        place = tuple((where + centre - where.mean(axis=0).round().astype(int)).T)
        voxels[place], numbers[place] = own.image.voxels[own.parts > 0], index + 1
    noise = np.random.default_rng(0).normal(0, 15, (2, *voxels.shape))
    return with_voxels(own.image, np.hypot(voxels + noise[0], noise[1])), numbers


@pytest.mark.parametrize("gap", [4, 0])
def test_every_cord_in_a_tube_is_measured(gap):
    image, numbers = tube(gap)
    result = segment(image, fixed_tissue=True)
    assert min(jaccard(result.maps["cord_numbers"] == number, numbers == number) for number in (1, 2, 3, 4)) > 0.95
    assert column(result, "epicentre_slice", "cords") == [None, None, 1, None]
    assert "holds 4 cords" in result.warnings[0]
    assert "Cord 3 of 4. Epicentre in slice 1" in content(result).details


def test_a_cord_is_chosen_by_its_number():
    image, numbers = tube(4)
    result = segment(image, fixed_tissue=True, cord_number=3)
    assert jaccard(result.parts > 0, numbers == 3) > 0.95
    assert result.status == "ok"
    with pytest.raises(RefusedError, match="no cord 5"):
        segment(image, cord_number=5)


def test_the_picture_marks_the_epicentre_among_many_slices_and_the_charts_the_head():
    report = content(segment(phantom(slices=11, size=80).image))
    assert sum("epicentre" in label.text for label in report.overlay.labels) == 1
    assert report.profile.count("head") >= 2


@pytest.mark.parametrize("name", ["cat-fixed", "human-tokyoSigna1", "human-tokyo750w", "human-juntendoAchieva"])
def test_real_healthy_cords(shared_data, name):
    case = shared_data / "dwi-real" / name
    result = segment(read_diffusion(case / "dwi.nii.gz"))
    assert result.summary["epicentre_slice"] is None
    assert result.summary["slices_with_cord"] == result.summary["slices"]
    assert result.summary["dorsal_side"] == json.loads((case / "about.json").read_text())["dorsal_side"]
    if name == "cat-fixed":
        white = result.segmentation.mask(SPARED) | result.segmentation.mask(DORSAL_COLUMN)
        assert jaccard(white, np.asarray(nib.load(case / "histology.nii.gz").dataobj) == 2) > 0.8
