"""What other programs read from DICOM results."""

import json
import subprocess

import numpy as np
import SimpleITK as sitk


def errors(dciodvfy, path):
    done = subprocess.run([dciodvfy, path], capture_output=True, text=True, errors="replace")
    lines = (done.stdout + done.stderr).splitlines()
    assert {"Segmentation", "ComprehensiveSR", "SCImage"} & set(lines), lines
    return [line for line in lines if "Error" in line]


def masks_by_dcmqi(program, path, image, folder):
    """Each segment by name, on the image's grid."""
    folder.mkdir()
    subprocess.run([program, "--inputDICOM", path, "--outputDirectory", folder], check=True, capture_output=True)
    masks = {}
    for (segment,) in json.loads((folder / "meta.json").read_text())["segmentAttributes"]:
        theirs = sitk.ReadImage(folder / f"{segment['labelID']}.nrrd")
        axes = np.reshape(theirs.GetDirection(), (3, 3)) * theirs.GetSpacing()
        ras = (np.argwhere(sitk.GetArrayFromImage(theirs).T) @ axes.T + theirs.GetOrigin()) * [-1, -1, 1]
        index = (ras - image.to_ras[:3, 3]) @ np.linalg.inv(image.to_ras[:3, :3]).T
        assert np.abs(index - index.round()).max() < 0.02
        masks[segment["SegmentLabel"]] = mask = np.zeros(image.shape, bool)
        mask[tuple(index.round().astype(int).T)] = True
    return masks


def figures_by_dcmqi(program, path, folder):
    """Each group's site, and its numbers by column."""
    subprocess.run(
        [program, "--inputDICOM", path, "--outputMetadata", folder / "sr.json"], check=True, capture_output=True
    )
    return {
        group["TrackingIdentifier"]: (
            group["FindingSite"]["CodeMeaning"],
            {item["quantity"]["CodeValue"]: float(item["value"]) for item in group.get("measurementItems") or ()},
        )
        for group in json.loads((folder / "sr.json").read_text(encoding="utf-8"))["Measurements"]
    }


def numbers_of(row):
    """But for its position, which a report gives as an image."""
    figures = {name: cell for name, cell in row.items() if name not in ("r_mm", "a_mm", "s_mm")}
    return {name: cell for name, cell in figures.items() if isinstance(cell, int | float)}
