"""Oversized, truncated and corrupt files: a refusal that names the file, little memory, and nothing else said."""

import gzip
import re
import struct
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from cordseg.errors import RefusedError
from cordseg.io import read_diffusion, read_scan
from Testing.io.dicoms import write_dicom
from Testing.io.scans import assert_same, axial_diffusion, sagittal, slices
from Testing.io.writers import patch, write_bruker, write_nifti, write_nrrd, write_varian

SCAN, DWI = sagittal((40, 36, 3)), axial_diffusion((6, 5, 2), b_values=(0, *[1000] * 6))


def picture(path):
    Image.fromarray(slices()[0]).save(path)
    return path


SCANS = {  # by the file to damage
    "t2.nii": lambda folder: write_nifti(SCAN, folder / "t2.nii"),
    "t2.nii.gz": lambda folder: write_nifti(SCAN, folder / "t2.nii.gz"),
    "t2.nrrd": lambda folder: write_nrrd(SCAN, folder / "t2.nrrd"),
    "text.nrrd": lambda folder: write_nrrd(SCAN, folder / "text.nrrd", encoding="ascii"),
    "t2.raw": lambda folder: write_nrrd(SCAN, folder / "t2.nhdr", encoding="raw"),
    "a.png": lambda folder: picture(folder / "a.png"),
    "a.jpg": lambda folder: picture(folder / "a.jpg"),
    "a.tif": lambda folder: picture(folder / "a.tif"),
    "plain/0001.dcm": lambda folder: write_dicom(SCAN, folder / "plain"),
    "enhanced/0000.dcm": lambda folder: write_dicom(SCAN, folder / "enhanced", multiframe=True),
    "rle/0001.dcm": lambda folder: write_dicom(SCAN, folder / "rle", uid.RLELossless),
    "j2k/0001.dcm": lambda folder: write_dicom(SCAN, folder / "j2k", uid.JPEG2000Lossless),
    "ls/0001.dcm": lambda folder: write_dicom(SCAN, folder / "ls", uid.JPEGLSLossless),
    "jpeg/0001.dcm": lambda folder: write_dicom(SCAN, folder / "jpeg", uid.JPEGLosslessSV1),
    "dwi.nhdr": lambda folder: write_nrrd(DWI, folder / "dwi.nhdr"),
    "dwi.bval": lambda folder: write_nifti(DWI, folder / "dwi.nii"),
    "dwi.bvec": lambda folder: write_nifti(DWI, folder / "dwi.nii"),
    "dwi/pdata/1/2dseq": lambda folder: write_bruker(DWI, folder / "dwi"),
    "dwi/pdata/1/visu_pars": lambda folder: write_bruker(DWI, folder / "dwi"),
    "dwi/method": lambda folder: write_bruker(DWI, folder / "dwi", version=5),
    "dwi.img/slice001image001echo001.fdf": lambda folder: write_varian(DWI, folder / "dwi.img"),
    "dwi.img/procpar": lambda folder: write_varian(DWI, folder / "dwi.img"),
}


def read(path):
    return read_diffusion(path) if path.name.startswith("dwi") else read_scan(path, pixel_size_mm=0.5)


@pytest.fixture(autouse=True)
def _nothing_is_printed_or_warned(capfd, recwarn):
    yield
    assert capfd.readouterr() == ("", "")
    assert not [warning for warning in recwarn if warning.category is not DeprecationWarning]


@pytest.mark.parametrize("name", SCANS)
def test_a_file_cut_short_is_refused_by_name(tmp_path, name):
    scan, file = SCANS[name](tmp_path), tmp_path / name
    whole = file.read_bytes()
    for share in (0, 0.02, 0.2, 0.5, 0.8):
        file.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(RefusedError, match=re.escape(file.name)):
            read(scan)


@pytest.mark.parametrize("name", [name for name in SCANS if not name.startswith("jpeg")])
def test_any_damage_is_refused_or_gives_a_sound_image(tmp_path, name):
    """Seeded fuzzing. Most changes go to the start of the file, where the header is."""
    scan, file = SCANS[name](tmp_path), tmp_path / name
    whole, rng = file.read_bytes(), np.random.default_rng(zlib.crc32(name.encode()))
    insertions = [b"-", b"0", b"99999999", b"nan", b"e99", b"\n", b",", b" ", b"\0", b"\xff\xff\xff\x7f"]
    for _ in range(40):
        data = bytearray(whole)
        for at in (rng.random(rng.integers(1, 4)) ** 3 * len(data)).astype(int):
            data[at : at + rng.integers(3)] = rng.choice([rng.bytes(1), insertions[rng.integers(len(insertions))]])
        file.write_bytes(data)
        try:
            image = read(scan)
        except RefusedError as refusal:
            assert str(tmp_path) in str(refusal)
            continue
        assert np.isfinite(image.voxels).all()
        assert np.isfinite(np.linalg.inv(image.to_ras)).all()
        assert np.isfinite(getattr(image, "b_matrices", 0)).all()


