import hashlib
import math

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st

import cordseg
from cordseg.cervical.segments import CORD_SEGMENT
from cordseg.io.label_maps import read_segments
from cordseg.result import Segment, Segmentation
from cordseg.results.tables import cell_text, read_table, write_table
from cordseg.results.volumes import nifti, seg_nrrd
from Testing.results.scans import contents, mouse, neck, record_of, rows_of, save

OBLIQUE = np.array([[0, -0.6, 1.6, 10], [1.5, 0, 0, -20], [0, 0.8, 1.2, 5], [0, 0, 0, 1.0]])


def test_a_cervical_result_has_every_file_and_fact(tmp_path):
    scan = save(neck(), tmp_path / "neck.nii")
    result = cordseg.segment_cervical(scan, tmp_path / "out")
    record = record_of(tmp_path / "out")
    assert contents(tmp_path / "out").keys() == {"result.json", "corrections.json", *record["files"]}
    assert record["files"].keys() == {
        *("segmentation.seg.nrrd", "measurements.csv", "profile.csv", "report.html", "overlay.png", "thumbnail.jpg")
    }
    assert (record["format_version"], record["software_version"]) == (1, cordseg.__version__)
    assert (record["status"], record["warnings"]) == (result.status, list(result.warnings))
    assert (record["confirmed"], record["corrected"], record["excluded"]) == (False, False, None)
    assert record["parameters"]["method"] == "robust"
    assert record["input"]["checksum"] == hashlib.sha256(scan.read_bytes()).hexdigest()
    assert record["summary"]["narrowest_level"] == "C5-C6"
    written = [float(row["cord_ap_mm"]) for row in rows_of(tmp_path / "out" / "measurements.csv")]
    assert written == pytest.approx([row["cord_ap_mm"] for row in result.tables["measurements"]], rel=1e-5)


@pytest.mark.parametrize(("segment", "image"), [("segment_cervical", neck), ("segment_dti", mouse)])
def test_the_same_input_gives_the_same_bytes_wherever_it_lies(tmp_path, segment, image):
    for place in ("a", "b ü"):
        getattr(cordseg, segment)(save(image(), tmp_path / place / "scan.nii"), tmp_path / place / "out")
    assert contents(tmp_path / "a" / "out") == contents(tmp_path / "b ü" / "out")


def test_maps_lie_on_the_inputs_grid(tmp_path):
    result = cordseg.segment_dti(mouse(), tmp_path)
    assert result.maps.keys() >= {"ad", "rd", "md", "ra", "fa", "principal_direction"}
    for name, volume in result.maps.items():
        written = nibabel.load(tmp_path / f"{name}.nii")
        np.testing.assert_array_equal(written.get_fdata(), volume)
        np.testing.assert_allclose(written.affine, mouse().to_ras, atol=1e-5)


def test_itk_places_an_oblique_map(tmp_path):
    (tmp_path / "map.nii").write_bytes(nifti(np.arange(24.0).reshape(2, 3, 4), OBLIQUE))
    image = SimpleITK.ReadImage(tmp_path / "map.nii")
    assert image[1, 2, 0] == 20
    assert image.TransformIndexToPhysicalPoint((1, 2, 3)) == pytest.approx((OBLIQUE @ [1, 2, 3, 1])[:3] * [-1, -1, 1])


@given(st.tuples(*[st.integers(1, 5)] * 3), st.integers(1, 3), st.integers(0, 99))
def test_a_segmentation_reads_back_whole(tmp_path_factory, shape, depth, seed):
    layers = tuple(np.random.default_rng(seed).integers(0, 3, (depth, *shape), np.uint8))
    segments = tuple(
        Segment(f"S {n}-{v}", n, v, (255, 0, 51), CORD_SEGMENT.coding) for n in range(depth) for v in (1, 2)
    )
    segmentation, path = Segmentation(layers, segments), tmp_path_factory.mktemp("seg") / "s.seg.nrrd"
    path.write_bytes(seg_nrrd(segmentation, OBLIQUE))
    voxels, header = nrrd.read(str(path))
    np.testing.assert_array_equal(voxels, layers if depth > 1 else layers[0])
    np.testing.assert_allclose(header["space origin"], [-10, 20, 5])
    np.testing.assert_allclose(header["space directions"][-1], [-1.6, 0, 1.2])
    assert (header["Segment1_Color"], header["Segment1_Tags"]) == (
        "1 0 0.2",
        f"TerminologyEntry:{CORD_SEGMENT.coding.slicer_entry}|",
    )
    assert header["Segment0_Extent"].split()[1::2] == [str(size - 1) for size in shape]
    for name, mask in read_segments(path, {}).items():
        np.testing.assert_array_equal(mask.on_grid(shape, OBLIQUE), segmentation.mask(name))


@given(st.lists(st.none() | st.integers(-(10**9), 10**9) | st.floats(), min_size=1, max_size=6))
def test_numbers_survive_a_table(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("table") / "t.csv"
    write_table(path, [{"level": "C3", "value": value} for value in values])
    for row, value in zip(read_table(path), values, strict=True):
        assert row["value"] == (pytest.approx(value, rel=1e-5) if value is not None and math.isfinite(value) else None)


@given(st.sampled_from(["", " ", "\t", "\r"]), st.sampled_from("=+-@"), st.text())
def test_text_never_becomes_a_formula(space, sign, rest):
    text = f"{space}{sign}x{rest}"
    assert cell_text(text).replace("'", "") == text.replace("'", "")
    for written in (cell_text(text), cell_text(f"a;{text}")):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in written.split(";"))


def test_a_sheets_signed_numbers_stay_numbers():
    assert [cell_text(text) for text in ("-2.5", "+3", "-2,5", "-2+3")] == ["-2.5", "+3", "-2,5", "'-2+3"]


def test_numbers_are_not_escaped():
    assert [cell_text(v) for v in (-1.5, np.float32(-0.0), np.int64(-3), np.True_)] == ["-1.5", "0.0", "-3", "true"]
