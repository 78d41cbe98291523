"""Restore a scan around its cord: undo motion and eddy currents, drop lost volumes, and allow for the noise floor."""

from dataclasses import dataclass, replace

import numpy as np

from cordseg.dti.lost_volumes import find_lost, leaves_tensor
from cordseg.dti.noise import Noise, measure_noise
from cordseg.dti.outlines import Slices
from cordseg.dti.registration import CONTEXT_RADII, STILL, fit_shell, moved_back, pooled_strains, shell_offset
from cordseg.dti.scan import FittedScan
from cordseg.dti.tensor import Tensors, fit_tensors, main_axis
from cordseg.grids import bounding_box

Place = tuple[int, slice, slice]


@dataclass(frozen=True, eq=False)
class Motion:
    """Over the stack's slices and the scheme's `used` volumes. `registration` explains shifts and strains."""

    shifts: np.ndarray
    """Shape (slices, volumes, 2), in pixels from b0."""
    strains: np.ndarray
    """Shape (volumes, 2, 2)."""


@dataclass(frozen=True, eq=False)
class Restoration:
    scan: FittedScan
    """Its mean images and tensors are restored in a box around the cord, and as acquired beyond it."""
    motion: Motion | None = None
    """None unless it was corrected."""
    lost: np.ndarray | None = None
    """Shape (slices, used volumes): the pictures that lost their signal. None if there are no volumes to judge."""
    spoiled: tuple[int, ...] = ()
    """The slices that lost too many for a tensor."""
    noise: tuple[Noise, ...] = ()
    """Of each slice."""

    @property
    def changed_pictures(self) -> bool:
        """Whether any was moved or dropped."""
        moved = self.motion and (self.motion.shifts.any() or self.motion.strains.any())
        return bool(moved or (self.lost is not None and self.lost.any()))


@dataclass(frozen=True, eq=False)
class Patch:
    """The box around the cord in one slice."""

    place: Place
    cord: np.ndarray
    pictures: np.ndarray
    """Shape (used volumes, rows, columns), scaled to about 1. Their mean fills any gap."""
    gaps: np.ndarray
    """Where a sample is zero, negative or not a number."""
    scale: float

    @classmethod
    def around(cls, scan: FittedScan, k: int, cord: np.ndarray) -> "Patch":
        rows, columns = bounding_box(cord, int(CONTEXT_RADII * np.sqrt(cord.sum() / np.pi) + 2))
        place, used, view = (k, rows, columns), scan.scheme.used, scan.stack.view
        pictures = np.ascontiguousarray(np.moveaxis(view(scan.image.voxels)[place], -1, 0)[used], np.float32)
        gaps = ~((pictures > 0) & (pictures < np.inf))
        if gaps.any():
            reference = np.isin(used, scan.scheme.reference)[:, None, None]
            usual = np.where(reference, view(scan.b0)[place], view(scan.mean_dwi)[place])
            pictures = np.where(gaps & ~gaps.all(axis=(1, 2), keepdims=True), usual, np.where(gaps, 0, pictures))
        scale = float(pictures.mean()) or 1.0
        return cls(place, cord[rows, columns], pictures / np.float32(scale), gaps, scale)

    def aligned(self, motion: Motion) -> "Patch":
        shifts = motion.shifts[self.place[0]]
        pictures = moved_back(self.pictures, shifts, motion.strains, np.argwhere(self.cord).mean(axis=0))
        gaps = moved_back(self.gaps.astype(np.float32), shifts.round()) > 0.5 if self.gaps.any() else self.gaps
        return replace(self, pictures=pictures, gaps=gaps)


def patches_of(scan: FittedScan, cord: np.ndarray, slices: range) -> list[Patch]:
    """A slice in which motion hid the cord borrows the nearest outline."""
    found = np.flatnonzero(cord.any(axis=(1, 2)))
    return [Patch.around(scan, k, cord[found[np.abs(found - k).argmin()]]) for k in slices]


