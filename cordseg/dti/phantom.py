"""A seeded diffusion scan of a mouse's back, in the paper's protocol, with its truth.

Healthy diffusivities are those reported for mouse cord at T9 in vivo (PMC2824236, table 1). The injured values, all
signal levels and all shapes are invented, so the phantom tests the software and says nothing about real animals.
"""

from dataclasses import dataclass

import numpy as np

from cordseg.dti.scheme import PAPER_DIRECTIONS
from cordseg.dti.segments import CORD, CYST, DORSAL_COLUMN, GRAY, HEMORRHAGE, PARTS, SPARED
from cordseg.image import DiffusionImage, Point, as_point

FIELD_MM = 10.0
SLICE_MM = 1.0
HALF_WIDTH_MM, HALF_DEPTH_MM = 0.86, 0.62
OVERSAMPLING = 3
"""Subpixels a side, which give the edges their partial volume."""

TISSUES = {
    # b0 signal; diffusivity along and across the cord in um2/ms; part
    "air": (0.0, 0.0, 0.0, None),
    "muscle": (0.33, 1.6, 1.2, None),
    "fat": (0.9, 0.08, 0.08, None),
    "oedema": (1.7, 2.1, 2.1, None),
    "bone": (0.06, 0.4, 0.4, None),
    "csf": (1.0, 3.0, 3.0, None),
    "root": (0.95, 1.5, 0.45, None),
    "gray": (1.15, 1.03, 0.59, GRAY),
    "white": (1.0, 2.01, 0.26, SPARED),
    "column": (1.0, 2.01, 0.26, DORSAL_COLUMN),
    "lesion": (1.2, 0.8, 0.55, GRAY),
    "blood": (0.14, 0.5, 0.5, HEMORRHAGE),
    "cyst": (1.5, 3.0, 3.0, CYST),
}
_CODE = {name: code for code, name in enumerate(TISSUES)}


@dataclass(frozen=True, eq=False)
class Phantom:
    image: DiffusionImage
    parts: np.ndarray
    """The true labels, as in `segments.PARTS`."""
    dorsal: Point

    def mask(self, name: str) -> np.ndarray:
        return self.parts > 0 if name == CORD else self.parts == PARTS[name]


def make_phantom(
    *,
    injury: float = 0.6,
    hemorrhage: str = "inside",
    cyst: float = 0.0,
    side: str = "",
    slices: int = 5,
    size: int = 192,
    snr: float = 28.0,
    roll_degrees: float = 0.0,
    csf_brightness: float = 1.5,
    shading: float = 0.25,
    diffusivity_scale: float = 1.0,
    b_values: tuple[float, ...] = (0, *[1000] * 6),
    seed: int = 0,
) -> Phantom:
    """Make a scan of `slices` slices of `size` x `size` pixels.

    `injury` runs from 0, a control, to 1, which leaves no white matter in the middle slice. Its `hemorrhage` lies
    "inside" the cord or on its "edge", or is "none". `cyst` is the share of the middle slice that is a cyst. With
    a `side`, "left" or "right", that half of the cord is injured in place of its back.
    `snr` is white matter's on b0, with Rician noise. `roll_degrees`
    turns the animal from the header's posterior. `shading` is the fall in log signal per mm away from the coil.
    Six weighted volumes get the paper's directions, and any other number a spiral.
    """
    rng = np.random.default_rng(seed)
    b = np.array(b_values, float)
    directions = np.tile([1.0, 0, 0], (len(b), 1))
    directions[b > 50] = _directions(int((b > 50).sum()))
    s0, along, across = np.array([tissue[:3] for tissue in TISSUES.values()]).T[..., None]
    s0[_CODE["csf"]] = csf_brightness
    signals = s0 * np.exp(-b / 1000 * diffusivity_scale * (across + (along - across) * directions[:, 2] ** 2))
    part_of = np.array([PARTS.get(tissue[3] or "", 0) for tissue in TISSUES.values()])

    roll = np.radians(roll_degrees)
    right, dorsal = np.array([np.cos(roll), np.sin(roll)]), np.array([np.sin(roll), -np.cos(roll)])
    fine = ((np.arange(size * OVERSAMPLING, dtype=np.float32) + 0.5) / (size * OVERSAMPLING) - 0.5) * FIELD_MM
    centre = rng.uniform(-0.8, 0.8, 2)
    voxels, parts = np.empty((size, size, slices, len(b)), np.float32), np.empty((size, size, slices), np.uint8)
    for k in range(slices):
        offset = k - slices // 2
        i, j = (fine - np.float32(c + 0.03 * offset) for c in centre)
        x, y = (i[:, None] * float(axis[0]) + j * float(axis[1]) for axis in (right, dorsal))
        fading = np.exp(-((offset * SLICE_MM / 1.4) ** 2))
        codes = _draw(x, y, injury * fading, hemorrhage, cyst * fading, side, rng)
        pixels = np.arange(size * size).reshape(size, size).repeat(OVERSAMPLING, 0).repeat(OVERSAMPLING, 1)
        counts = np.bincount((pixels * len(TISSUES) + codes).ravel(), minlength=size * size * len(TISSUES))
        shares = counts.reshape(size, size, -1) / OVERSAMPLING**2
        by_part = shares @ (part_of[:, None] == np.arange(len(PARTS) + 1))
        parts[..., k] = np.where(by_part[..., 0] < 0.5, by_part[..., 1:].argmax(axis=-1) + 1, 0)
        coil = np.exp(shading * y[1::OVERSAMPLING, 1::OVERSAMPLING, None])
        noise = rng.standard_normal((2, size, size, len(b)), np.float32) / snr
        voxels[..., k, :] = 500 * np.hypot(coil * (shares @ signals) + noise[0], noise[1])

    to_ras = np.diag([FIELD_MM / size, FIELD_MM / size, SLICE_MM, 1])
    to_ras[:3, 3] = -to_ras[:3, :3] @ (np.array(parts.shape) - 1) / 2
    b_matrices = b[:, None, None] * directions[:, :, None] * directions[:, None, :]
    image = DiffusionImage(voxels=voxels, to_ras=to_ras, b_matrices=b_matrices, source="diffusion phantom")
    return Phantom(image, parts, as_point(np.append(dorsal, 0)))


