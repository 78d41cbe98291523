"""Diffusion tensors by weighted linear least squares, and their maps (equations 12 to 15).

Diffusivities are in um2/ms, and directions in the frame of the b-matrices. Voxels are fitted a block at a time, with
each matrix element held as one vector over the block: LAPACK's loop over small matrices is many times slower.
"""

from dataclasses import dataclass

import numpy as np

from cordseg.dti.noise import Noise
from cordseg.dti.scheme import COLUMNS, ROWS, design_rows

BLOCK = 8192
"""Voxels fitted at once, so that the working set stays in the cache."""
SIGNAL_FLOOR = 1e-3
"""A signal counts as at least this share of the voxel's highest, at which it has almost no weight."""
MIN_PIVOT = 1e-5
"""Relative to its diagonal element. A smaller one means that too few directions carry weight."""
MIN_ABOVE_FLOOR = 0.4
"""Taking the noise floor off a single sample leaves at least this share of it."""
FLOOR_ROUNDS = 2
NO_NOISE = Noise()
TINY = np.float32(1e-30)


@dataclass(frozen=True, eq=False)
class Tensors:
    """float32 volumes on the scan's grid. All are 0 where too few volumes have signal."""

    values: np.ndarray
    """Shape (..., 14): the components, AD, RD, MD, FA, RA and the direction."""

    @property
    def components(self) -> np.ndarray:
        """Shape (..., 6): xx, yy, zz, xy, xz, yz."""
        return self.values[..., :6]

    @property
    def maps(self) -> dict[str, np.ndarray]:
        """The direction (..., 3) is the largest eigenvalue's unit eigenvector, with its largest component positive."""
        scalars = {name: self.values[..., index] for index, name in enumerate(("ad", "rd", "md", "fa", "ra"), 6)}
        return scalars | {"principal_direction": self.values[..., 11:]}


def main_axis(components: np.ndarray) -> np.ndarray:
    """The unit vector along which one tensor's diffusion is fastest."""
    tensor = np.zeros((3, 3))
    tensor[COLUMNS, ROWS] = components
    return np.linalg.eigh(tensor)[1][:, -1]


def fit_tensors(voxels: np.ndarray, b_matrices: np.ndarray, noise: Noise = NO_NOISE) -> Tensors:
    """Fit `voxels[..., n]`, taken with `b_matrices[n]` (s/mm2). Only finite samples above 0 are used."""
    design = np.column_stack([-design_rows(b_matrices), np.ones(len(b_matrices))])
    # An orthonormal basis keeps the normal equations well conditioned in single precision.
    basis, triangle = np.linalg.qr(design)
    to_components = np.linalg.inv(triangle)[:6].astype(np.float32)
    basis = basis.astype(np.float32)

    # Walk the voxels in the order that they lie in memory, whichever way the file was laid out.
    order = np.argsort([-abs(stride) for stride in voxels.strides[:-1]], kind="stable")
    signals = voxels.transpose(-1, *order)
    flat = signals.reshape(len(design), -1)
    out = np.empty((14, flat.shape[1]), np.float32)
    for start in range(0, flat.shape[1], BLOCK):
        block = out[:, start : start + BLOCK]
        block[:6] = to_components @ _fit(flat[:, start : start + BLOCK], basis, noise)
        _fill_maps(block[:6], block[6:])
    return Tensors(out.reshape(14, *signals.shape[1:]).transpose(*np.argsort(order) + 1, 0))


def _fit(block: np.ndarray, basis: np.ndarray, noise: Noise) -> np.ndarray:
    """The log signals' coordinates in the basis. The weights are the squared signals that an ordinary fit predicts."""
    signal = block.astype(np.float32, order="C")
    present = (signal > 0) & (signal < np.inf)
    counts = present.sum(axis=0, dtype=np.int16)
    size = basis.shape[1]
    if gaps := (counts < len(basis)).any():
        present &= counts >= size
        signal[~present] = 0
    top = np.maximum(signal.max(axis=0), TINY)
    signal /= top
    floor, log_floor = (np.minimum(np.float32(level), top) / top for level in (noise.floor, noise.log_floor))
    clean = np.sqrt(np.maximum(signal**2 - log_floor**2, (MIN_ABOVE_FLOOR * signal) ** 2)) if noise.mean else signal
    logs = np.log(np.maximum(clean, SIGNAL_FLOOR, out=clean), out=clean)
    if gaps:
        logs *= present
    fit = basis.T @ logs
    if (holed := (counts >= size) & (counts < len(basis))).any():
        fit[:, holed] = _weighted_fit(logs[:, holed], present[:, holed].astype(np.float32), basis)
    if len(basis) == size:  # Seven volumes are met exactly, whatever their weights.
        return fit
    for _ in range(FLOOR_ROUNDS if noise.mean else 1):
        predicted = basis @ fit
        weights = np.exp(2 * np.clip(predicted, np.float32(np.log(SIGNAL_FLOOR)), 1))
        if noise.mean:  # A Gauss-Newton step on the magnitudes, which may lie below the floor.
            expected = np.sqrt(weights + floor**2)
            slopes = weights / expected
            misfit, weights = np.clip((signal - expected) / slopes, -2, 2), slopes**2
        else:
            misfit = logs - predicted
        fit += _weighted_fit(misfit, weights * present if gaps else weights, basis)
    return fit