def measure_motion(scan: FittedScan, patches: list[Patch], each: Slices = iter) -> Motion:
    """Each shell's pictures are aligned with each other, and then their mean with b0's."""
    scheme = scan.scheme
    shells = [np.searchsorted(scheme.used, volumes) for volumes in (scheme.reference, *scheme.shells)]
    shifts, information = np.zeros((scan.stack.shape[0], len(scheme.used), 2)), np.zeros((len(scheme.used), 4, 5))
    for patch in (patches[i] for i in each(range(len(patches)))):
        own, means = shifts[patch.place[0]], []
        for shell in shells:
            if len(shell) > 1:
                fit = fit_shell(patch.pictures[shell], patch.cord)
                own[shell] = fit.shifts * (np.abs(fit.shifts) > STILL).any(axis=1, keepdims=True)
                information[shell] += fit.strain_information
            means.append(moved_back(patch.pictures[shell], own[shell]).mean(axis=0))
        for shell, mean in zip(shells[1:], means[1:], strict=True):
            offset = shell_offset(mean, means[0], patch.cord, (1.4826 * np.median(np.abs(own[shell]), axis=0)) ** 2)
            own[shell] += offset * (np.abs(offset) > STILL).any()
    strains, radius = np.zeros((len(scheme.used), 2, 2)), np.sqrt(np.median([p.cord.sum() for p in patches]) / np.pi)
    for shell in shells[1:]:
        strains[shell] = pooled_strains(information[shell], radius)
    return Motion(shifts, strains * (np.abs(strains) * radius > STILL).any(axis=(1, 2), keepdims=True))


def restore(scan: FittedScan, cord: np.ndarray, slices: range, align: bool, each: Slices = iter) -> Restoration:
    """`cord` is a stack of rough masks, not all empty. Without `align`, no picture is moved."""
    scheme, stack = scan.scheme, scan.stack
    patches = patches_of(scan, cord, slices)
    motion = measure_motion(scan, patches, each) if align else None
    b_matrices = scan.image.b_matrices[scheme.used]
    reference, strong = (np.isin(scheme.used, volumes) for volumes in (scheme.reference, scheme.shells[-1]))
    components = stack.view(scan.tensors.components)
    fibres = main_axis(np.median([np.median(components[p.place][p.cord], axis=0) for p in patches], axis=0))

    b0, mean_dwi, tensors = np.copy(scan.b0), np.copy(scan.mean_dwi), np.copy(scan.tensors.values)
    lost, spoiled, noises = np.zeros((len(cord), len(scheme.used)), bool), [], [Noise()] * len(cord)
    for acquired in patches:
        patch = acquired.aligned(motion) if motion else acquired
        k, pictures = patch.place[0], patch.pictures
        signals = pictures[:, patch.cord].mean(axis=1)
        lost[k] = find_lost(signals, b_matrices, fibres)
        kept = ~lost[k]
        if not leaves_tensor(lost[k], signals, b_matrices, scheme) or not (kept & strong).any():
            spoiled.append(k)
            kept[:] = True
        unweighted = pictures[kept & reference].mean(axis=0)
        noise = measure_noise(unweighted * ~patch.gaps.all(axis=0), pictures[kept & strong], patch.cord)
        noises[k] = Noise(noise.mean * patch.scale, noise.spread * patch.scale)
        stack.view(b0)[patch.place] = patch.scale * unweighted
        stack.view(mean_dwi)[patch.place] = patch.scale * pictures[kept & strong].mean(axis=0)
        samples = np.moveaxis((pictures * ~patch.gaps)[kept], 0, -1)
        stack.view(tensors)[patch.place] = fit_tensors(samples, b_matrices[kept], noise).values
    restored = replace(scan, tensors=Tensors(tensors), b0=b0, mean_dwi=mean_dwi)
    return Restoration(restored, motion, lost, tuple(spoiled), tuple(noises))
