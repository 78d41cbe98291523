"""Bruker ParaVision 5, 6 and 360, through brukerapi."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from cordseg.errors import RefusedError
from cordseg.io.gradients import rotated
from cordseg.io.guards import MAX_TEXT_BYTES, check_size, damaged, parsing, read_numbers
from cordseg.io.packages import library
from cordseg.io.slices import even_step
from cordseg.io.stored import LPS_TO_RAS, Stored

SAME_COSINE = 1e-3
_DIFFUSION_GROUPS = ("FG_DIFFUSION", "FG_MOVIE")
"""The frame group that runs through the gradients; ParaVision 5 has only the second."""


def files(image: Path) -> list[Path]:
    """The `2dseq` and its parameter files."""
    wanted = (image, image.with_name("visu_pars"), image.with_name("reco"), _method(image))
    return [path for path in wanted if path.is_file()]


def _method(image: Path) -> Path:
    return image.resolve().parent.parent.with_name("method")


def _parameters(path: Path) -> Any:
    jcampdx = library("brukerapi.jcampdx", f"Reading {path}")
    _check_text(path)
    with parsing(path):
        return jcampdx.JCAMPDX(path)


def _check_text(path: Path) -> None:
    """`@n*(value)` stands for n values, which brukerapi spells out."""
    text = read_numbers(path)
    spelled = sum(int(count) * len(value) for count, value in re.findall(r"@([0-9]+)\*\((?=([^)]{0,200}))", text))
    if "##END" not in text or spelled > MAX_TEXT_BYTES or re.search(r"\*\([^)@]*@", text):
        raise damaged(path)


def count_volumes(image: Path) -> int:
    """Those that differ in diffusion weighting: 1 for any other scan."""
    matrices = _b_matrices(image, _parameters(image.with_name("visu_pars")))
    return 1 if matrices is None else len(matrices)


def read(image: Path) -> Stored:
    visu = _parameters(image.with_name("visu_pars"))
    with parsing(image.with_name("visu_pars")):
        check_size(image, (*visu.get_array("VisuCoreSize"), visu.get_int("VisuCoreFrameCount")))
        if set(visu.get_list("VisuCoreDimDesc")) != {"spatial"} or visu.get_int("VisuCoreDim") < 2:
            raise RefusedError(f"{image} is a spectrum or a profile, not an image.")
    for name in ("reco", "d3proc"):
        if image.with_name(name).is_file():
            _check_text(image.with_name(name))
    with parsing(image):
        dataset = library("brukerapi.dataset", f"Reading {image}").Dataset(image)
    voxels, groups = dataset.data, [str(name) for name in dataset.dim_type]
    if "FG_DTI" in groups:
        raise RefusedError(f"{image} holds ParaVision's own tensor maps. Give the first reconstruction, pdata/1.")
    if visu.get_int("VisuCoreDim") == 2:
        if "FG_SLICE" in groups:
            voxels = np.moveaxis(voxels, groups.index("FG_SLICE"), 2)
            groups.remove("FG_SLICE")
        else:
            voxels = voxels[:, :, None]
        groups.insert(2, "spatial")
    to_lps = _placement(image, visu, dataset.affine_of_package(0), voxels.shape[2])

    matrices = _b_matrices(image, visu)
    along = next((groups.index(name) for name in _DIFFUSION_GROUPS if name in groups), None)
    if matrices is not None and along is not None:
        if "FG_ECHO" in groups:
            voxels = np.take(voxels, [0], axis=groups.index("FG_ECHO"))
        voxels = np.moveaxis(voxels, along, 3)
        if voxels.shape[3] % len(matrices) == 0:  # the rest are repetitions
            matrices = np.tile(matrices, (math.prod(voxels.shape[3:]) // len(matrices), 1, 1))
    voxels = voxels.reshape(*voxels.shape[:3], -1, order="F")
    return Stored(voxels, LPS_TO_RAS @ to_lps, "Bruker ParaVision", b_matrices=matrices)


def _placement(image: Path, visu: Any, to_lps: np.ndarray, slices: int) -> np.ndarray:
    """brukerapi places the first package of slices. The others must continue it."""
    orientations = visu.get_array("VisuCoreOrientation", shape=(-1, 3, 3))
    if np.ptp(orientations, axis=0).max() > SAME_COSINE:
        raise RefusedError(f"{image} holds slices that are not parallel, so they make no volume.")
    positions = visu.get_array("VisuCorePosition", shape=(-1, 3))
    positions = positions[np.sort(np.unique(positions.round(4), axis=0, return_index=True)[1])]
    if visu.get_int("VisuCoreDim") == 2 and slices > 1:
        if len(positions) != slices:
            raise damaged(image.with_name("visu_pars"), f"it places {len(positions)} of {slices} slices")
        if not np.allclose(positions[0], to_lps[:3, 3]):  # stored in reverse, and turned round by brukerapi
            positions = positions[::-1]
        normal = orientations[0, 2] * np.sign((positions[-1] - positions[0]) @ orientations[0, 2])
        to_lps[:3, 2] = even_step(str(image), positions, normal, 0)
    return to_lps


def _b_matrices(image: Path, visu: Any) -> np.ndarray | None:
    """In the RAS frame, and with the imaging gradients' share."""
    if "VisuAcqDiffusionBMatrix" in visu:
        return rotated(visu.get_array("VisuAcqDiffusionBMatrix", shape=(-1, 3, 3)), LPS_TO_RAS[:3, :3])
    if not _method(image).is_file() or "PVM_DwBMat" not in (method := _parameters(_method(image))):
        return None
    # ParaVision 5 gives them only along read, phase and slice, and those three axes in its subject frame, which is RAS.
    with parsing(_method(image)):
        axes = method.get_array("PVM_SPackArrGradOrient", shape=(-1, 3, 3))[0].T
        return rotated(method.get_array("PVM_DwBMat", shape=(-1, 3, 3)), axes)
