"""Store what a release writes, for test_releases.py: `python make.py ARCHIVE.tar.xz`, with its checkout on PYTHONPATH.

It works in /study, so that no path of the computer that it ran on is stored.
"""

import shutil
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import cordseg
from cordseg.cervical import phantom as necks
from cordseg.cervical import pipeline as cervical
from cordseg.dti import phantom as mice
from cordseg.dti import pipeline as dti
from cordseg.dti.corrections import Corrections
from cordseg.edited_mask import EditedMask
from Testing.io.dicoms import write_dicom
from Testing.io.writers import write_nifti

STUDY = Path("/study")
PATIENT = {"PatientName": "García^José", "PatientID": "MRN7734120", "StudyDate": "20240312"}


def coarse(image):
    """Whole numbers, which pack small."""
    return replace(image, voxels=(image.voxels * (200 / image.voxels.max())).round())


def review(folder, method, confirmed, excluded, parameters, **edits):
    """Paint the cord, correct and confirm one scan, and exclude another."""
    worklist = cordseg.Worklist(folder)
    entries = {entry.subject: entry for entry in worklist.entries}
    case = worklist.load(entries[confirmed])
    pipeline = method.Pipeline(case.image, replace(case.parameters, **parameters))
    cord = pipeline.run(case.corrections).segmentation.mask("Spinal cord")
    painted = (EditedMask.from_array("Spinal cord", cord, case.image.to_ras),)
    worklist.save(entries[confirmed], pipeline.run(replace(case.corrections, masks=painted, confirmed=True, **edits)))
    worklist.exclude(entries[excluded], "It moved.")


def make_necks(folder):
    neck = coarse(necks.make_phantom(stenosis={"C5-C6": 0.55}, slices=1, pixel_mm=0.9, field_mm=180).image)
    for name in "abc":
        write_nifti(neck, folder / f"{name}.nii", "i2")
    write_dicom(neck, folder / "GARCIA_JOSE", **PATIENT)
    (folder / "cut.nii").write_bytes((folder / "a.nii").read_bytes()[:900])
    rows = ["a.nii,A,mild,0,f", "b.nii,B,mild,0,m", "c.nii,C,severe,0,f", "GARCIA_JOSE,D,severe,0,m", "cut.nii,E,,,"]
    (folder / "sheet.csv").write_text("\n".join(["path,subject,group,day,sex", *rows]))
    cordseg.run_batch("cervical", folder / "sheet.csv", folder / "batch", jobs=1)
    review(folder / "batch", cervical, "A", "C", {}, shift=1)
    worklist = cordseg.Worklist(folder / "batch")
    worklist.confirm(worklist.entries[3])
    cordseg.segment_cervical(folder / "a.nii", folder / "single", corrections=folder / "batch/scans/a/corrections.json")


def make_mice(folder):
    for seed, (name, injury) in enumerate({"a": 0.6, "b": 0, "c": 0}.items()):
        image = mice.make_phantom(injury=injury, slices=1, size=72, seed=seed).image
        write_nifti(coarse(image), folder / f"{name}.nii", "i2")
    (folder / "sheet.csv").write_text("path,subject,group,day\na.nii,A,contused,7\nb.nii,B,sham,7\nc.nii,C,sham,7")
    cordseg.run_batch("dti", folder / "sheet.csv", folder / "batch", jobs=1, threshold_from_controls=True)
    review(folder / "batch", dti, "A", "C", {"spatial_weight": 2.0}, dorsal=(1.0, 0.0, 0.0))
    cordseg.segment_dti(folder / "a.nii", folder / "single", corrections=Corrections(dorsal=(1, 0, 0), confirmed=True))


def anonymous(member):
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    STUDY.mkdir()
    try:
        for workflow, make in {"cervical": make_necks, "dti": make_mice}.items():
            (STUDY / workflow).mkdir()
            make(STUDY / workflow)
        with tarfile.open(sys.argv[1], "w:xz") as archive:
            archive.add(STUDY, ".", filter=anonymous)
    finally:
        shutil.rmtree(STUDY)
