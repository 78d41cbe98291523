"""The diffusion workflow's parameters."""

from dataclasses import dataclass

from cordseg.errors import RefusedError
from cordseg.parameters import BaseParameters, parameter

SIDES = {
    "posterior": (0.0, -1.0, 0.0),
    "anterior": (0.0, 1.0, 0.0),
    "right": (1.0, 0.0, 0.0),
    "left": (-1.0, 0.0, 0.0),
    "superior": (0.0, 0.0, 1.0),
    "inferior": (0.0, 0.0, -1.0),
}
"""RAS directions, by the header's name for each side."""
MIN_AXIAL_THRESHOLD_UM2_MS = 0.05
"""Below the diffusivity of any tissue, fixed or not. A value in mm2/s is a thousand times smaller than in um2/ms."""


@dataclass(frozen=True)
class Parameters(BaseParameters):
    method: str = parameter(
        "robust",
        "Method",
        "robust can report that no white matter is left; published reproduces the paper, which cannot.",
        choices=("robust", "published"),
    )
    dorsal_side: str = parameter(
        "auto",
        "Dorsal side",
        "The side, as the header names it, that the animal's back is on. auto estimates it from each scan.",
        choices=("auto", *SIDES),
    )
    axial_threshold_um2_ms: float = parameter(
        0.0,
        "Axial diffusivity threshold",
        "If above 0, spared white matter is the tissue whose axial diffusivity reaches this value, "
        "taken from control animals. If 0, the method classifies it.",
        unit="um2/ms",
        limits=(0, 4),
    )
    voxel_scale: float = parameter(
        1.0,
        "Voxel scale",
        "How many times too large the header's voxel sizes are: 10 for a rodent scan enlarged for human tools. "
        "Lengths, areas and volumes are given at true size.",
        limits=(0.01, 100),
    )
    fixed_tissue: bool = parameter(
        False,
        "Fixed tissue",
        "The cord is fixed or dead, so that a low axial diffusivity throughout is no sign of injury.",
    )
    correct_motion: bool = parameter(
        True,
        "Correct motion",
        "Align each slice's volumes at the cord, for motion and eddy currents. A still scan is left as it is.",
        method="robust",
        rare=True,
    )
    cord_number: int = parameter(
        0,
        "Cord number",
        "Which of several cords in one scan the result is of, as numbered in its report. 0: the first, with a warning.",
        limits=(0, 100),
        rare=True,
    )
    max_b_value: float = parameter(
        1500.0,
        "Highest b-value",
        "Higher shells, where diffusion is no longer Gaussian, are left out, but for the lowest that a tensor needs.",
        unit="s/mm2",
        limits=(100, 100_000),
        rare=True,
    )
    min_white_anisotropy: float = parameter(
        0.55,
        "Least white matter FA",
        "Tissue with a lower fractional anisotropy is white matter only if it rings a much less anisotropic core.",
        limits=(0.1, 0.95),
        method="robust",
        rare=True,
    )
    spatial_weight: float = parameter(
        0.5,
        "Spatial prior",
        "The log odds that each of a voxel's eight neighbours adds for its own class. 0 classifies voxels one by one.",
        limits=(0, 5),
        method="robust",
        rare=True,
    )
    distribution: str = parameter(
        "gaussian",
        "Class distribution",
        "The form of each class's intensities in Classification EM.",
        choices=("gaussian", "rician"),
        method="published",
        rare=True,
    )
    white_matter_from: str = parameter(
        "maps",
        "White matter from",
        "Classify white matter on the maps of RA, AD and RD, on the diffusion-weighted images, or on both.",
        choices=("maps", "dwi", "both"),
        method="published",
        rare=True,
    )
    min_boundary_pixels: int = parameter(
        10,
        "Shortest boundary",
        "Groups of white matter with a shorter boundary are dropped.",
        unit="pixels",
        limits=(0, 1000),
        method="published",
        rare=True,
    )
    dorsal_exponent: float = parameter(
        2.5,
        "Dorsal exponent",
        "Of the dorsal half of the superellipse that bounds the cord: 2 is an ellipse, and more is squarer.",
        limits=(1, 10),
        method="published",
        rare=True,
    )
    ventral_exponent: float = parameter(
        3.0,
        "Ventral exponent",
        "Of the ventral half of the superellipse that bounds the cord.",
        limits=(1, 10),
        method="published",
        rare=True,
    )
    seed: int = parameter(
        0,
        "Seed",
        "Picks the random samples that k-means starts from.",
        limits=(0, 2**31 - 1),
        method="published",
        rare=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.axial_threshold_um2_ms < MIN_AXIAL_THRESHOLD_UM2_MS:
            raise RefusedError(
                f"An axial diffusivity threshold of {self.axial_threshold_um2_ms:g} would pass all tissue. "
                "Give it in um2/ms: 0.0015 mm2/s is 1.5."
            )
