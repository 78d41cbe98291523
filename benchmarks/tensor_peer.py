"""Time whole-volume tensor maps against MRtrix, and the segmentation per slice.

    python benchmarks/tensor_peer.py

Needs `dwi2tensor` and `tensor2metric` (Debian's mrtrix3). Both sides use one thread, read the same uncompressed NIfTI
and write uncompressed maps: AD, RD, MD, FA and the principal direction, and on our side RA too. Ours runs in process.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from cordseg.dti.parameters import Parameters
from cordseg.dti.phantom import make_phantom
from cordseg.dti.pipeline import Pipeline
from cordseg.image import DiffusionImage
from cordseg.io import read_diffusion
from cordseg.results.volumes import nifti

CASES = ((256, 3, 7), (128, 40, 31))
"""Pixels a side, slices and volumes."""
REPEATS = 5
MIN_SPEEDUP = 2.0
MAX_MS_A_SLICE = 20.0


def best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def save(image: DiffusionImage, folder: Path) -> None:
    nib.save(nib.Nifti1Image(image.voxels, image.to_ras), folder / "dwi.nii")
    directions = np.linalg.eigh(image.b_matrices)[1][..., -1] * (image.b_values > 0)[:, None]
    np.savetxt(folder / "dwi.bval", image.b_values[None])
    np.savetxt(folder / "dwi.bvec", (directions * (-1, 1, 1)).T)  # FSL mirrors the first axis of a right-handed grid.


def ours(folder: Path) -> None:
    image = read_diffusion(folder / "dwi.nii")
    for name, volume in Pipeline(image).scan().maps.items():
        (folder / f"our_{name}.nii").write_bytes(nifti(volume, image.to_ras))


def mrtrix(folder: Path) -> None:
    for command in (
        "dwi2tensor dwi.nii tensor.nii -fslgrad dwi.bvec dwi.bval",
        "tensor2metric tensor.nii -ad ad.nii -rd rd.nii -adc md.nii -fa fa.nii -vector direction.nii",
    ):
        subprocess.run([*command.split(), "-nthreads", "0", "-force", "-quiet"], cwd=folder, check=True)


def segmentation_seconds(image: DiffusionImage, method: str) -> float:
    """From fitted tensors to masks and tables, with the search of the full field. `motion_peer` times correction."""
    pipelines = [Pipeline(image, Parameters(method=method, correct_motion=False)) for _ in range(REPEATS)]
    for pipeline in pipelines:
        pipeline.scan()
    return best_seconds(lambda: pipelines.pop().run().segmentation)


def main() -> int:
    if not shutil.which("dwi2tensor"):
        sys.exit("MRtrix is not installed. On Debian: apt-get install mrtrix3")
    held = True
    for size, slices, volumes in CASES:
        phantom = make_phantom(size=size, slices=slices, b_values=(0, *[1000] * (volumes - 1)))
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            save(phantom.image, folder)
            own, peer = (best_seconds(partial(side, folder)) for side in (ours, mrtrix))
            our_fa, peer_fa = (
                nib.Nifti1Image.from_filename(folder / name).get_fdata() for name in ("our_fa.nii", "fa.nii")
            )
        gap = np.median(np.abs(our_fa - peer_fa)[phantom.parts > 0])
        robust, published = (1000 * segmentation_seconds(phantom.image, m) / slices for m in ("robust", "published"))
        print(f"{size} x {size} x {slices} x {volumes}")
        print(f"  tensor maps   {own:.3f} s; MRtrix {peer:.3f} s; {peer / own:.1f} times as fast")
        print(f"  median difference in the cord's FA  {gap:.4f}")
        print(f"  segmentation  {robust:.1f} ms a slice; as published {published:.1f} ms")
        held &= peer >= MIN_SPEEDUP * own and robust <= MAX_MS_A_SLICE
    return int(not held)


if __name__ == "__main__":
    sys.exit(main())
