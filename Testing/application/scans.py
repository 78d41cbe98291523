"""Phantoms as DICOM, written with what Slicer bundles."""

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

TO_LPS = np.array([-1.0, -1.0, 1.0])
NAME, NUMBER = "Example^Patient", "X0012345"


def write_series(slabs, folder, number, study=1, **tags):
    """Each slab has its slices on its third axis. The description names the patient, as some hospitals' do."""
    folder.mkdir(parents=True, exist_ok=True)
    for slab in slabs:
        across, down, _ = (slab.to_ras[:3, :3] / slab.spacing_mm).T * TO_LPS
        voxels = slab.voxels.reshape(*slab.shape, -1)
        for volume, index in np.ndindex(voxels.shape[3], voxels.shape[2]):
            frame, count = Dataset(), len(list(folder.iterdir())) + 1
            frame.file_meta = FileMetaDataset()
            frame.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
            frame.update(
                {
                    "PatientName": NAME,
                    "PatientID": NUMBER,
                    "StudyDate": f"2020010{study}",
                    "SOPClassUID": uid.MRImageStorage,
                    "SOPInstanceUID": f"2.25.{study}.{number}.{count}",
                    "SeriesInstanceUID": f"2.25.{study}.{number}",
                    "StudyInstanceUID": f"2.25.{study}",
                    "FrameOfReferenceUID": f"2.25.{study}.99",
                    "SeriesNumber": number,
                    "SeriesDescription": "Neck of Example",
                    "InstanceNumber": count,
                    "Modality": "MR",
                    "ImageType": ["ORIGINAL", "PRIMARY", "M"],
                    "RepetitionTime": 3300,
                    "EchoTime": 95,
                    "ImageOrientationPatient": np.r_[across, down].round(7).tolist(),
                    "ImagePositionPatient": ((slab.to_ras @ [0, 0, index, 1])[:3] * TO_LPS).round(5).tolist(),
                    "PixelSpacing": slab.spacing_mm[1::-1].round(7).tolist(),
                    "SliceThickness": round(slab.spacing_mm[2], 5),
                    **tags,
                }
            )
            if slab.voxels.ndim > 3:
                frame.DiffusionBValue = float(slab.b_values[volume])
                frame.DiffusionGradientOrientation = (
                    np.linalg.eigh(slab.b_matrices[volume])[1][:, -1] * TO_LPS
                ).tolist()
            pixels = voxels[:, :, index, volume].T.clip(0).round().astype("u2")
            frame.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
            frame.save_as(folder / f"{count}.dcm", enforce_file_format=True)
    return folder
