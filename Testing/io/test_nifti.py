import gzip
import subprocess
import sys
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion, read_scan
from cordseg.io.formats import format_by_name
from cordseg.io.packages import MissingPackageError
from cordseg.io.reading import reader
from cordseg.results.volumes import map_files
from Testing.io.scans import angles, assert_same, axial_diffusion, orders, reordered, sagittal, unit_axes, weighting
from Testing.io.writers import patch, write_nifti, write_nrrd

SCAN = sagittal()


def as_itk_places_it(path):
    image = sitk.ReadImage(path)
    to_lps = np.c_[np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing(), image.GetOrigin()]
    return np.vstack([to_lps * [[-1], [-1], [1]], [0, 0, 0, 1]])


@given(orders, angles, st.sampled_from([(1, 1), (1, 0), (0, 2), (2, 2)]))
def test_any_axis_order_and_plane_reads_the_same(tmp_path_factory, order, tilt, codes):
    def change(header):
        header["qform_code"], header["sform_code"] = codes

    scan = sagittal(tilt=tilt)
    path = write_nifti(reordered(scan, order), tmp_path_factory.mktemp("order") / "t2.nii", change=change)
    assert_same(read_scan(path), scan, voxel_share=0.05)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8", "c8"])
@pytest.mark.parametrize("order", "<>")
def test_any_number_type_reads_the_same(tmp_path, dtype, order):
    image = read_scan(write_nifti(SCAN, tmp_path / "t2.nii.gz", dtype, order=order))
    assert image.voxels.dtype == np.float32
    assert_same(image, SCAN)


@pytest.mark.parametrize(
    ("name", "kind"), [("t2.nii", nib.Nifti2Image), ("t2.hdr", nib.Nifti1Pair), ("t2.img", nib.Nifti1Pair)]
)
def test_nifti_2_and_pairs_read_the_same(tmp_path, name, kind):
    assert_same(read_scan(write_nifti(SCAN, tmp_path / name, kind=kind)), SCAN)


@pytest.mark.parametrize("name", ["T2.NII", "T2.NII.GZ", "t2.Nii.gz", "Müller 頸椎 (1).nii.gz", "compressed.nii"])
def test_any_name_and_letter_case_serves(tmp_path, name):
    folder = tmp_path / "étude de cas"
    folder.mkdir()
    path = write_nifti(SCAN, folder / ("a.nii" if name == "T2.NII" else "a.nii.gz")).rename(folder / name)
    assert_same(read_scan(str(path)), SCAN)
    assert_same(read_scan(folder), SCAN)


def test_slope_and_intercept_are_applied(tmp_path):
    path = write_nifti(SCAN, tmp_path / "t2.nii", "i2")
    patch(path, 112, np.array([0.25, -7], "<f4"))
    assert_same(read_scan(path), replace(SCAN, voxels=SCAN.voxels / 4 - 7))


def test_a_dropout_takes_its_neighbours_values_and_a_masked_background_is_zero(tmp_path):
    ramp = np.indices((20, 20, 3))[:2].sum(axis=0) + 1.0
    voxels = ramp.copy()
    voxels[4, 5, 1], voxels[9, 9, 0] = np.nan, np.inf
    assert_same(read_scan(write_nifti(replace(SCAN, voxels=voxels), tmp_path / "a.nii")), replace(SCAN, voxels=ramp))
    voxels[:10], ramp[:10] = np.nan, 0
    assert_same(read_scan(write_nifti(replace(SCAN, voxels=voxels), tmp_path / "b.nii")), replace(SCAN, voxels=ramp))


@pytest.mark.parametrize("shape", [(12, 10), (12, 10, 1), (12, 10, 1, 1), (12, 10, 5, 1), (12, 10, 5, 1, 1)])
def test_missing_and_spare_dimensions_do_not_matter(tmp_path, shape):
    scan = sagittal((*shape, 1)[:3])
    nib.save(nib.Nifti1Image(scan.voxels.reshape(shape), scan.to_ras), tmp_path / "t2.nii")
    assert_same(read_scan(tmp_path / "t2.nii"), scan)


