"""A synthetic sagittal T2 scan of a neck whose geometry is known below the pixel."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from cordseg.cervical.anatomy import Anatomy
from cordseg.cervical.phantom import tissues
from cordseg.cervical.phantom.neck import Neck
from cordseg.cervical.plane import Plane, SagittalStack
from cordseg.errors import RefusedError
from cordseg.image import Image

CSF_SIGNAL = 1000
SLICE_FILL = 0.9
"""The share of the distance between slices that a slice's thickness takes."""
BLUR_PIXELS = 0.4
MOST_STENOSIS = 0.85


@dataclass(frozen=True, eq=False)
class Phantom:
    image: Image
    anatomy: Anatomy
    """The truth, on the surface through the middle of the cord."""
    neck: Neck

    def true_depths_mm(self, level: str) -> tuple[float, float]:
        """The depth of the cord and of the canal at a level such as `C4` or `C4-C5`."""
        sac_front, front, back, sac_back = self.neck.edges(np.array(self.neck.position(level)))
        return float(back - front), float(sac_back - sac_front)


def make_phantom(
    *,
    lordosis_deg: float = 20.0,
    stenosis: Mapping[str, float] | None = None,
    signal_change: Mapping[str, float] | None = None,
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
    rng = np.random.default_rng(seed)
    neck = Neck(lordosis_deg, stenosis or {}, fused, field_mm)
    size = round(field_mm / pixel_mm)
    drawing = tissues.Drawing(neck, size, pixel_mm, rng)
    layers = [
        *tissues.soft_tissues(drawing),
        *tissues.skull_and_arches(drawing),
        *tissues.column(drawing),
        *tissues.canal(drawing, signal_change or {}),
    ]
    top, bottom = neck.place(np.array([neck.position("C2"), neck.position("T1")]))[:, 0]
    midline_mm = scoliosis_mm * np.cos(np.pi * (np.arange(size) * pixel_mm - top) / (bottom - top))
    middle = (slices - 1) / 2
    aside_mm = ((np.arange(slices) - middle) * slice_mm)[:, None] - midline_mm
    signal = tissues.section(layers, aside_mm, SLICE_FILL * slice_mm)
    ramp = np.linspace(-0.5, 0.5, size, dtype=np.float32)
    signal = ndimage.gaussian_filter(signal, (0, BLUR_PIXELS, BLUR_PIXELS)) * np.exp(
        shading * (ramp - ramp[:, None] / 2)
    )
    real, imaginary = (noise * rng.standard_normal(signal.shape, np.float32) for _ in range(2))
    voxels = np.rint(CSF_SIGNAL * np.sqrt((signal + real) ** 2 + imaginary**2)).astype(np.uint16)

    # As a scanner stores it: columns run back, rows down and slices to the right, about the magnet's centre.
    to_ras = np.array([[0, 0, slice_mm, 0], [-pixel_mm, 0, 0, 0], [0, -pixel_mm, 0, 0], [0, 0, 0, 1]], float)
    to_ras[:3, 3] = -to_ras[:3, :3] @ [(size - 1) / 2, (size - 1) / 2, middle]
    image = Image(voxels=voxels.T, to_ras=to_ras, source="Synthetic neck")
    plane = Plane.through(SagittalStack.of(image), middle + midline_mm / slice_mm)
    return Phantom(image, neck.anatomy(plane), neck)