def _directions(count: int) -> np.ndarray:
    if count == len(PAPER_DIRECTIONS):
        return PAPER_DIRECTIONS
    z = (np.arange(count) * 0.618034 + 0.3) % 1
    angle = np.arange(count) * 2 * np.pi * 0.414214
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])


def _draw(
    x: np.ndarray, y: np.ndarray, injury: float, hemorrhage: str, cyst: float, half: str, rng: np.random.Generator
) -> np.ndarray:
    """Tissue codes at points x mm to the right of the cord's centre and y mm dorsal to it."""

    def ellipse(x: np.ndarray, y: np.ndarray, x0: float, y0: float, a: float, b: float) -> np.ndarray:
        return ((x - float(x0)) / float(a)) ** 2 + ((y - float(y0)) / float(b)) ** 2 <= 1

    codes = np.zeros(x.shape, np.uint8)
    codes[ellipse(x, y, 0, -4, 8, 7)] = _CODE["fat"]
    codes[ellipse(x, y, 0, -4, 7.75, 6.75)] = _CODE["muscle"]
    codes[ellipse(x, y, rng.uniform(-1, 1), 1.9, 0.45, 0.2)] = _CODE["oedema"]
    codes[ellipse(x, y, rng.choice([-2.2, 2.2]), rng.uniform(-1, 1), 0.25, 0.35)] = _CODE["fat"]
    codes[ellipse(x, y, 0, -1.45, 0.85, 0.55)] = _CODE["bone"]

    spine = (np.abs(x) < 1.6) & (np.abs(y) < 1.2)
    u, v, near = x[spine] / HALF_WIDTH_MM, y[spine] / HALF_DEPTH_MM, codes[spine]
    near[ellipse(u, v, 0, 0, 1.42, 1.55)] = _CODE["bone"]
    near[ellipse(u, v, 0, 0.05, 1.17, 1.27)] = _CODE["csf"]
    side = rng.choice([-1, 1])
    near[ellipse(u, v, side * 1.25, -0.2, 0.4, 0.13)] = _CODE["root"]

    shrink = float(1 - 0.12 * injury)
    u, v = u / shrink, v / shrink
    cord = (np.abs(u) ** 2.2 + np.abs(v) ** 2.2 <= 1) & ~ellipse(u, v, 0, -1, 0.06, 0.14)
    w = np.abs(u)
    horns = (np.abs(w - 0.12 - 0.55 * v) < 0.13) & (v > 0)
    near[cord] = _CODE["white"]
    near[cord & (v > 0.15) & (w < 0.12 + 0.55 * v)] = _CODE["column"]
    near[cord & (horns | ellipse(w, v, 0.27, -0.22, 0.23, 0.36) | ellipse(u, v, 0, 0.02, 0.35, 0.17))] = _CODE["gray"]
    if injury > 0.1 and half:
        near[cord & (u * (1 if half == "right" else -1) > 1 - injury)] = _CODE["lesion"]
    elif injury > 0.1:
        near[cord & ellipse(u, v, 0, 0.45, 0.25 + 1.2 * injury, 0.45 + 1.15 * injury)] = _CODE["lesion"]
    if injury > 0.2 and hemorrhage != "none":
        x0, y0 = {"inside": (side * 0.2, 0.15), "edge": (side * 0.25, 0.8)}[hemorrhage]
        near[cord & ellipse(u, v, x0, y0, 0.15 + 0.25 * injury, 0.15 + 0.2 * injury)] = _CODE["blood"]
    if cyst > 0.03:
        near[cord & ellipse(u, v, 0, 0.08, cyst**0.5, cyst**0.5)] = _CODE["cyst"]
    codes[spine] = near
    return codes
