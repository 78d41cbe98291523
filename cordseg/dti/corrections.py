"""What a user changed, in patient coordinates, so that it outlives any change of method or parameters."""

from dataclasses import dataclass

import numpy as np

from cordseg.corrections import BaseCorrections
from cordseg.dti.segments import CORD, PARTS
from cordseg.edited_mask import EditedMask
from cordseg.errors import RefusedError
from cordseg.image import Point, as_point


@dataclass(frozen=True)
class Corrections(BaseCorrections):
    workflow = "dti"

    crop: tuple[Point, Point] | None = None
    """Opposite corners of the box to work in, whose edges follow the scan's axes. A voxel is in it if its centre is."""
    dorsal: Point | None = None
    """The direction from the cord's centre to the animal's back. It overrides `Parameters.dorsal_side`."""
    masks: tuple[EditedMask, ...] = ()
    """Measured as they are. The segments that are not among them are fitted around them."""

    def __post_init__(self) -> None:
        for name, shape in (("crop", (2, 3)), ("dorsal", (3,))):
            if (given := getattr(self, name)) is not None:
                points = np.asarray(given)
                if points.shape != shape or points.dtype.kind not in "iuf" or not np.isfinite(points).all():
                    raise RefusedError("The crop and the dorsal side must be given as finite numbers.")
                # Arrays and lists become tuples, which compare and hash as values.
                plain = tuple(map(as_point, points)) if name == "crop" else as_point(points)
                object.__setattr__(self, name, plain)
        for mask in self.masks:
            check_segment_name(mask.name)


def check_segment_name(name: str) -> None:
    if name != CORD and name not in PARTS:
        raise RefusedError(f"An edited mask must be one of {', '.join([CORD, *PARTS])}, not {name!r}.")
