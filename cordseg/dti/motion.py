"""Find the slices in which motion took the signal out of some volumes, as the heartbeat does in a human neck."""

import numpy as np

from cordseg.dti.scan import FittedScan
from cordseg.dti.scheme import design_rows
from cordseg.dti.shapes import slice_boxes

MAX_MISFIT = 0.2
"""The scatter of the cord's log signal about a tensor's. Noise gives 0.01 to 0.05, and a little motion 0.15. Above
b = 1000 s/mm2 the limit grows with b, since the noise floor bends the signal along the fibres."""
MAX_OF_BEST = 2.0
"""A spoiled slice also fits this many times worse than the best. What spoils them all is not the heartbeat."""


def spoiled_slices(scan: FittedScan, tissue: np.ndarray) -> list[int]:
    """The stack's slices whose mean signal in `tissue` fits no tensor. Seven volumes always fit one, so none is."""
    used = scan.scheme.used
    design = np.column_stack([design_rows(scan.image.b_matrices[used]), np.ones(len(used))])
    misfits = {}
    for box in slice_boxes(tissue):
        signals = np.ma.masked_invalid(scan.stack.view(scan.image.voxels)[box][tissue[box]][:, used], copy=False)
        mean = signals.mean(axis=0).filled(0)
        present = mean > 0
        _, squares, *_ = np.linalg.lstsq(design[present], np.log(mean[present], dtype=float))
        if len(squares):
            misfits[box[0]] = np.sqrt(squares[0] / (present.sum() - design.shape[1]))
    limit = max(MAX_MISFIT * max(scan.scheme.b_ms_um2, 1), MAX_OF_BEST * min(misfits.values(), default=0))
    return [k for k, misfit in misfits.items() if misfit > limit]