def test_a_flat_file_that_names_no_plane_is_a_picture_for_review(tmp_path):
    flat = sitk.GetImageFromArray(SCAN.voxels[..., 0].T)
    flat.SetSpacing((0.6, 0.7))
    for name in ("flat.nii", "flat.nrrd"):
        sitk.WriteImage(flat, tmp_path / name)
        image = read_scan(tmp_path / name)
        np.testing.assert_allclose(image.to_ras[:3, :2].T, [[0, -0.6, 0], [0, 0, -0.7]], atol=1e-6)
        assert not image.facing_known
        assert "sagittal picture" in image.warnings[0]


@pytest.mark.parametrize(("unit", "mm"), [("meter", 1e3), ("micron", 1e-3), ("unknown", 1)])
def test_lengths_become_millimetres(tmp_path, unit, mm):
    scan = replace(SCAN, to_ras=SCAN.to_ras / [[mm], [mm], [mm], [1]])
    assert_same(read_scan(write_nifti(scan, tmp_path / "t2.nii", change=lambda h: h.set_xyzt_units(unit))), SCAN)


@pytest.mark.parametrize("qform_code", [0, 1])
@pytest.mark.parametrize("flaw", [lambda m: m.round(3), lambda m: m + 0.004 * np.outer(m[:, 0], [0, 1, 0, 0])])
def test_a_rounded_or_slightly_sheared_header_needs_no_review(tmp_path, flaw, qform_code):
    def change(header):
        header.set_sform(flaw(SCAN.to_ras), 1)
        header["qform_code"] = qform_code

    assert_same(read_scan(write_nifti(SCAN, tmp_path / "t2.nii", change=change)), SCAN, voxel_share=0.06)


@pytest.mark.parametrize("qform_code", [1, 2])
@pytest.mark.parametrize("sform_code", [1, 2, 4])
@pytest.mark.parametrize("other", ["flipped", "moved", "sheared", "scaled"])
def test_where_qform_and_sform_disagree_itk_is_followed_and_review_asked(tmp_path, qform_code, sform_code, other):
    step = np.eye(4)
    step[{"flipped": (0, 0), "moved": (1, 3), "sheared": (0, 1), "scaled": (2, 2)}[other]] = {
        "flipped": -1,
        "moved": 20,
        "sheared": 0.2,
        "scaled": 2,
    }[other]

    def change(header):
        header.set_sform(SCAN.to_ras @ step, sform_code)
        header["qform_code"] = qform_code

    path = write_nifti(SCAN, tmp_path / "t2.nii", change=change)
    image = read_scan(path)
    np.testing.assert_allclose(image.to_ras, as_itk_places_it(path), atol=1e-4)
    used = "sform" if sform_code == 1 and other != "sheared" else "qform"
    assert f"disagree. The {used} was used" in image.warnings[0]


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"qform_code": 0, "sform_code": 0}, "does not say how the scan lies"),
        ({"qform_code": 0, "pixdim": [1, 6, 7, 33, 1, 1, 1, 1]}, "pixdim was used"),
    ],
)
def test_other_doubtful_headers_are_placed_as_itk_places_them(tmp_path, fields, doubt):
    def change(header):
        for name, value in fields.items():
            header[name] = value

    path = write_nifti(SCAN, tmp_path / "t2.nii", change=change)
    image = read_scan(path)
    np.testing.assert_allclose(image.to_ras, as_itk_places_it(path), atol=1e-4)
    assert doubt in image.warnings[0]


def test_a_file_compressed_in_several_members_reads_whole(tmp_path):
    data = write_nifti(SCAN, tmp_path / "t2.nii").read_bytes()
    (tmp_path / "t2.nii.gz").write_bytes(gzip.compress(data[:900]) + gzip.compress(data[900:]))
    assert_same(read_scan(tmp_path / "t2.nii.gz"), SCAN)


def test_the_wrong_kind_of_scan_is_refused_with_the_cause(tmp_path):
    with pytest.raises(RefusedError, match="holds 9 volumes"):
        read_scan(write_nifti(axial_diffusion(), tmp_path / "dwi.nii"))
    with pytest.raises(RefusedError, match="not a diffusion scan: it has 1 volume"):
        read_diffusion(write_nifti(SCAN, tmp_path / "t2.nii"))
    nib.save(nib.AnalyzeImage(SCAN.voxels, SCAN.to_ras), tmp_path / "old.hdr")
    with pytest.raises(RefusedError, match="does not tell left from right"):
        read_scan(tmp_path / "old.hdr")


