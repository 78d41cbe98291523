"""Which volumes are the reference, and which are diffusion-weighted."""

from dataclasses import dataclass

import numpy as np

from cordseg.errors import RefusedError

MAX_B0 = 50.0
"""s/mm2. Imaging gradients give a nominal b = 0 some weighting; 25 is usual on small-animal scanners."""
MAX_B0_SHARE = 0.25
"""With stronger imaging gradients, the lowest shell serves as the reference up to this share of the highest b."""
SHELL_WIDTH = 1.2
"""The b-values of one shell differ by up to this factor, as each direction meets the imaging gradients."""
MIN_KEPT_SHARE = 1 / 3
"""Shells below this share of the highest b-value allowed hardly attenuate, and do not suffice for a tensor."""
MAX_CONDITION = 10
"""Of the directions, five times an even scheme's. See `Scheme.condition`."""
RANK_TOLERANCE = 0.005
"""Directions that span a tensor component less than this, relative to the best, do not measure it."""
PAPER_DIRECTIONS = np.array([(1, 1, 0), (1, 0, 1), (0, 1, 1), (-1, 1, 0), (0, -1, 1), (1, 0, -1)]) / np.sqrt(2)
ROWS, COLUMNS = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)
"""The order of a tensor's six components: xx, yy, zz, xy, xz, yz."""


@dataclass(frozen=True, eq=False)
class Scheme:
    reference: np.ndarray
    """The indices of the b0 volumes."""
    weighted: np.ndarray
    """The indices of the diffusion-weighted volumes in use."""
    shells: tuple[np.ndarray, ...]
    """The same, from the lowest b up, in groups that look alike: within each, b differs by less than twice."""
    b_ms_um2: float
    """The mean b-value of the last group, above the reference's."""
    condition: float
    """How many times worse they measure the tensor's worst component than its best. Even schemes have 1.6 to 2."""

    @property
    def used(self) -> np.ndarray:
        return np.union1d(self.reference, self.weighted)


def design_rows(b_matrices: np.ndarray) -> np.ndarray:
    """Shape (n, 6): times a tensor's components in um2/ms, each row gives minus the log of a volume's attenuation."""
    return b_matrices[:, ROWS, COLUMNS] * np.array([1, 1, 1, 2, 2, 2]) / 1000


def independent_directions(b_matrices: np.ndarray) -> int:
    """How many of the tensor's six components these volumes measure."""
    if not len(b_matrices):
        return 0
    rows = design_rows(b_matrices)
    return int(np.linalg.matrix_rank(rows / np.linalg.norm(rows, axis=1, keepdims=True), rtol=RANK_TOLERANCE))


def read_scheme(b_matrices: np.ndarray, volumes: int, max_b_value: float) -> Scheme:
    """Sort a scan's volumes by their b-matrices (s/mm2), or refuse a scheme that gives no tensor."""
    if len(b_matrices) != volumes:
        raise RefusedError(f"The gradient table has {len(b_matrices)} entries, but the scan has {volumes} volumes.")
    if not np.isfinite(b_matrices).all():
        raise RefusedError("The gradient table holds values that are not numbers.")
    b = np.trace(b_matrices, axis1=1, axis2=2)
    if b.min() > max(MAX_B0, MAX_B0_SHARE * b.max()):
        raise RefusedError(f"The scan has no b0 volume: its lowest b-value is {b.min():.0f} s/mm2.")
    reference = b <= max(MAX_B0, SHELL_WIDTH * b.min())
    weighted = ~reference
    found = independent_directions(b_matrices[weighted])
    if found < 6:
        raise RefusedError(
            f"A tensor needs 6 independent diffusion directions, but the scan's {volumes} volumes have {found}."
        )
    for limit in (max_b_value, *SHELL_WIDTH * np.unique(b[b > max_b_value])):
        if independent_directions(b_matrices[weighted & (b <= limit) & (b >= MIN_KEPT_SHARE * max_b_value)]) == 6:
            weighted &= b <= limit
            break
    octaves = np.floor(np.log2(b[weighted].max() / b[weighted]) + 0.1)
    shells = tuple(np.flatnonzero(weighted)[octaves == octave] for octave in np.unique(octaves)[::-1])
    b_ms_um2 = float(b[shells[-1]].mean() - b[reference].mean()) / 1000
    condition = float(np.linalg.cond(design_rows(b_matrices[weighted])))
    return Scheme(np.flatnonzero(reference), np.flatnonzero(weighted), shells, b_ms_um2, condition)


def shell_names(b_values: np.ndarray) -> str:
    """Each shell's mean b-value, as in "0; 1000; 3000"."""
    shells: list[list[float]] = []
    for b in np.sort(b_values):
        if not shells or b > SHELL_WIDTH * max(shells[-1][0], 10):
            shells.append([])
        shells[-1].append(b)
    return "; ".join(f"{np.mean(shell):.0f}" for shell in shells)