def _weighted_fit(values: np.ndarray, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Solve each voxel's normal equations by Gaussian elimination on their upper triangle. 0 if they are singular."""
    size = basis.shape[1]
    rows, columns = np.triu_indices(size)
    packed = (basis[:, rows] * basis[:, columns]).T @ weights
    upper = np.split(packed, np.flatnonzero(np.diff(rows)) + 1)
    least = MIN_PIVOT * packed[rows == columns] + np.float32(1e-12)
    solution = basis.T @ (weights * values)
    singular = np.zeros(values.shape[1], bool)
    for i, row in enumerate(upper):
        singular |= row[0] < least[i]
        row[0, singular] = np.inf
        factors = row[1:] / row[0]
        for j, factor in enumerate(factors, 1):
            upper[i + j] -= factor * row[j:]
        solution[i + 1 :] -= factors * solution[i]
    for i in reversed(range(size)):
        solution[i] -= np.einsum("jv,jv->v", upper[i][1:], solution[i + 1 :])
        solution[i] /= upper[i][0]
    return solution * ~singular


def _fill_maps(components: np.ndarray, out: np.ndarray) -> None:
    """Write AD, RD, MD, FA, RA and the direction into the rows of `out`, by the closed form of the eigenvalues."""
    xx, yy, zz, xy, xz, yz = components
    mean = (xx + yy + zz) / 3
    x, y, z = xx - mean, yy - mean, zz - mean
    radius = np.sqrt((x * x + y * y + z * z + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    scale = 1 / np.maximum(radius, np.float32(1e-12))
    x, y, z, xy, xz, yz = (element * scale for element in (x, y, z, xy, xz, yz))
    determinant = x * (y * z - yz * yz) - xy * (xy * z - yz * xz) + xz * (xy * yz - y * xz)
    angle = np.arccos(np.clip(determinant / 2, -1, 1)) / 3
    first, third = 2 * np.cos(angle), 2 * np.cos(angle + np.float32(2 * np.pi / 3))

    # Noise can make an eigenvalue negative, which would push FA past 1.
    l1, l2, l3 = (np.maximum(mean + radius * value, 0) for value in (first, -first - third, third))
    md = (l1 + l2 + l3) / 3
    spread = np.sqrt((l1 - md) ** 2 + (l2 - md) ** 2 + (l3 - md) ** 2)
    out[0], out[1], out[2] = l1, (l2 + l3) / 2, md
    out[3] = np.minimum(spread / np.sqrt((l1 * l1 + l2 * l2 + l3 * l3) / 1.5 + TINY), 1)
    out[4] = spread / (3**0.5 * md + TINY)

    # The adjugate of (D - l1 I) is a multiple of v v^T. Its row with the largest diagonal element is the surest.
    x, y, z = x - first, y - first, z - first
    a, b, c = y * z - yz * yz, x * z - xz * xz, x * y - xy * xy
    ab, ac, bc = xz * yz - xy * z, xy * yz - xz * y, xy * xz - x * yz
    use_a = (a >= b) & (a >= c)
    use_b = (b >= c) & ~use_a
    use_c = ~(use_a | use_b)
    for row, (p, q, r) in zip(out[5:], ((a, ab, ac), (ab, b, bc), (ac, bc, c)), strict=True):
        row[:] = p * use_a + q * use_b + r * use_c
    out[5:] *= (l1 > 0) / np.sqrt(np.einsum("iv,iv->v", out[5:], out[5:]) + TINY)
