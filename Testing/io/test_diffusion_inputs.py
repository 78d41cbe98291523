"""The same mouse, stored in other ways, from its file to its measures."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat

from cordseg import segment_dti
from cordseg.cli import main
from cordseg.dti.phantom import make_phantom
from Testing.io.dicoms import write_dicom
from Testing.io.scans import directions_of, orders, reordered
from Testing.io.writers import write_bruker, write_nifti, write_nrrd, write_varian

PARTS = ("cord", "hemorrhage", "spared_white_matter", "dorsal_column")


def phantom(**keywords):
    """In whole numbers, so that every format holds it without loss."""
    image = make_phantom(slices=5, size=112, injury=0.25, **keywords).image
    return replace(image, voxels=(image.voxels / image.voxels.max() * 4000).round().astype("f4"))


@pytest.fixture(scope="module")
def mouse():
    return phantom()


@pytest.fixture(scope="module")
def clean(mouse):
    result = segment_dti(mouse)
    assert min(result.summary[f"{part}_volume_mm3"] for part in PARTS) > 0
    return result


def assert_same_measures(result, clean, share):
    """Volumes within a share of the cord's, and diffusivities within that share of their own."""
    for name in (f"{part}_volume_mm3" for part in PARTS):
        assert result.summary[name] == pytest.approx(clean.summary[name], abs=share * clean.summary["cord_volume_mm3"])
    name = "spared_white_matter_ad_mean_um2_ms"
    assert result.summary[name] == pytest.approx(clean.summary[name], rel=share)


def write_with_mrtrix_table(image, folder):
    np.savetxt(folder / "dwi.b", np.c_[directions_of(image) * 2**0.5, image.b_values / 1000], delimiter=",")
    return write_nifti(image, folder / "dwi.nii.gz", "u2", tables=False)


def sliced(image):
    """The scanners' formats are sliced across the thick axis."""
    thin = np.argsort(image.spacing_mm, kind="stable")
    return reordered(image, ((*sorted(thin[:2]), thin[2]), (False,) * 3))


@pytest.mark.parametrize(
    "write",
    [
        lambda image, folder: write_nifti(image, folder / "dwi.nii", "i2"),
        write_with_mrtrix_table,
        lambda image, folder: write_nrrd(image, folder / "dwi.nrrd", frame=euler2mat(1, 2, 3), list_axis=0),
        lambda image, folder: write_dicom(sliced(image), folder),
        lambda image, folder: write_bruker(sliced(image), folder / "5", version=5),
        lambda image, folder: write_bruker(sliced(image), folder / "5", version=360),
        lambda image, folder: write_varian(sliced(image), folder / "dti.img"),
    ],
    ids=["FSL", "MRtrix", "NRRD", "DICOM", "ParaVision 5", "ParaVision 360", "Varian"],
)
@settings(max_examples=4)
@given(order=orders, volumes=st.permutations(range(7)))
def test_any_lossless_encoding_gives_the_same_measures(tmp_path_factory, mouse, clean, write, order, volumes):
    image = replace(mouse, voxels=mouse.voxels[..., volumes], b_matrices=mouse.b_matrices[volumes])
    result = segment_dti(write(reordered(image, order), tmp_path_factory.mktemp("mouse")))
    assert_same_measures(result, clean, 0.002)
    assert result.status == clean.status
    along_cord = result.maps["principal_direction"][result.segmentation.mask("Spared white matter")]
    wanted = clean.maps["principal_direction"][clean.segmentation.mask("Spared white matter")]
    np.testing.assert_allclose(along_cord.T @ along_cord / len(along_cord), wanted.T @ wanted / len(wanted), atol=2e-3)


@pytest.mark.parametrize(
    "b_values",
    [(*[1000] * 6, 0), (0, 0, *[1000] * 6, 0), (25, *[1000] * 6), (0, *[600] * 6, *[1200] * 6)],
    ids=["b0 last", "three b0", "b0 of 25", "two shells"],
)
def test_other_schemes_give_the_same_measures_but_for_their_noise(tmp_path, clean, b_values):
    assert_same_measures(segment_dti(write_nifti(phantom(b_values=b_values), tmp_path / "dwi.nii")), clean, 0.04)


@pytest.mark.parametrize("roll_degrees", [35, 90, 180])
def test_an_animal_that_lies_otherwise_than_its_header_says_gives_the_same_measures(
    tmp_path, mouse, clean, roll_degrees
):
    turn = euler2mat(np.radians(roll_degrees))
    image = replace(mouse, to_ras=from_matvec(turn) @ mouse.to_ras, b_matrices=turn @ mouse.b_matrices @ turn.T)
    assert_same_measures(segment_dti(write_nifti(image, tmp_path / "header.nii")), clean, 0.002)
    assert_same_measures(segment_dti(write_nifti(phantom(roll_degrees=roll_degrees), tmp_path / "a.nii")), clean, 0.04)


def test_a_few_dropouts_change_nothing_that_matters(tmp_path, mouse, clean):
    voxels = np.where(np.random.default_rng(0).random(mouse.voxels.shape) < 0.001, np.nan, mouse.voxels)
    assert_same_measures(segment_dti(write_nifti(replace(mouse, voxels=voxels), tmp_path / "dwi.nii")), clean, 0.01)


def test_voxels_scaled_for_human_tools_give_the_same_masks_and_a_flag_to_undo_it(tmp_path, mouse, clean):
    path = write_nifti(replace(mouse, to_ras=np.diag([10, 10, 10, 1]) @ mouse.to_ras), tmp_path / "dwi.nii")
    scaled = segment_dti(path)
    assert np.array_equal(scaled.segmentation.layers, clean.segmentation.layers)
    assert scaled.status == "review"
    assert "--voxel-scale 10" in " ".join(scaled.warnings)
    assert main(["dti", str(path), "-o", str(tmp_path / "out"), "--voxel-scale", "10"]) == 0
    undone = json.loads((tmp_path / "out/result.json").read_bytes())
    assert undone["status"] == clean.status
    assert undone["summary"]["cord_volume_mm3"] == pytest.approx(clean.summary["cord_volume_mm3"], rel=1e-3)


def test_the_command_takes_tables_by_flag_and_refuses_one_that_does_not_match(tmp_path, mouse, capfd):
    path = write_nifti(mouse, tmp_path / "dwi.nii")
    path.with_suffix(".bvec").rename(tmp_path / "directions.txt")
    (tmp_path / "short.txt").write_text("0 1000 1000")
    command = ["dti", str(path), "-o", str(tmp_path / "out"), "--bvec", str(tmp_path / "directions.txt")]
    assert main([*command, "--bval", str(tmp_path / "short.txt")]) == 2
    assert "holds 3 b-values, but" in capfd.readouterr().err
    assert main(command) == 0
