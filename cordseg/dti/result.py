"""The result of the diffusion workflow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cordseg.dti.parameters import Parameters
from cordseg.dti.scan import FittedScan
from cordseg.dti.segments import SEGMENTS
from cordseg.dti.stack import AxialStack
from cordseg.image import Point
from cordseg.result import Result, Segmentation


@dataclass(frozen=True, eq=False, kw_only=True)
class DtiResult(Result):
    """All volumes lie on the input's grid."""

    workflow = "dti"

    parameters: Parameters
    parts: np.ndarray
    """uint8 labels, as in `segments.PARTS`."""
    scan: FittedScan
    """What was measured: the mean images and the tensors, restored around the cord."""
    stages: dict[str, np.ndarray]
    """The method's intermediate masks, in its order."""
    crop: tuple[Point, Point]
    """The crop in use, the user's or the automatic one, as in `Corrections`."""
    dorsal: Point
    """The dorsal side in use: a unit vector in the slices' plane."""
    other_cords: tuple["DtiResult", ...] = ()
    """The results of any other cords in the scan."""

    @property
    def b0(self) -> np.ndarray:
        return self.scan.b0

    @property
    def mean_dwi(self) -> np.ndarray:
        return self.scan.mean_dwi

    @property
    def stack(self) -> AxialStack:
        return self.scan.stack

    @cached_property
    def segmentation(self) -> Segmentation:
        return Segmentation(((self.parts > 0).view(np.uint8), self.parts), SEGMENTS)

    def upright(self, volume: np.ndarray, slice_number: int) -> np.ndarray:
        """One slice of the crop as a picture [row, column]: dorsal side up, the animal's right on the right."""
        _, rows, columns = self.stack.box(self.crop)
        picture = self.stack.view(volume)[self.stack.slice_number(slice_number), rows, columns]
        dorsal = self.stack.in_plane(self.dorsal)
        up, across = self._upright_axes
        picture = picture.swapaxes(0, up)
        return picture[:: -1 if dorsal[up] > 0 else 1, :: 1 if self.stack.rightward(dorsal)[across] > 0 else -1]

    @property
    def upright_pixel_mm(self) -> tuple[float, float]:
        """The height and width of a pixel of `upright`, at the header's scale."""
        up, across = self._upright_axes
        return float(self.stack.spacing_mm[1 + up]), float(self.stack.spacing_mm[1 + across])

    @property
    def _upright_axes(self) -> tuple[int, int]:
        up = int(np.abs(self.stack.in_plane(self.dorsal)).argmax())
        return up, 1 - up
