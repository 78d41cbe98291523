"""Bruker and Varian."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion, read_scan
from Testing.io.scans import angles, assert_same, axial_diffusion, orders, reordered, sagittal, unit_axes
from Testing.io.writers import TO_LPS, write_bruker, write_fdf, write_procpar, write_varian

DWI = axial_diffusion()


@settings(max_examples=15)
@given(orders, angles, st.sampled_from([5, 6, 360]), st.booleans())
def test_bruker_reads_the_same_in_every_version(tmp_path_factory, order, tilt, version, volumes_first):
    scan = axial_diffusion(tilt=tilt)
    folder = write_bruker(reordered(scan, order), tmp_path_factory.mktemp("pv") / "7", version, 1, volumes_first)
    assert_same(read_diffusion(folder), scan)


def test_bruker_takes_the_study_the_scan_or_any_of_its_files(tmp_path):
    folder = write_bruker(DWI, tmp_path / "7", version=5)
    for path in (tmp_path, folder / "method", folder / "pdata/1", folder / "pdata/1/2dseq"):
        assert_same(read_diffusion(path), DWI)
    write_bruker(sagittal(), tmp_path / "10")
    with pytest.raises(RefusedError, match="holds these scans: 7, 10"):
        read_diffusion(tmp_path)
    assert_same(read_scan(tmp_path / "10"), sagittal())


def test_bruker_repetitions_and_lone_slices_keep_their_weighting(tmp_path):
    twice = replace(DWI, voxels=np.tile(DWI.voxels, 2), b_matrices=np.tile(DWI.b_matrices, (2, 1, 1)))
    assert_same(read_diffusion(write_bruker(DWI, tmp_path / "1", repetitions=2)), twice)
    one = axial_diffusion((10, 8, 1))
    assert_same(read_diffusion(write_bruker(one, tmp_path / "2")), one)


def test_bruker_slices_stored_in_reverse_keep_their_places(tmp_path):
    assert_same(read_diffusion(write_bruker(DWI, tmp_path, VisuCoreDiskSliceOrder="disk_reverse_slice_order")), DWI)


def test_bruker_slices_that_make_no_volume_are_refused(tmp_path):
    positions = (DWI.to_ras[:3, 3] + np.outer([0, 1, 2.5], DWI.to_ras[:3, 2])) @ TO_LPS
    with pytest.raises(RefusedError, match="not one even stack"):
        read_diffusion(write_bruker(DWI, tmp_path / "1", VisuCorePosition=positions))
    orientations = np.array([np.roll(np.eye(3), n, 0).ravel() for n in range(3)])
    with pytest.raises(RefusedError, match="not parallel"):
        read_diffusion(write_bruker(DWI, tmp_path / "2", VisuCoreOrientation=orientations))


def test_bruker_without_its_library_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "brukerapi.jcampdx", None)
    with pytest.raises(RefusedError, match="pip install brukerapi"):
        read_diffusion(write_bruker(DWI, tmp_path))


def test_a_real_bruker_scan_has_its_values_and_its_slice_spacing(shared_data):
    folder = shared_data / "formats/bruker-banana/1"
    image = read_scan(folder)
    stored = np.fromfile(folder / "pdata/1/2dseq", "<i2").reshape(5, 64, 80).T
    np.testing.assert_allclose(image.voxels, stored * 11.0270188718677, 1e-6)
    np.testing.assert_allclose(image.to_ras[:3], [[-0.55, 0, 0, 22], [0, -0.6875, 0, 21.2], [0, 0, 2, -4]])


@settings(max_examples=15)
@given(orders, angles, st.sampled_from("<>"), st.sampled_from([2, 3]))
def test_varian_reads_the_same_in_slices_or_a_slab(tmp_path_factory, order, tilt, bytes_order, rank):
    scan = axial_diffusion((6, 5, 3), tilt)
    folder = write_varian(reordered(scan, order), tmp_path_factory.mktemp("fdf") / "dti.img", bytes_order, rank)
    assert_same(read_diffusion(folder), scan)


@pytest.mark.parametrize(
    ("entry", "lying", "right", "nose"),
    [
        ("head first", "supine", (-1, 0, 0), (0, 1, 0)),
        ("head first", "prone", (1, 0, 0), (0, -1, 0)),
        ("head first", "left", (0, 1, 0), (1, 0, 0)),
        ("feet first", "supine", (1, 0, 0), (0, 1, 0)),
        ("feet first", "right", (0, -1, 0), (1, 0, 0)),
    ],
)
def test_varian_places_the_animal_as_vnmrj_does(tmp_path, entry, lying, right, nose):
    values = {"span[]": (1, 1), "roi[]": (1, 1, 0.1), "location[]": (0, 0, 0), "orientation[]": np.eye(3)}
    write_fdf(tmp_path / "slice.fdf", np.ones((4, 4)), **values)
    write_procpar(tmp_path / "procpar", position1=entry, position2=lying)
    np.testing.assert_allclose(unit_axes(read_scan(tmp_path))[:2], [right, nose])


def test_varian_passes_over_epi_references_and_takes_any_of_its_files(tmp_path):
    folder = write_varian(DWI, tmp_path / "epi.img")
    lines = (folder / "procpar").read_text().splitlines()
    values = {lines[n].split()[0]: ["0", "0", *lines[n + 1].split()[1:]] for n in range(3, len(lines), 3)}
    write_procpar(folder / "procpar", image=[0, -2, *[1] * 9], **values)
    for path in (folder, folder / "procpar", folder / "slice002image003echo001.fdf"):
        assert_same(read_diffusion(path), DWI)


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("slice003*", "slices missing: it holds 2 of 3"),
        ("slice002image004*", "files missing"),
        ("*image009*", "8 volumes, but its header lists 9 gradients"),
        ("procpar", "has no procpar"),
    ],
)
def test_varian_with_files_missing_is_refused(tmp_path, lost, cause):
    folder = write_varian(DWI, tmp_path / "dti.img")
    for path in folder.glob(lost):
        path.unlink()
    with pytest.raises(RefusedError, match=cause):
        read_diffusion(folder)


def test_a_real_fdf_slice_is_big_endian_and_in_centimetres(shared_data):
    path = shared_data / "formats/varian-fdf-slice/test.fdf"
    image = read_scan(path)
    assert np.array_equal(image.voxels[..., 0].T.ravel(), np.frombuffer(path.read_bytes()[-4 * 256**2 :], ">f4"))
    np.testing.assert_allclose(image.spacing_mm, [40 / 256, 45 / 256, 1])


@pytest.mark.parametrize(
    ("name", "volumes", "b0", "b1"),
    [("semsdw_dual", 7, 0.732, 962.59), ("DTI_slice_mouse_9_4T_01", 14, 12.74, 1020.69)],
)
def test_a_real_procpar_gives_its_weighting(shared_data, tmp_path, name, volumes, b0, b1):
    procpar = shared_data / f"formats/varian-dti-procpar/{name}.par/procpar"
    image = read_diffusion(
        write_varian(axial_diffusion(b_values=range(volumes)), tmp_path / "dti.img", procpar=procpar)
    )
    np.testing.assert_allclose(image.b_values[:2], [b0, b1], atol=0.01)
    along_image = unit_axes(image).T @ image.b_matrices[2] @ unit_axes(image) / image.b_values[2]
    np.testing.assert_allclose(along_image, [[0, 0, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]], atol=1e-5)  # read and slice
