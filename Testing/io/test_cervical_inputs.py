"""The same neck, stored in other ways, from its file to its measures."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from PIL import Image
from pydicom import uid

from cordseg import segment_cervical
from cordseg.cervical.phantom import make_phantom
from cordseg.cli import main
from cordseg.errors import RefusedError
from Testing.io.dicoms import write_dicom
from Testing.io.scans import orders, reordered
from Testing.io.writers import write_nifti, write_nrrd

STENOSIS = {"C5-C6": 0.62}
EXACT_MM, CLOSE_MM, RESAMPLED_MM = 0.02, 0.15, 0.5


def phantom(**keywords):
    """In whole numbers to 255, so that every format holds it without loss."""
    image = make_phantom(stenosis=STENOSIS, **{"slices": 7} | keywords).image
    return replace(image, voxels=(image.voxels / image.voxels.max() * 255).round().astype("f4"))


def facing_left(image):
    """Columns run backwards, rows downwards, slices to the right."""
    axes = np.abs(image.to_ras[:3, :3]).argmax(axis=1)[[1, 2, 0]]
    return reordered(image, (tuple(axes), tuple(image.to_ras[[1, 2, 0], axes] * [-1, -1, 1] < 0)))


@pytest.fixture(scope="module")
def neck():
    return facing_left(phantom())


@pytest.fixture(scope="module")
def clean(neck):
    result = segment_cervical(neck)
    assert (result.status, result.summary["narrowest_level"]) == ("ok", "C5-C6")
    return result


def assert_same_measures(result, clean, mm, status="ok"):
    found, wanted = ({row["level"]: row for row in it.tables["measurements"]} for it in (result, clean))
    for level in [level for level in wanted if level[:2] in ("C3", "C4", "C5", "C6")]:
        for column in ("cord_ap_mm", "canal_ap_mm"):
            assert found[level][column] == pytest.approx(wanted[level][column], abs=mm), (level, column)
        assert found[level]["kang_grade"] == wanted[level]["kang_grade"]
    assert result.status == status, result.warnings


def write_slices(image, path, **keywords):
    """DICOM is sliced across its thick axis."""
    thin = np.argsort(image.spacing_mm, kind="stable")
    return write_dicom(reordered(image, ((*sorted(thin[:2]), thin[2]), (False,) * 3)), path, **keywords)


@settings(max_examples=14)
@given(
    orders,
    st.sampled_from(
        [
            lambda image, folder: write_nifti(image, folder / "t2.nii", "u1"),
            lambda image, folder: write_nifti(image, folder / "t2.nii.gz", "i2", order=">"),
            lambda image, folder: write_nifti(replace(image, voxels=image.voxels / 255), folder / "t2.nii", "f8"),
            lambda image, folder: write_nrrd(image, folder / "t2.nhdr", "u2"),
            lambda image, folder: write_slices(image, folder),
            lambda image, folder: write_slices(image, folder, multiframe=True),
            lambda image, folder: write_slices(image, folder, syntax=uid.JPEG2000Lossless),
        ]
    ),
)
def test_any_lossless_encoding_gives_the_same_measures(tmp_path_factory, neck, clean, order, write):
    path = write(reordered(neck, order), tmp_path_factory.mktemp("neck"))
    assert_same_measures(segment_cervical(path), clean, EXACT_MM)


def with_dropouts(image):
    voxels = image.voxels.copy()
    voxels[np.random.default_rng(0).random(voxels.shape) < 0.001] = np.nan
    return replace(image, voxels=voxels)


def cropped(image, columns=slice(0, None), rows=slice(0, None), slices=slice(0, None)):
    start = from_matvec(np.eye(3), [columns.start, rows.start, slices.start])
    return replace(image, voxels=image.voxels[columns, rows, slices], to_ras=image.to_ras @ start)


FORMS = {
    "oblique": lambda image: replace(image, to_ras=from_matvec(euler2mat(0.1, 0.1, 0.15), [9, 80, -7]) @ image.to_ras),
    "rounded": lambda image: replace(image, to_ras=(from_matvec(euler2mat(0.03, 0.02, 0)) @ image.to_ras).round(3)),
    "sheared": lambda image: replace(image, to_ras=image.to_ras @ (np.eye(4) + 0.003 * np.eye(4, k=1))),
    "offset": lambda image: replace(image, voxels=image.voxels * 13.7 - 1024),
    "dropouts": with_dropouts,
    "one slice": lambda image: cropped(image, slices=slice(3, 4)),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_headers_and_values_give_the_same_measures(tmp_path, neck, clean, form):
    assert_same_measures(segment_cervical(write_nifti(FORMS[form](neck), tmp_path / "t2.nii")), clean, CLOSE_MM)


def test_a_tight_crop_gives_the_same_measures(tmp_path, neck, clean):
    where = np.argwhere(np.any(clean.segmentation.layers, axis=0))
    columns, rows = (slice(where[:, axis].min() - 8, where[:, axis].max() + 9) for axis in (0, 1))
    result = segment_cervical(write_nifti(cropped(neck, columns, rows), tmp_path / "t2.nii"))
    assert_same_measures(result, clean, CLOSE_MM, result.status)


@pytest.mark.parametrize(
    "keywords", [{"field_mm": 480}, {"pixel_mm": 0.9, "slice_mm": 0.9, "slices": 41}], ids=["whole spine", "isotropic"]
)
def test_other_fields_and_voxels_give_the_same_measures(tmp_path, clean, keywords):
    assert_same_measures(segment_cervical(write_nifti(phantom(**keywords), tmp_path / "t2.nii")), clean, RESAMPLED_MM)


@pytest.mark.parametrize("facing", [1, -1])
@pytest.mark.parametrize("name", ["3.png", "."])
def test_pictures_facing_either_way_give_the_same_measures(tmp_path, neck, clean, name, facing):
    for n, plane in enumerate(neck.voxels[::facing].T):
        Image.fromarray(plane.astype("u1")).save(tmp_path / f"{n}.png")
    assert_same_measures(segment_cervical(tmp_path / name, pixel_size_mm=neck.spacing_mm[0]), clean, CLOSE_MM)


def test_disagreeing_orientations_give_review(tmp_path, neck, clean):
    path = write_nifti(neck, tmp_path / "t2.nii", change=lambda header: header.set_sform(np.eye(4), 2))
    assert_same_measures(segment_cervical(path), clean, EXACT_MM, "review")


def test_the_command_names_the_series_and_a_refusal_leaves_earlier_results_alone(tmp_path, neck, capfd):
    study, out = tmp_path / "étude 頸椎", tmp_path / "résultat 1"
    write_slices(neck, study / "4", number=4)
    write_slices(neck, study / "5", number=5)
    assert main(["cervical", str(study), "-o", str(out)]) == 2
    assert "--series" in capfd.readouterr().err
    assert main(["cervical", str(study), "-o", str(out), "--series", "5"]) == 0
    assert "DICOM series 5 (sagittal" in json.dumps(json.loads((out / "result.json").read_bytes()))
    written = {path: path.read_bytes() for path in out.iterdir()}
    assert not any(b"Example" in data or b"X0012345" in data for data in written.values())

    (study / "5/0002.dcm").write_bytes((study / "5/0002.dcm").read_bytes()[:5000])
    capfd.readouterr()
    assert main(["cervical", str(study / "5"), "-o", str(out)]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert "0002.dcm is damaged" in line
    assert {path: path.read_bytes() for path in out.iterdir()} == written

    assert main(["cervical", str(study / "4"), "-o", str(out / "result.json/below")]) == 2
    assert "result.json" in capfd.readouterr().err


def assert_never_ok(path, **options):
    try:
        result = segment_cervical(path, **options)
    except RefusedError as refusal:
        assert str(refusal)
    else:
        assert result.status == "review"


@pytest.mark.parametrize("value", [0, 100])
def test_a_blank_image_is_refused(tmp_path, neck, value):
    with pytest.raises(RefusedError):
        segment_cervical(write_nifti(replace(neck, voxels=np.full_like(neck.voxels, value)), tmp_path / "t2.nii"))


def test_real_scans_of_other_contrasts_regions_and_planes_are_never_ok(shared_data):
    for reference in sorted(shared_data.glob("cervical/unsuitable-*/reference.json")):
        about = json.loads(reference.read_text())
        assert_never_ok(reference.with_name(about["image"]), pixel_size_mm=about.get("pixel_mm", 0))
