"""The patient, the study and the images that the results refer to."""

from dataclasses import dataclass

import numpy as np
from pydicom import Dataset
from pydicom.uid import MRImageStorage
from pydicom.valuerep import DS

from cordseg.errors import RefusedError
from cordseg.image import Image, Images, grids, main_image, transform
from cordseg.io.dicom.frames import read_start
from cordseg.io.guards import parsing
from cordseg.io.stored import LPS_TO_RAS
from cordseg.origin import Origin, SourceFrame
from cordseg.results.dicom.marks import uid_of

_ALWAYS_PRESENT = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
"""Of the Patient and General Study modules (DICOM PS3.3, C.7.1.1 and C.7.2.1); empty if the scan lacks them."""
_COPIED = ("IssuerOfPatientID", "StudyDescription", "PatientAge", "LossyImageCompression")
_IMAGE_GROUP = 0x0028


@dataclass(frozen=True, eq=False)
class SourceSlab:
    """One grid of a DICOM series. Its slices lie along the third axis."""

    image_name: str
    image: Image
    origin: Origin

    def frame(self, k: int) -> SourceFrame:
        """A diffusion scan's slice is referred to in its first volume."""
        return self.origin.frames[k][0]

    def index_of(self, ras: np.ndarray) -> np.ndarray:
        return transform(np.linalg.inv(self.image.to_ras), ras)


@dataclass(frozen=True, eq=False)
class Sources:
    study: Dataset
    """The patient's and the study's attributes."""
    slabs: dict[str, SourceSlab]
    """By the name of their grid: those of the scan's study that can be referred to."""

    @classmethod
    def of(cls, images: Images) -> "Sources":
        names = {slab: name for name, image in images.items() for slab in image.slabs}
        scan = main_image(images).origin
        assert scan is not None
        slabs = {
            grid: SourceSlab(names[slab], slab, slab.origin)
            for grid, slab in grids(images).items()
            if slab.origin and slab.origin.is_citable and slab.origin.study_uid == scan.study_uid
        }
        return cls(_study(scan), slabs)

    def nearest(self, image_name: str, ras: np.ndarray) -> tuple[SourceSlab, int] | None:
        """The slab and the slice of an image that lie nearest to a point; None if that image is not DICOM."""
        found = []
        for slab in self.slabs.values():
            if slab.image_name == image_name:
                place = slab.index_of(ras)[2]
                k = int(np.clip(round(place), 0, slab.image.shape[2] - 1))
                found.append((abs(place - k) * slab.image.spacing_mm[2], slab, k))
        return min(found, key=lambda each: each[0])[1:] if found else None

    def instance(self, slab: SourceSlab, k: int) -> Dataset:
        """What highdicom needs to know of the file that holds a slice."""
        frame, dataset = slab.frame(k), Dataset()
        dataset.update(self.study)
        dataset.Modality, dataset.SeriesInstanceUID = "MR", slab.origin.series_uid
        dataset.SOPClassUID, dataset.SOPInstanceUID = frame.sop_class_uid or MRImageStorage, frame.sop_instance_uid
        return dataset

    def classic_image(self, slab: SourceSlab, k: int) -> Dataset:
        """A slice as a file of its own, whether it came from one, from an enhanced file or from a mosaic."""
        dataset, image = self.instance(slab, k), slab.image
        to_lps, spacing_mm = (LPS_TO_RAS @ image.to_ras)[:3], image.spacing_mm
        cosines = (to_lps[:, :2] / spacing_mm[:2]).T
        dataset.SOPClassUID, dataset.SOPInstanceUID = MRImageStorage, f"2.25.{k + 1}"
        dataset.FrameOfReferenceUID = slab.origin.frame_of_reference_uid or uid_of("frame", slab.origin.study_uid)
        dataset.Columns, dataset.Rows = image.shape[:2]
        dataset.ImageOrientationPatient = _decimals(cosines.ravel())
        dataset.ImagePositionPatient = _decimals(to_lps @ [0, 0, k, 1])
        dataset.PixelSpacing = _decimals(spacing_mm[1::-1])
        (dataset.SliceThickness,) = _decimals(np.abs([to_lps[:, 2] @ np.cross(*cosines)]))
        dataset.SpacingBetweenSlices = dataset.SliceThickness
        return dataset


def _decimals(values: np.ndarray) -> list[DS]:  # type: ignore[valid-type]
    return [DS(f"{value + 0.0:.10g}") for value in values.round(10)]


def _study(origin: Origin) -> Dataset:
    frame, study = origin.frames[0][0], Dataset()
    with parsing(frame.path):
        header = read_start(frame.path, _IMAGE_GROUP)
        if (header.get("SOPInstanceUID"), header.get("StudyInstanceUID")) != (frame.sop_instance_uid, origin.study_uid):
            raise RefusedError("The scan's DICOM files have changed since they were read. Load the scan again.")
        study.StudyInstanceUID = origin.study_uid
        for keyword in (*_ALWAYS_PRESENT, *_COPIED):
            if (value := header.get(keyword)) or keyword in _ALWAYS_PRESENT:
                setattr(study, keyword, str(value or ""))  # as text, since the results have their own character set
    return study
