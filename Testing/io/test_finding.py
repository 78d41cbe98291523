"""Finding the scans in a folder, and the checksum that tells when one has changed."""

import hashlib
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from cordseg import segment_dti
from cordseg.dti.phantom import make_phantom
from cordseg.io import checksum, find_scans
from cordseg.workflows import CERVICAL, DTI, WORKFLOWS
from Testing.io.dicoms import write_dicom
from Testing.io.scans import axial_diffusion, sagittal, slices
from Testing.io.writers import write_bruker, write_nifti, write_nrrd, write_varian

SCAN, DWI = sagittal((4, 4, 2)), axial_diffusion((4, 4, 2))


def found(root, workflow):
    return sorted(path.relative_to(root).as_posix() for path in WORKFLOWS[workflow].find(root))


def put(root, image, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        write_nifti(image, root / name)


def test_a_bids_tree_gives_its_raw_scans(tmp_path):
    t2 = ["sub-01/anat/sub-01_T2w.nii.gz", "sub-02/ses-1/anat/sub-02_ses-1_acq-sag_T2w.nii"]
    put(tmp_path, SCAN, *t2, "sub-01/anat/sub-01_T1w.nii.gz", "sub-01/anat/sub-01_acq-axial_T2w.nii.gz")
    put(tmp_path, SCAN, "derivatives/labels/sub-01/anat/sub-01_T2w.nii.gz", "sub-03/anat/sub-03_T1w.nii")
    put(tmp_path, DWI, "sub-01/dwi/sub-01_dwi.nii.gz")
    assert found(tmp_path, "cervical") == t2
    assert found(tmp_path / "sub-01", "cervical") == ["anat/sub-01_T2w.nii.gz"]
    assert found(tmp_path, "dti") == ["sub-01/dwi/sub-01_dwi.nii.gz"]


def test_a_mixed_folder_gives_each_workflow_its_own_and_the_unreadable(tmp_path):
    put(tmp_path, SCAN, "a/t2.nii.gz", "a/t2_seg.nii.gz", "out/a/fa.nii.gz")
    put(tmp_path, DWI, "b/dwi.nii")
    for name in ("out/a/overlay.png", "broken.nii", "a/notes.png"):
        (tmp_path / name).write_text("{}")
    (tmp_path / "out/a/result.json").write_text('{"files": {"overlay.png": 2, "fa.nii.gz": 99}}')
    write_nrrd(DWI, tmp_path / "b/other.nhdr")
    write_bruker(SCAN, tmp_path / "pv/1")
    write_bruker(DWI, tmp_path / "pv/2")
    write_varian(DWI, tmp_path / "vnmr/dti.img")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    assert found(tmp_path, "cervical") == ["a/t2.nii.gz", "broken.nii", "pv/1"]
    assert found(tmp_path, "dti") == ["b/dwi.nii", "b/other.nhdr", "broken.nii", "pv/2", "vnmr/dti.img"]
    assert find_scans(tmp_path / "a/t2_seg.nii.gz", "dti") == [tmp_path / "a/t2_seg.nii.gz"]


def test_a_scan_is_still_found_once_its_result_lies_beside_it(tmp_path):
    scan = write_nifti(make_phantom(slices=1, size=96).image, tmp_path / "dwi.nii")
    segment_dti(scan, tmp_path)
    assert DTI.find(tmp_path) == [scan]
    assert CERVICAL.find(tmp_path) == []


def test_the_outermost_folder_of_a_dicom_study_is_one_scan(tmp_path):
    for study, place in (("1", "anna/2020"), ("2", "anna/2024"), ("3", "ben/export")):
        for number in (1, 2):
            write_dicom(SCAN, tmp_path / place / f"SE{number}", name="IM{}", study=study, number=number)
    for study in "45":
        write_dicom(SCAN, tmp_path / "enhanced", multiframe=True, name=f"{study}.dcm", study=study)
    assert found(tmp_path, "cervical") == ["anna/2020", "anna/2024", "ben", "enhanced/4.dcm", "enhanced/5.dcm"]


def test_pictures_are_one_scan_only_if_they_look_like_neighbouring_slices(tmp_path):
    for folder in ("stack", "patients"):
        (tmp_path / folder).mkdir()
        for n in range(3):
            Image.fromarray(slices()[n] if folder == "stack" else slices(seed=n)[0]).save(
                tmp_path / folder / f"{n}.png"
            )
    assert found(tmp_path, "cervical") == ["patients/0.png", "patients/1.png", "patients/2.png", "stack"]


def test_a_lone_files_checksum_is_its_sha256(tmp_path):
    path = write_nifti(SCAN, tmp_path / "t2.nii")
    assert checksum(path, series="", pixel_size_mm=0) == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("write", "name", "part"),
    [
        (write_nifti, "dwi.nii", "dwi.bvec"),
        (write_nrrd, "dwi.nhdr", "dwi.raw.gz"),
        (write_dicom, "dwi", "dwi/0003.dcm"),
        (write_bruker, "7", "7/method"),
        (write_varian, "dti.img", "dti.img/procpar"),
    ],
)
def test_the_checksum_follows_every_file_read_and_nothing_else(tmp_path, write, name, part):
    (tmp_path / "a").mkdir()
    before = checksum(write(DWI, tmp_path / "a" / name))
    moved = shutil.copytree(tmp_path / "a", tmp_path / "b")
    (moved / part).with_name("report.html").write_text("a result written beside the scan")
    assert checksum(moved / name) == before
    with (moved / part).open("ab") as file:
        file.write(b"\n")
    assert checksum(moved / name) != before


def test_only_the_library_of_the_format_read_is_loaded(tmp_path):
    script = """if True:
        import sys, cordseg.io, cordseg.workflows, cordseg.io.options
        heavy = {"numpy", "scipy", "SimpleITK", "pydicom", "PIL", "brukerapi"}
        print(*heavy.intersection(sys.modules), end=";")
        cordseg.io.read_diffusion(sys.argv[1])
        print(*heavy.intersection(sys.modules), end="")
    """
    path = write_nifti(DWI, tmp_path / "dwi.nii.gz")
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == ";numpy"
