import gzip
from dataclasses import replace

import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from nibabel.eulerangles import euler2mat

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion, read_scan
from Testing.io.scans import angles, assert_same, axial_diffusion, orders, reordered, sagittal
from Testing.io.writers import write_nifti, write_nrrd

SCAN = sagittal()
spaces = st.sampled_from(["left-posterior-superior", "right-anterior-superior", "left-anterior-superior"])


@given(
    orders,
    spaces,
    st.sampled_from(["t2.nrrd", "t2.nhdr"]),
    st.sampled_from(["raw", "gzip", "bzip2", "ascii"]),
    st.sampled_from(["u1", "i1", ">i2", "u2", "i4", ">u4", "i8", "u8", "f4", ">f8"]),
)
def test_any_layout_reads_the_same(tmp_path_factory, order, space, name, encoding, dtype):
    path = write_nrrd(reordered(SCAN, order), tmp_path_factory.mktemp("nrrd") / name, dtype, space, encoding=encoding)
    assert_same(read_scan(path), SCAN)


@given(orders, spaces, angles, st.integers(0, 3))
def test_the_measurement_frame_and_the_gradients_lengths_give_the_weighting(tmp_path_factory, order, space, turn, axis):
    scan = axial_diffusion(b_values=(0, *[1000] * 6, 250, 2500))
    path = tmp_path_factory.mktemp("dwi") / "dwi.nhdr"
    write_nrrd(reordered(scan, order), path, space=space, frame=euler2mat(*turn), list_axis=axis)
    assert_same(read_diffusion(path), scan)


def test_what_itk_writes_reads_the_same(tmp_path):
    sitk.WriteImage(sitk.ReadImage(write_nifti(SCAN, tmp_path / "t2.nii")), tmp_path / "t2.nrrd", True)
    assert_same(read_scan((tmp_path / "t2.nrrd").rename(tmp_path / "T2.NRRD")), SCAN)


def test_a_slice_placed_in_three_dimensions_keeps_its_place(tmp_path):
    scan = sagittal((12, 10, 1))
    header = {"space": "RAS", "space directions": scan.to_ras[:3, :2].T, "space origin": scan.to_ras[:3, 3]}
    nrrd.write(str(tmp_path / "t2.nrrd"), scan.voxels[..., 0], header)
    assert_same(read_scan(tmp_path / "t2.nrrd"), scan)


def test_lengths_become_millimetres(tmp_path):
    scan = replace(SCAN, to_ras=SCAN.to_ras / [[10], [10], [10], [1]])
    assert_same(read_scan(write_nrrd(scan, tmp_path / "t2.nrrd", **{"space units": ["cm"] * 3})), SCAN)


@pytest.mark.parametrize("skip", ["byte skip: -1", "byteskip: 8", "line skip: 1\r\nbyte skip: 2"])
def test_a_header_typed_on_windows_may_skip_into_its_data(tmp_path, skip):
    path = write_nrrd(SCAN, tmp_path / "t2.nhdr", encoding="raw")
    path.write_bytes("\r\n".join([*path.read_text().strip().splitlines(), skip]).encode())
    (tmp_path / "t2.raw").write_bytes(b"start\n.." + (tmp_path / "t2.raw").read_bytes())
    assert_same(read_scan(path), SCAN)


def test_repeats_and_b_matrices_in_the_header_are_understood(tmp_path):
    scan = axial_diffusion(b_values=(0, *[1000] * 6))
    scan = replace(scan, voxels=scan.voxels[..., [0, *range(7)]], b_matrices=scan.b_matrices[[0, *range(7)]])
    path = write_nrrd(scan, tmp_path / "dwi.nhdr", space="right-anterior-superior")
    lines = [line for line in path.read_text().strip().splitlines() if "_gradient_" not in line]
    terms = (scan.b_matrices / 500)[:, *np.triu_indices(3)]
    lines += [f"DWMRI_B-matrix_{n:04d}:=" + " ".join(map(str, terms[n])) for n in (0, *range(2, 8))]
    path.write_text("\n".join([*lines, "DWMRI_NEX_0000:=2"]))
    assert_same(read_diffusion(path), scan)


def test_what_a_header_leaves_out_is_never_assumed_silently(tmp_path):
    path = tmp_path / "t2.nrrd"
    nrrd.write(str(path), SCAN.voxels, {"spacings": [0.6, 0.7, 3]})
    assert "does not say how the scan lies" in read_scan(path).warnings[0]
    nrrd.write(str(path), SCAN.voxels)
    with pytest.raises(RefusedError, match="does not record its voxel size"):
        read_scan(path)
    path = write_nrrd(axial_diffusion(), tmp_path / "dwi.nhdr")
    path.write_text(path.read_text().replace("DWMRI_gradient_0008", "note"))
    with pytest.raises(RefusedError, match="9 volumes, but its header lists 8 gradients"):
        read_diffusion(path)
    (tmp_path / "dwi.raw.gz").unlink()
    with pytest.raises(RefusedError, match=r"dwi\.raw\.gz, which does not exist"):
        read_diffusion(path)


def test_slicers_helix_gives_slicers_tensors(shared_data):
    image = read_diffusion(shared_data / "formats/nrrd-helix/helix-DWI.nhdr")
    tensors = gzip.decompress((shared_data / "formats/nrrd-helix/Baseline/helix-DTI.raw.gz").read_bytes())
    expected = np.frombuffer(tensors, "<f4").reshape(16, 32, 64, 9).transpose(2, 1, 0, 3)
    inside = image.voxels.min(axis=3) > 1
    attenuation = np.log(image.voxels[inside, :1] / image.voxels[inside, 1:])
    predicted = expected[inside] @ image.b_matrices[1:].reshape(-1, 9).T
    assert np.percentile(np.abs(predicted - attenuation), 99) < 1e-3 * np.median(attenuation)


def test_accents_in_a_header_stay(tmp_path):
    path = write_nrrd(SCAN, tmp_path / "t2.nhdr", encoding="raw")
    (tmp_path / "t2.raw").rename(tmp_path / "moelle épinière.raw")
    path.write_bytes(path.read_bytes().replace(b"data file: t2", "Data File: moelle épinière".encode()))
    assert_same(read_scan(path), SCAN)


def test_a_stream_far_longer_than_its_header_says_is_not_inflated(tmp_path):
    path = write_nrrd(SCAN, tmp_path / "t2.nhdr")
    (tmp_path / "t2.raw.gz").write_bytes(gzip.compress(bytes(1 << 20)) * 10_000)
    with pytest.raises(RefusedError, match="more voxels than its header says"):
        read_scan(path)
