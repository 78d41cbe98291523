"""What a format's reader returns, and the checks that turn it into an image."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cordseg.errors import RefusedError
from cordseg.image import DiffusionImage, Image
from cordseg.io.gradients import checked_weighting
from cordseg.io.guards import MAX_VOLUMES, damaged
from cordseg.origin import Origin

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
PICTURE_AXES = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
"""Columns run backwards and rows downwards, as a sagittal scan is shown; a stack runs to the right."""
NO_ORIENTATION = (
    "The file does not say how the scan lies in the body, so its axes are taken as Slicer takes them. "
    "Check left, right, front and back."
)
FLAT_FILE = "The file is two-dimensional and names no plane, so it is read as a sagittal picture with the head up."
SPACING_LIMITS_MM = (1e-3, 1e3)
FLATTEST_GRID = 0.3
"""The least volume of the cell of unit axes. A square grid has 1, and one sheared by 30 degrees 0.87."""
FEW_VOXELS = 0.02
"""Up to this share of voxels without a value are dropouts; more are a mask's background."""


@dataclass(frozen=True, eq=False)
class Stored:
    voxels: np.ndarray
    """Shape (i, j, k, volumes), of any number type."""
    to_ras: np.ndarray
    source: str
    warnings: tuple[str, ...] = ()
    b_matrices: np.ndarray | None = None
    """In the RAS frame, if the file records them."""
    facing_known: bool = True
    origin: Origin | None = None
    states_handedness: bool = True
    """False if `to_ras` only stands in for a matrix that the file lacks."""


def affine(axes: np.ndarray, origin: np.ndarray | float = 0.0) -> np.ndarray:
    """The 4 x 4 matrix whose columns are the three steps between voxels, and the first voxel's place."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = axes, origin
    return matrix


def as_picture(voxels: np.ndarray, spacing_mm: np.ndarray, source: str, warnings: tuple[str, ...] = ()) -> Stored:
    """Voxels of shape (columns, rows, pictures, 1) that have no place in the patient."""
    return Stored(voxels, affine(PICTURE_AXES * spacing_mm), source, warnings, facing_known=False)


def to_image(path: Path, stored: Stored) -> Image:
    if (count := stored.voxels.shape[3]) > 1:
        raise RefusedError(f"{path} holds {count} volumes, as a diffusion scan or a time series does. Give one volume.")
    return Image(
        voxels=finite(stored.voxels, stored.to_ras)[..., 0],
        to_ras=stored.to_ras,
        warnings=stored.warnings,
        source=stored.source,
        facing_known=stored.facing_known,
        origin=stored.origin,
    )


def to_diffusion_image(path: Path, stored: Stored) -> DiffusionImage:
    count = stored.voxels.shape[3]
    if count > MAX_VOLUMES:
        raise RefusedError(f"{path} holds {count:,} volumes, over the limit of {MAX_VOLUMES:,}.")
    if stored.b_matrices is None:
        raise RefusedError(f"{path} is not a diffusion scan: it has {count} volume{'s' * (count > 1)} and no b-values.")
    return DiffusionImage(
        b_matrices=checked_weighting(path, stored.b_matrices, count),
        voxels=finite(stored.voxels, stored.to_ras),
        to_ras=stored.to_ras,
        warnings=stored.warnings,
        source=stored.source,
        origin=stored.origin,
    )


def check_geometry(path: Path, to_ras: np.ndarray) -> None:
    spacing = np.linalg.norm(to_ras[:3, :3], axis=0)
    if not (np.isfinite(to_ras).all() and SPACING_LIMITS_MM[0] <= min(spacing) <= max(spacing) <= SPACING_LIMITS_MM[1]):
        raise damaged(path, f"its header gives voxels of {' x '.join(f'{size:g}' for size in spacing)} mm")
    if abs(np.linalg.det(to_ras[:3, :3] / spacing)) < FLATTEST_GRID:
        raise damaged(path, "the three axes in its header do not span a volume")


def finite(stored: np.ndarray, to_ras: np.ndarray) -> np.ndarray:
    """float32 magnitudes. A dropout takes the mean of its neighbours, so that it makes no edge; the rest become 0."""
    voxels = np.require(np.abs(stored) if stored.dtype.kind == "c" else stored, np.float32, "W")
    if stored.dtype.kind in "iub" or np.isfinite([voxels.min(), voxels.max()]).all():
        return voxels
    missing = ~np.isfinite(voxels)
    voxels[missing] = 0
    if missing.mean() > FEW_VOXELS:
        return voxels
    where = np.argwhere(missing)
    total, weights = np.zeros((2, len(where)))
    for axis, spacing in enumerate(np.linalg.norm(to_ras[:3, :3], axis=0)):
        for step in (-1, 1):
            beside = where.copy()
            beside[:, axis] = np.clip(beside[:, axis] + step, 0, voxels.shape[axis] - 1)
            weight = ~missing[tuple(beside.T)] / spacing**2
            total += weight * voxels[tuple(beside.T)]
            weights += weight
    voxels[tuple(where.T)] = total / np.where(weights, weights, 1)
    return voxels
