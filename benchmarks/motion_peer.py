"""Time motion correction against DIPY's `motion_correction`, and compare what each leaves of the error in AD.

    python benchmarks/motion_peer.py

Both sides get the same mouse in memory, use one thread, and end with tensors. Ours is timed from the scan as read: it
includes a first fit and the search for the cord, which its correction needs. DIPY, which is slow, runs once.
Each volume is shifted as a whole, since DIPY cannot move slices one by one.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import logging
import sys
import time
from dataclasses import replace

import numpy as np
from dipy.align import motion_correction
from dipy.core.gradients import gradient_table
from scipy import ndimage

from cordseg.dti.parameters import Parameters
from cordseg.dti.phantom import make_phantom
from cordseg.dti.restoration import restore
from cordseg.dti.robust.search import find_cords
from cordseg.dti.scan import FittedScan
from cordseg.dti.segments import SPARED
from cordseg.dti.tensor import fit_tensors
from cordseg.image import DiffusionImage

SIZE, SLICES = 256, 3
"""As in the paper."""
SHIFT_MM = (0.03, 0.1)
"""The standard deviation of the shifts, sideways and towards the back."""
REPEATS = 5
MIN_SPEEDUP = 100.0
MAX_AD_ERROR = 0.02


def shaken(image: DiffusionImage) -> DiffusionImage:
    voxels, rng = image.voxels.copy(), np.random.default_rng(0)
    for volume in np.flatnonzero(image.b_values > 0):
        shift = [*rng.normal(0, SHIFT_MM) / image.spacing_mm[:2], 0]
        voxels[..., volume] = np.abs(np.fft.ifftn(ndimage.fourier_shift(np.fft.fftn(voxels[..., volume]), shift)))
    return replace(image, voxels=voxels)


def ours(image: DiffusionImage) -> np.ndarray:
    parameters = Parameters()
    scan = FittedScan.prepare(image, parameters.max_b_value)
    (found,) = find_cords(scan, tuple(slice(0, size) for size in scan.stack.shape), iter, parameters)
    return restore(scan, found.cord, range(SLICES), align=True).scan.maps["ad"]


def dipy(image: DiffusionImage) -> np.ndarray:
    directions = np.linalg.eigh(image.b_matrices)[1][..., -1]
    table = gradient_table(image.b_values, bvecs=directions)
    corrected, _ = motion_correction(image.voxels, table, affine=image.to_ras)
    return fit_tensors(corrected.get_fdata(), image.b_matrices).maps["ad"]


def main() -> int:
    logging.getLogger("dipy").setLevel(logging.WARNING)
    phantom = make_phantom(size=SIZE, slices=SLICES)
    image, white = shaken(phantom.image), phantom.mask(SPARED)
    still, uncorrected = (fit_tensors(own.voxels, own.b_matrices).maps["ad"] for own in (phantom.image, image))
    seconds, errors = {}, {"uncorrected": uncorrected[white].mean() / still[white].mean() - 1}
    for side, repeats in ((ours, REPEATS), (dipy, 1)):
        times = []
        for _ in range(repeats):
            started = time.process_time()
            ad = side(image)
            times.append(time.process_time() - started)
        seconds[side], errors[side.__name__] = min(times), ad[white].mean() / still[white].mean() - 1
    speedup = seconds[dipy] / seconds[ours]
    print(f"{SIZE} x {SIZE} x {SLICES} x {len(image.b_values)}")
    print(f"  motion correction  {seconds[ours]:.3f} s; DIPY {seconds[dipy]:.1f} s; {speedup:.0f} times as fast")
    print("  error of the white matter's AD  " + "; ".join(f"{name} {error:+.1%}" for name, error in errors.items()))
    return int(speedup < MIN_SPEEDUP or abs(errors["ours"]) > MAX_AD_ERROR)


if __name__ == "__main__":
    sys.exit(main())