def test_real_scans_read_as_itk_reads_them(shared_data):
    for path in sorted(shared_data.glob("cervical/unsuitable-*/*.nii.gz")):
        image = read_scan(path)
        np.testing.assert_allclose(image.to_ras, as_itk_places_it(path), atol=1e-4)
        assert np.array_equal(image.voxels, sitk.GetArrayFromImage(sitk.ReadImage(path, sitk.sitkFloat32)).T)
        assert not image.warnings


def test_with_no_orientation_a_bvec_follows_the_voxel_axes_as_in_fsl(tmp_path):
    def change(header):
        header["qform_code"] = header["sform_code"] = 0

    path = write_nifti(axial_diffusion(), tmp_path / "dwi.nii", change=change)
    image = read_diffusion(path)
    along_axes = np.loadtxt(tmp_path / "dwi.bvec").T @ unit_axes(image).T
    np.testing.assert_allclose(image.b_matrices, weighting(image.b_values, along_axes), atol=0.01)


def test_a_qform_that_only_itk_accepts_is_read_as_itk_reads_it(tmp_path):
    def change(header):
        header["sform_code"] = 0

    path = write_nifti(SCAN, tmp_path / "t2.nii", change=change)
    patch(path, 76, np.array([0], "<f4"))
    patch(path, 256, np.array([0, 0.7072, 0.7072], "<f4"))
    np.testing.assert_allclose(read_scan(path).to_ras, as_itk_places_it(path), atol=1e-3)


@pytest.mark.parametrize("shape", [(6, 5, 3), (6, 5, 3, 3)])
def test_the_maps_of_a_skewed_stack_open_in_itk_and_keep_their_true_place(tmp_path, capfd, shape):
    skewed = SCAN.to_ras + np.outer(SCAN.to_ras[:, 1], [0, 0, 1, 0])
    volume = np.random.default_rng(0).random(shape, "f4")
    assert list(map_files("ad", volume, SCAN.to_ras)) == ["ad.nii"]
    for name, data in map_files("ad", volume, skewed).items():
        (tmp_path / name).write_bytes(data)
    assert capfd.readouterr().err == ""
    np.testing.assert_allclose(nib.load(tmp_path / "ad.nii").affine, skewed, atol=1e-5)
    assert np.array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "ad.nii")).T, volume)
    np.testing.assert_allclose(as_itk_places_it(tmp_path / "ad.nrrd"), skewed, atol=1e-5)
    if len(shape) == 3:
        middle = np.array([[0, 0, 1, 1], [5, 4, 1, 1]]).T
        np.testing.assert_allclose(as_itk_places_it(tmp_path / "ad.nii") @ middle, skewed @ middle, atol=1e-4)


@pytest.mark.parametrize(
    ("write", "name", "package"), [(write_nifti, "a.nii", "nibabel"), (write_nrrd, "a.nrrd", "nrrd")]
)
def test_a_missing_library_is_named_and_the_header_alone_gives_the_grid(tmp_path, monkeypatch, write, name, package):
    path = write(SCAN, tmp_path / name)
    shape, to_ras = reader(format_by_name(path)).grid(path)
    assert shape == SCAN.shape and np.allclose(to_ras, SCAN.to_ras, atol=1e-4)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(MissingPackageError, match="pip install") as refusal:
        read_scan(path)
    assert package in refusal.value.requirement


def test_a_process_of_our_own_reads_nifti_without_loading_pydicom_and_can_load_it_later(tmp_path):
    code = (
        "import sys, cordseg.io.packages as p; p.skip_unused_extras(); from cordseg.io import read_scan; "
        "read_scan(sys.argv[1]); assert 'pydicom' not in sys.modules; import pydicom"
    )
    subprocess.run([sys.executable, "-c", code, write_nifti(SCAN, tmp_path / "t2.nii")], check=True)