@pytest.mark.parametrize("name", ["t2.nii.gz", "t2.nrrd", "a.png"])
def test_a_changed_byte_in_a_compressed_file_never_changes_a_voxel(tmp_path, name):
    scan = SCANS[name](tmp_path)
    whole, sound = scan.read_bytes(), read(scan).voxels
    for at in range(len(whole) // 2, len(whole) - 30, 29):
        scan.write_bytes(whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :])
        with suppress(RefusedError):  # now and then the change is another spelling of the same bytes
            assert np.array_equal(read(scan).voxels, sound)


@pytest.mark.parametrize(("marker", "damage"), [(b"\xff\xda", bytes(400)), (b"\xff\xc3", b"\xff" * 40)])
def test_damaged_lossless_jpeg_is_refused_though_its_decoder_only_mutters(tmp_path, marker, damage):
    scan, file = SCANS["jpeg/0001.dcm"](tmp_path), tmp_path / "jpeg/0001.dcm"
    patch(file, file.read_bytes().index(marker) + 12, damage)
    with pytest.raises(RefusedError, match=r"0001\.dcm is damaged"):
        read(scan)


def replace_in(path, old, new):
    assert old in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old, new, 1))


def png_of_size(path, side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    patch(path, 12, header + struct.pack(">I", zlib.crc32(header)))


@pytest.mark.parametrize(
    ("name", "claim"),
    [
        ("t2.nii", lambda path: patch(path, 42, np.array([30_000] * 3, "<i2"))),
        ("t2.nrrd", lambda path: replace_in(path, b"40 36 3", b"4000 3600 3000")),
        ("a.png", lambda path: png_of_size(path, 10_000)),
        ("a.png", lambda path: png_of_size(path, 100_000)),
        ("dwi/pdata/1/visu_pars", lambda path: replace_in(path, b"\n6 5\n", b"\n60000 50000\n")),
        ("dwi.img/slice001image001echo001.fdf", lambda path: replace_in(path, b"{6.0", b"{600000000.0")),
        ("dwi.bval", lambda path: path.write_bytes(b"0 " * 5_000_000)),
        ("plain/0001.dcm", lambda path: write_dicom(SCAN, path.parent, Rows=60_000, Columns=60_000)),
    ],
)
def test_a_claim_past_a_limit_is_refused_before_anything_is_allocated(tmp_path, name, claim):
    scan = SCANS[name](tmp_path)
    read(scan)
    claim(tmp_path / name)
    tracemalloc.start()
    try:
        with pytest.raises(RefusedError, match="the limit of"):
            read(scan)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_a_large_compressed_file_cut_short_is_refused_without_inflating_it(tmp_path, monkeypatch):
    path = SCANS["t2.nii"](tmp_path)
    monkeypatch.setattr("cordseg.io.inflating.SLOW_TO_INFLATE_BYTES", 0)
    (tmp_path / "t2.nii.gz").write_bytes(compressed := gzip.compress(path.read_bytes()))
    assert_same(read(tmp_path / "t2.nii.gz"), SCAN)
    (tmp_path / "t2.nii.gz").write_bytes(compressed[:-100])
    with pytest.raises(RefusedError, match="does not end where its header says"):
        read(tmp_path / "t2.nii.gz")


def test_small_files_that_unfold_without_end_are_refused(tmp_path, monkeypatch):
    scan = write_bruker(DWI, tmp_path / "dwi", VisuCoreDataMin="( 14 )\n@9999999999*(0)")
    with pytest.raises(RefusedError, match="visu_pars is damaged"):
        read(scan)
    monkeypatch.setattr("cordseg.io.dicom.frames.MAX_INFLATED_BYTES", 1000)
    with pytest.raises(RefusedError, match="for deflated DICOM"):
        read(write_dicom(SCAN, tmp_path / "deflated", uid.DeflatedExplicitVRLittleEndian))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("nothing.nii", "does not exist"), ("study.zip", "Unpack it"), ("notes.txt", "not in a format"), (".", "no scan")],
)
def test_what_is_no_scan_is_refused_with_the_cause(tmp_path, name, cause):
    for stray in ("study.zip", "notes.txt"):
        (tmp_path / stray).write_text("text")
    with pytest.raises(RefusedError, match=cause):
        read_scan(tmp_path / name)
