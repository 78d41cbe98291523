"""Synthetic sagittal and axial T2 scans of a neck whose geometry is known below the pixel."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical import curves
from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.phantom import tissues
from cordseg.cervical.phantom.neck import AXIS_MM, Neck
from cordseg.cervical.plane import Plane, SagittalStack
from cordseg.errors import RefusedError
from cordseg.image import AngledImage, Image, transform

CSF_SIGNAL = 1000
SLICE_FILL = 0.9
"""The share of the distance between slices that a slice's thickness takes."""
BLUR_PIXELS = 0.4
MOST_STENOSIS = 0.85
FARTHEST_HERNIATION_MM = 5.0
AXIAL_FIELD_MM, AXIAL_AHEAD_MM = 100.0, 8.0
"""The side of an axial slice, and how far in front of the cord its middle lies."""


@dataclass(frozen=True, eq=False)
class Phantom:
    image: Image
    anatomy: Anatomy
    """The truth, on the surface through the middle of the cord."""
    neck: Neck
    signal_change: Mapping[str, float]
    midline_mm: Callable[[np.ndarray], np.ndarray]
    """How far to the right the cord strays, at the height of each plane point."""

    def true_depths_mm(self, level: str) -> tuple[float, float]:
        """The depth of the cord and of the canal at a level such as `C4` or `C4-C5`."""
        sac_front, front, back, sac_back = self.neck.edges(np.array(self.neck.position(level)))
        return float(back - front), float(sac_back - sac_front)

    def true_areas_mm2(self, level: str) -> tuple[float, float]:
        """The area of the cord and of the canal at a level."""
        aside_mm, step_mm = np.linspace(-20, 20, 801, retstep=True)
        sac_front, front, back, sac_back = self.neck.edges(np.array(self.neck.position(level)), aside_mm)
        return float((back - front).sum() * step_mm), float((sac_back - sac_front).sum() * step_mm)

    def axial(
        self, *, pixel_mm: float = 0.5, slices: int = 3, slice_mm: float = 3.3, noise: float = 0.015, seed: int = 0
    ) -> AngledImage:
        """The same neck as an axial series: at each disc, a slab of `slices` slices square to the cord."""
        rng, neck, stack = np.random.default_rng(seed), self.neck, self.anatomy.plane.stack
        size, discs = round(AXIAL_FIELD_MM / pixel_mm), [neck.position(disc.name) for disc in self.anatomy.discs]
        grid_mm, steps_mm = ((np.arange(n) - (n - 1) / 2) * mm for n, mm in ((size, pixel_mm), (slices, slice_mm)))
        centres, behind = (neck.place(np.array(discs), across) for across in (0, 1))
        backs = behind - centres
        downs = backs[:, ::-1] * [1, -1]
        # Each slice is the mean of three cuts, and each cut is a row of a sagittal drawing.
        cuts_mm = (steps_mm[:, None] + np.array([-1, 0, 1]) * SLICE_FILL * slice_mm / 3).ravel()
        middles = (centres[:, None] + cuts_mm[:, None] * downs[:, None]).reshape(-1, 2)
        points = middles[:, None] + (grid_mm - AXIAL_AHEAD_MM)[:, None] * backs.repeat(len(cuts_mm), 0)[:, None]
        along, across = curves.locate(neck.axis[::6], points)
        drawing = tissues.PlainDrawing(neck, along + AXIS_MM[0], across, pixel_mm, rng)
        signal = tissues.draw(drawing, self.signal_change, grid_mm[:, None] - self.midline_mm(middles[:, 0]), pixel_mm)
        signal = signal.reshape(size, len(discs), slices, 3, size).mean(3).transpose(1, 0, 3, 2)
        voxels = _scanned(ndimage.gaussian_filter(signal, (0, BLUR_PIXELS, BLUR_PIXELS, 0)), noise, rng)
        slabs = []
        for pixels, centre, back, down in zip(voxels, centres, backs, downs, strict=True):
            first = centre + (grid_mm[0] - AXIAL_AHEAD_MM) * back + steps_mm[0] * down
            corner = np.r_[(len(stack.voxels) - 1) / 2 * stack.spacing_mm[0] + grid_mm[0], first]
            steps = np.array([[pixel_mm, 0, 0], [0, *(pixel_mm * back)], [0, *(slice_mm * down)]])
            to_ras = np.eye(4)
            to_ras[:3, :3] = stack.to_ras[:3, :3] @ (steps / stack.spacing_mm).T
            to_ras[:3, 3] = transform(stack.to_ras, corner / stack.spacing_mm)
            slabs.append(Image(voxels=pixels, to_ras=to_ras, source="Synthetic neck, axial"))
        return AngledImage(tuple(slabs))


