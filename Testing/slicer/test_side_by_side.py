"""Slicer loads a scan with its own readers, and our segmentation beside it: they must lie on the same anatomy."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import SimpleITK as sitk
import slicer
import vtk
from nibabel.affines import from_matvec
from nibabel.eulerangles import euler2mat
from pydicom import uid
from vtk.util.numpy_support import vtk_to_numpy

from cordseg import segment_cervical, segment_dti
from cordseg.cervical import phantom as cervical
from cordseg.dti import phantom as dti
from cordseg.image import transform
from Testing.io.dicoms import write_dicom
from Testing.io.scans import assert_same, axial_diffusion, reordered, sagittal
from Testing.io.writers import write_bruker, write_nifti, write_nrrd, write_varian

TILT = from_matvec(euler2mat(0.06, -0.1, 0.12), [11, -40, 73])
MOVED = from_matvec(np.eye(3), [0, 15, 0])


def stored_oddly(image):
    """Oblique, in whole numbers, and with its thick axis last and reversed."""
    turned = replace(image, voxels=(image.voxels / image.voxels.max() * 4000).round(), to_ras=TILT @ image.to_ras)
    return reordered(turned, (tuple(np.argsort(image.spacing_mm, kind="stable")[[1, 0, 2]]), (True, False, True)))


def matrix_of(getter):
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def load(scan):
    """As Add Data does, or for a folder as the DICOM module does."""
    if not scan.is_dir():
        return slicer.modules.volumes.logic().AddArchetypeVolume(str(scan), "scan", 0)
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(scan))
    reader = slicer.vtkITKArchetypeImageSeriesScalarReader()
    reader.SetArchetype(files[0])
    for file in files:
        reader.AddFileName(file)
    reader.SetSingleFile(0)
    reader.SetOutputScalarTypeToFloat()
    reader.SetDesiredCoordinateOrientationToNative()
    reader.SetUseNativeOriginOn()
    reader.Update()
    voxels = reader.GetOutput()
    voxels.SetSpacing(1, 1, 1)
    voxels.SetOrigin(0, 0, 0)
    volume = slicer.vtkMRMLScalarVolumeNode()
    volume.SetAndObserveImageData(voxels)
    volume.SetRASToIJKMatrix(reader.GetRasToIjkMatrix())
    return volume


def assert_lies_on_the_same_voxels(scan, out, result):
    """Under each voxel of the cord, as Slicer places both, Slicer finds the value that we segmented."""
    volume = load(scan)
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(out / "segmentation.seg.nrrd"))
    labels = slicer.vtkOrientedImageData()
    node.GetBinaryLabelmapRepresentation(node.GetSegmentation().GetSegmentIdBySegmentName("Spinal cord"), labels)
    inside = vtk_to_numpy(labels.GetPointData().GetScalars()).reshape(labels.GetDimensions()[::-1]).T
    ras = transform(matrix_of(labels.GetImageToWorldMatrix), np.argwhere(inside) + labels.GetExtent()[::2])
    index = transform(matrix_of(volume.GetRASToIJKMatrix), ras)
    np.testing.assert_allclose(index, index.round(), atol=0.05)

    theirs = slicer.util.arrayFromVolume(volume)[tuple(index.round().astype(int).T[::-1])]
    ours = result.image.voxels[result.segmentation.mask("Spinal cord")]
    assert len(ours) > 500
    np.testing.assert_allclose(np.sort(theirs, axis=0), np.sort(ours, axis=0), atol=1e-3)


@pytest.mark.parametrize(
    "write",
    [
        lambda image, folder: write_nifti(image, folder / "t2.nii.gz"),
        lambda image, folder: write_nifti(
            image, folder / "t2.nii", change=lambda h: h.set_sform(MOVED @ image.to_ras, 1)
        ),
        lambda image, folder: write_nifti(
            image, folder / "t2.nii", change=lambda h: h.set_sform(MOVED @ image.to_ras, 2)
        ),
        lambda image, folder: write_nrrd(image, folder / "t2.nhdr", space="right-anterior-superior"),
        lambda image, folder: write_dicom(image, folder / "dicom"),
    ],
    ids=["NIfTI", "sform wins", "qform wins", "NRRD", "DICOM"],
)
def test_a_cervical_segmentation_lies_on_the_scan(tmp_path, write):
    scan = write(stored_oddly(cervical.make_phantom(slices=5).image), tmp_path)
    result = segment_cervical(scan, tmp_path / "out")
    assert_lies_on_the_same_voxels(scan, tmp_path / "out", result)


def test_a_diffusion_segmentation_lies_on_the_scan(tmp_path):
    image = stored_oddly(dti.make_phantom(slices=3, size=128).image)
    image = replace(image, b_matrices=TILT[:3, :3] @ image.b_matrices @ TILT[:3, :3].T)
    scan = write_nrrd(image, tmp_path / "dwi.nrrd", frame=euler2mat(1, 2, 3), list_axis=0)
    assert_lies_on_the_same_voxels(scan, tmp_path / "out", segment_dti(scan, tmp_path / "out"))


@pytest.mark.parametrize(
    ("module", "image", "write"),
    [
        ("CervicalCordSeg", sagittal((40, 36, 3)), partial(write_dicom, syntax=uid.JPEGLosslessSV1, multiframe=True)),
        ("DTICordSeg", axial_diffusion(), write_dicom),
        ("DTICordSeg", axial_diffusion(), write_bruker),
        ("DTICordSeg", axial_diffusion(), write_varian),
    ],
    ids=["compressed DICOM", "diffusion DICOM", "Bruker", "Varian"],
)
def test_the_modules_load_what_slicer_cannot(tmp_path, open_module, module, image, write):
    logic = open_module(module).logic
    logic.load(write(image, tmp_path / "scan"))
    assert_same(logic.image, image)
