"""Images with their place in the patient."""

from dataclasses import dataclass

import numpy as np

Point = tuple[float, float, float]
"""A position in patient coordinates: right, anterior, superior (RAS), in millimetres."""


def as_point(vector: np.ndarray) -> Point:
    return (float(vector[0]), float(vector[1]), float(vector[2]))


def transform(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4 x 4 affine matrix to points of shape (..., 3)."""
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


@dataclass(frozen=True, eq=False, kw_only=True)
class Image:
    """A scalar volume. `voxels[i, j, k]` lies at `to_ras @ (i, j, k, 1)`; a single slice has one axis of length 1."""

    voxels: np.ndarray
    to_ras: np.ndarray
    warnings: tuple[str, ...] = ()
    """The reader's doubts. They pass into the result, and give it the status `review`."""
    source: str = ""
    """What was read, such as the series picked from a study. Never a patient identifier."""
    facing_known: bool = True
    """False for a picture: its patient may face either way, whatever `to_ras` says."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The three spatial dimensions."""
        return self.voxels.shape[:3]

    @property
    def spacing_mm(self) -> np.ndarray:
        return np.linalg.norm(self.to_ras[:3, :3], axis=0)


@dataclass(frozen=True, eq=False, kw_only=True)
class DiffusionImage(Image):
    """A diffusion scan: `voxels[i, j, k, n]` is volume n."""

    b_matrices: np.ndarray
    """Shape (n, 3, 3), in s/mm2 and in the RAS frame: b g g^T for a unit direction g. The trace is the b-value."""

    @property
    def b_values(self) -> np.ndarray:
        return np.trace(self.b_matrices, axis1=1, axis2=2)
