"""Mosaics, and gradients in each maker's private tags."""

import math
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.dataset import Dataset

from cordseg.io import read_diffusion, read_scan
from cordseg.results.dicom import check
from Testing.io.dicoms import frames_of, save
from Testing.io.scans import assert_same, axial_diffusion, orders, reordered, sagittal

DWI = axial_diffusion((6, 4, 5), b_values=(0, *[1000] * 6, 250))


def add(frame, group, creator, **elements):
    block = frame.private_block(group, creator, create=True)
    for name, (kind, value) in elements.items():
        block.add_new(int(name[1:], 16), kind, value)


def along_image_axes(frame, direction):
    cosines = np.reshape(frame.ImageOrientationPatient, (2, 3))
    return np.vstack([cosines, np.cross(*cosines)]) @ direction


def csa(**tags):
    data = b"SV10\4\3\2\1" + struct.pack("<2I", len(tags), 77)
    for name, values in tags.items():
        data += struct.pack("<64si4s3i", name.encode(), len(values), b"FD", 4, len(values), 77)
        data += b"".join(struct.pack("<4i16s", 16, 16, 77, 16, f"{value:.8f}".encode()) for value in values)
    return data


def siemens(frame, b, direction):
    frame.Manufacturer = "SIEMENS"
    add(frame, 0x19, "SIEMENS MR HEADER", x0C=("IS", round(b)), x0E=("FD", list(direction) if b else None))


def siemens_matrix(frame, b, direction):
    frame.Manufacturer = "Siemens Healthineers"
    terms = (b * np.outer(direction, direction))[np.triu_indices(3)]
    add(frame, 0x19, "SIEMENS MR HEADER", x0C=("IS", round(b)), x27=("FD", list(terms)))


def siemens_csa(frame, b, direction):
    frame.Manufacturer, frame.ImageType = "SIEMENS", ["ORIGINAL", "PRIMARY", "DIFFUSION"]
    add(frame, 0x29, "SIEMENS CSA HEADER", x10=("OB", csa(B_value=[b], DiffusionGradientDirection=direction)))


def philips(frame, b, direction):
    frame.Manufacturer = "Philips Medical Systems"
    add(frame, 0x2001, "Philips Imaging DD 001", x03=("FL", b))
    add(frame, 0x2005, "Philips MR Imaging DD 001", **{f"xB{n}": ("FL", part) for n, part in enumerate(direction)})


def general_electric(frame, b, direction):
    """It states the greatest b-value throughout, and shortens the direction."""
    frame.Manufacturer, frame.ScanningSequence = "GE MEDICAL SYSTEMS", ["EP", "SE"]
    frame.InPlanePhaseEncodingDirection = "COL"
    logical = along_image_axes(frame, direction) * [-1, -1, 1] * math.sqrt(b / 1000)
    add(frame, 0x19, "GEMS_ACQU_01", **{f"xB{n}": ("DS", f"{x:.7f}") for n, x in zip("BCD", logical, strict=True)})
    add(frame, 0x43, "GEMS_PARM_01", x39=("IS", [10**9 + 1000 * bool(b), 8, 0, 0]))


def canon(frame, b, direction):
    frame.Manufacturer, frame.InPlanePhaseEncodingDirection = "CANON_MEC", "COL"
    x, y, z = along_image_axes(frame, direction)
    if b:
        frame.DiffusionBValue, frame.ImageComments = b, f"b={b:.0f}({y:.6f},{x:.6f},{z:.6f})"


def uih(frame, b, direction):
    frame.Manufacturer = "UIH"
    add(frame, 0x65, "Image Private Header", x09=("FD", b), x37=("FD", list(along_image_axes(frame, direction))))


def privately(scan, maker):
    frames = frames_of(scan, RescaleSlope=1)
    for n, frame in enumerate(frames):
        volume, k = divmod(n, scan.shape[2])
        frame.set_pixel_data((scan.voxels[:, :, k, volume].T + 3).astype("u2"), "MONOCHROME2", 16)
        maker(frame, frame.pop("DiffusionBValue").value, list(frame.pop("DiffusionGradientOrientation").value))
    return frames


