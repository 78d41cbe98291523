"""A scan saved as DICOM: classic or enhanced, plain or compressed."""

import tempfile
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate, generate_frames

from cordseg.image import DiffusionImage
from Testing.io.scans import directions_of, unit_axes

TO_LPS = np.array([-1.0, -1.0, 1.0])
PATIENT = {"PatientName": "Example^Patient", "PatientID": "X0012345", "PatientBirthDate": "19610203"}
_GROUPS = {
    "PlanePositionSequence": ["ImagePositionPatient"],
    "PixelValueTransformationSequence": ["RescaleSlope", "RescaleIntercept"],
    "FrameContentSequence": ["TemporalPositionIndex"],
    "MRImageFrameTypeSequence": ["AcquisitionContrast"],
    "MREchoSequence": ["EffectiveEchoTime"],
    "MRDiffusionSequence": ["DiffusionBValue", "DiffusionGradientDirectionSequence"],
}
_SHARED_GROUPS = {
    "PlaneOrientationSequence": ["ImageOrientationPatient"],
    "PixelMeasuresSequence": ["PixelSpacing", "SliceThickness"],
    "MRTimingAndRelatedParametersSequence": ["RepetitionTime"],
}


def _dataset(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def frames_of(image, number=2, study="1", **tags):
    """A classic dataset for each slice of each volume. Each has its own slope."""
    voxels, (across, down, _) = image.voxels.reshape(*image.shape, -1), unit_axes(image).T * TO_LPS
    frames = []
    for n, k in np.ndindex(voxels.shape[3], voxels.shape[2]):
        slope = 1 / (1 + k % 2)
        values = PATIENT | {
            "SOPClassUID": uid.MRImageStorage,
            "SOPInstanceUID": uid.generate_uid(entropy_srcs=[str((study, number, n, k, tags))]),
            "StudyInstanceUID": f"2.25.{study}",
            "SeriesInstanceUID": f"2.25.{study}.{number}",
            "SeriesNumber": number,
            "SeriesDescription": "t2_tse_sag",
            "InstanceNumber": len(frames) + 1,
            "Modality": "MR",
            "ImageType": ["ORIGINAL", "PRIMARY", "M"],
            "ScanningSequence": "SE",
            "RepetitionTime": 3300,
            "EchoTime": 95,
            "ImageOrientationPatient": np.r_[across, down].round(6).tolist(),
            "ImagePositionPatient": ((image.to_ras @ [0, 0, k, 1])[:3] * TO_LPS).round(5).tolist(),
            "PixelSpacing": image.spacing_mm[1::-1].round(7).tolist(),
            "SliceThickness": round(image.spacing_mm[2] * (0.9 if voxels.shape[2] > 1 else 1), 5),
            "RescaleSlope": slope,
            "RescaleIntercept": -3,
        }
        if isinstance(image, DiffusionImage):
            values |= {"SeriesDescription": "ep2d_diff", "DiffusionBValue": float(image.b_values[n])}
            values["DiffusionGradientOrientation"] = (directions_of(image)[n] * TO_LPS).tolist()
        frame = _dataset(**values)
        frame.file_meta = FileMetaDataset()
        stored = ((voxels[:, :, k, n].T + 3) / slope).round().astype("u2")
        frame.set_pixel_data(stored, "MONOCHROME2", 16, generate_instance_uid=False)
        frame.update(tags)
        frames.append(frame)
    return frames


def enhanced(frames):
    """The frames as one Enhanced MR file."""

    def groups(frame, layout):
        items = {name: {key: frame.get(key) for key in keys if key in frame} for name, keys in layout.items()}
        return _dataset(**{name: [_dataset(**values)] for name, values in items.items() if values})

    for frame in frames:
        frame.EffectiveEchoTime = float(frame.EchoTime)
        if "DiffusionBValue" in frame:
            direction = _dataset(DiffusionGradientOrientation=frame.DiffusionGradientOrientation)
            frame.DiffusionGradientDirectionSequence = [direction]
    moved = [key for keys in (*_GROUPS.values(), *_SHARED_GROUPS.values()) for key in keys]
    moved += ["EchoTime", "DiffusionGradientOrientation"]
    whole = _dataset(**{element.keyword: element.value for element in frames[0] if element.keyword not in moved})
    whole.file_meta = FileMetaDataset()
    whole.SOPClassUID = uid.EnhancedMRImageStorage
    whole.SharedFunctionalGroupsSequence = [groups(frames[0], _SHARED_GROUPS)]
    whole.PerFrameFunctionalGroupsSequence = [groups(frame, _GROUPS) for frame in frames]
    whole.set_pixel_data(np.stack([frame.pixel_array for frame in frames]), "MONOCHROME2", 16)
    return [whole]


def _by_gdcm(pixels, codec):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frame.dcm")
        sitk.WriteImage(sitk.GetImageFromArray(pixels), path, True, imageIO="GDCMImageIO", compressor=codec)
        return next(generate_frames(pydicom.dcmread(path).PixelData, number_of_frames=1))


def save(frames, folder, syntax=uid.ExplicitVRLittleEndian, name="{:04d}.dcm"):
    """File names are in no useful order."""
    folder.mkdir(parents=True, exist_ok=True)
    for frame, n in zip(frames, np.random.default_rng(0).permutation(len(frames)), strict=True):
        if syntax in (uid.RLELossless, uid.JPEGLSLossless):
            frame.compress(syntax, generate_instance_uid=False)
        elif codec := {uid.JPEGLosslessSV1: "JPEG", uid.JPEG2000Lossless: "JPEG2000"}.get(syntax):
            planes = frame.pixel_array.reshape(-1, frame.Rows, frame.Columns)
            frame.PixelData = encapsulate([_by_gdcm(plane, codec) for plane in planes])
            frame["PixelData"].VR, frame["PixelData"].is_undefined_length = "OB", True
        frame.file_meta.TransferSyntaxUID = syntax
        frame.save_as(folder / name.format(n), enforce_file_format=True)
    return folder


def write_dicom(image, folder, syntax=uid.ExplicitVRLittleEndian, multiframe=False, name="{:04d}.dcm", **tags):
    frames = frames_of(image, **tags)
    return save(enhanced(frames[::-1]) if multiframe and len(frames) > 1 else frames, folder, syntax, name)