def _scanned(signal: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    real, imaginary = (noise * rng.standard_normal(signal.shape, np.float32) for _ in range(2))
    return np.rint(CSF_SIGNAL * np.sqrt((signal + real) ** 2 + imaginary**2)).astype(np.uint16)


def make_phantom(
    *,
    lordosis_deg: float = 20.0,
    stenosis: Mapping[str, float] | None = None,
    signal_change: Mapping[str, float] | None = None,
    herniation: Mapping[str, tuple[float, float]] | None = None,
    noise: float = 0.015,
    shading: float = 0.3,
    scoliosis_mm: float = 0.0,
    fused: str | None = None,
    pixel_mm: float = 0.6875,
    field_mm: float = 220.0,
    slices: int = 13,
    slice_mm: float = 3.33,
    seed: int = 0,
) -> Phantom:
    """Draw a neck from the pons to the upper thoracic spine.

    Args:
        lordosis_deg: The C2-C7 Cobb angle; negative for kyphosis.
        stenosis: The share of the canal's depth that is lost at each level, as in `{"C5-C6": 0.55}`. The CSF is gone
            at about 0.4, and beyond that the cord is flattened. A body's name puts the narrowing behind that body.
        signal_change: The rise of the cord's signal at each level, as in `{"C5-C6": 0.6}` for 60%.
        herniation: For each level, the share of the cord's depth that a herniation takes at its tip, and how far to
            the patient's right that lies, as in `{"C3-C4": (0.5, -4.0)}` for one on the left.
        noise: The deviation of the Rician noise, as a share of the signal of CSF.
        shading: The natural logarithm of the coil's gain from the front to the back of the field. Half as much is
            lost from the top to the bottom.
        scoliosis_mm: How far the cord strays to the right at C2 and to the left at T1.
        fused: The disc, such as `C5-C6`, whose two bodies are one block.
        pixel_mm: The side of a pixel.
        field_mm: The side of the square field of view.
        slices: The number of sagittal slices.
        slice_mm: The distance between slices. Equal to `pixel_mm`, it gives an isotropic volume.
        seed: Sets the textures and the noise. The geometry does not depend on it.
    """
    if not all(0 <= share <= MOST_STENOSIS for share in (stenosis or {}).values()):
        raise RefusedError(f"A stenosis must take between 0 and {MOST_STENOSIS} of the canal's depth.")
    for share, right_mm in (herniation or {}).values():
        if not (0 <= share <= MOST_STENOSIS and abs(right_mm) <= FARTHEST_HERNIATION_MM):
            raise RefusedError(
                f"A herniation must take between 0 and {MOST_STENOSIS} of the cord's depth, within "
                f"{FARTHEST_HERNIATION_MM:g} mm of the midline."
            )
    rng = np.random.default_rng(seed)
    neck = Neck(lordosis_deg, stenosis or {}, fused, field_mm, herniation or {})
    size = round(field_mm / pixel_mm)
    top, bottom = neck.place(np.array([neck.position("C2"), neck.position("T1")]))[:, 0]

    def midline(down_mm: np.ndarray) -> np.ndarray:
        return scoliosis_mm * np.cos(np.pi * (down_mm - top) / (bottom - top))

    midline_mm, middle = midline(np.arange(size) * pixel_mm), (slices - 1) / 2
    aside_mm = ((np.arange(slices) - middle) * slice_mm)[:, None] - midline_mm
    drawing = tissues.Drawing.sagittal(neck, size, pixel_mm, rng)
    signal = tissues.draw(drawing, signal_change or {}, aside_mm, SLICE_FILL * slice_mm)
    ramp = np.linspace(-0.5, 0.5, size, dtype=np.float32)
    signal = ndimage.gaussian_filter(signal, (0, BLUR_PIXELS, BLUR_PIXELS)) * np.exp(
        shading * (ramp - ramp[:, None] / 2)
    )
    voxels = _scanned(signal, noise, rng)

    # As a scanner stores it: columns run back, rows down and slices to the right, about the magnet's centre.
    to_ras = np.array([[0, 0, slice_mm, 0], [-pixel_mm, 0, 0, 0], [0, -pixel_mm, 0, 0], [0, 0, 0, 1]], float)
    to_ras[:3, 3] = -to_ras[:3, :3] @ [(size - 1) / 2, (size - 1) / 2, middle]
    image = Image(voxels=voxels.T, to_ras=to_ras, source="Synthetic neck")
    plane = Plane.through(SagittalStack.of(image), middle + midline_mm / slice_mm)
    return Phantom(image, neck.anatomy(plane), neck, signal_change or {}, midline)