def tiled(frames, square):
    across = math.ceil(math.sqrt(len(frames)))
    down = across if square else math.ceil(len(frames) / across)
    tiles = [frame.pixel_array for frame in frames]
    tiles += [0 * tiles[0]] * (across * down - len(tiles))
    frames[0].set_pixel_data(np.block([tiles[n * across :][:across] for n in range(down)]), "MONOCHROME2", 16)
    return frames[0]


def mosaics(scan, with_csa=True):
    frames, count, made = privately(scan, siemens), scan.shape[2], []
    for first in range(0, len(frames), count):
        step = np.subtract(frames[first + 1].ImagePositionPatient, frames[first].ImagePositionPatient)
        mosaic = tiled(frames[first : first + count], square=True)
        margins_mm = np.subtract((mosaic.Columns, mosaic.Rows), scan.shape[:2]) / 2 * scan.spacing_mm[:2]
        corner = mosaic.ImagePositionPatient - margins_mm @ np.reshape(mosaic.ImageOrientationPatient, (2, 3))
        mosaic.ImagePositionPatient, mosaic.ImageType = corner.round(5).tolist(), ["ORIGINAL", "PRIMARY", "MOSAIC"]
        mosaic.SpacingBetweenSlices = round(scan.spacing_mm[2], 6)
        add(mosaic, 0x19, "SIEMENS MR HEADER", x0A=("US", count))
        if with_csa:
            add(mosaic, 0x29, "SIEMENS CSA HEADER", x10=("OB", csa(SliceNormalVector=step / np.linalg.norm(step))))
        made.append(mosaic)
    return made


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("maker", [siemens, siemens_matrix, siemens_csa, philips, general_electric, canon, uih])
def test_private_gradients_read_as_the_standard_ones(tmp_path, maker, syntax):
    assert_same(read_diffusion(save(privately(DWI, maker), tmp_path, syntax)), DWI)


def test_signs_that_no_real_scan_has_confirmed_ask_for_review(tmp_path):
    frames = privately(reordered(DWI, ((0, 2, 1), (False,) * 3)), general_electric)
    assert "principal direction" in read_diffusion(save(frames, tmp_path)).warnings[0]


@settings(max_examples=10)
@given(orders, st.sampled_from([uid.ExplicitVRLittleEndian, uid.RLELossless]))
def test_a_mosaic_in_any_plane_and_order_reads_as_its_slices(tmp_path_factory, order, syntax):
    image = read_diffusion(save(mosaics(reordered(DWI, order)), tmp_path_factory.mktemp("mosaic"), syntax))
    assert_same(image, DWI)
    check({"scan": image})


def test_a_mosaic_without_its_csa_header_asks_for_review(tmp_path):
    assert_same(read_diffusion(save(mosaics(DWI, with_csa=False), tmp_path)), DWI, warnings=1)


def test_mosaics_do_not_disturb_a_studys_t2_and_one_alone_is_a_volume(tmp_path):
    save(frames_of(sagittal(), 5), tmp_path / "t2")
    save(mosaics(DWI), tmp_path / "dwi")
    assert_same(read_scan(tmp_path), sagittal())
    assert read_scan(save(mosaics(DWI)[:1], tmp_path / "b0")).shape == DWI.shape


def test_a_uih_grid_reads_as_its_slices(tmp_path):
    frames, grids = privately(DWI, uih), []
    for first in range(0, len(frames), 5):
        places = [Dataset() for _ in range(5)]
        for place, frame in zip(places, frames[first:], strict=False):
            place.ImagePositionPatient = frame.ImagePositionPatient
        grids.append(grid := tiled(frames[first : first + 5], square=False))
        grid.ImageType = ["ORIGINAL", "PRIMARY", "VFRAME"]
        add(grid, 0x65, "Image Private Header", x51=("SQ", places))
    assert_same(read_diffusion(save(grids, tmp_path)), DWI)
