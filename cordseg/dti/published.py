"""The paper's method on one cropped slice, in the paper's order. The symbols are the paper's."""

import numpy as np

from cordseg.dti.cem import classify, kmeans
from cordseg.dti.parameters import Parameters
from cordseg.dti.shapes import CordFrame, edge, filled, groups_with, heaviest


def upper_class(images: np.ndarray, region: np.ndarray, parameters: Parameters, rank: np.ndarray) -> np.ndarray:
    """Split a region in two by CEM on `images[row, column, :]`, and return the class whose mean `rank` is higher."""
    upper = np.zeros_like(region)
    if region.any():
        samples = np.maximum(images[region], 0).astype(float)
        samples /= np.maximum(samples.max(axis=0), 1e-100)
        start = kmeans(samples, 2, parameters.seed)
        second = classify(samples, start, rician=parameters.distribution == "rician").labels == 1
        if second.any() and not second.all():
            upper[region] = second == (rank[region][second].mean() > rank[region][~second].mean())
    return upper


def largest_boundary(mask: np.ndarray) -> np.ndarray:
    """All that the mask's largest boundary curve encloses."""
    return heaviest(filled(mask))


def superellipse(frame: CordFrame, parameters: Parameters) -> np.ndarray:
    """Equation 11: the inside of a dorsal and a ventral half superellipse."""
    exponent = np.where(frame.dorsal > 0, parameters.dorsal_exponent, parameters.ventral_exponent)
    return np.abs(frame.right) ** exponent + np.abs(frame.dorsal) ** exponent <= 1


def trapezoid(frame: CordFrame) -> np.ndarray:
    """The dorsal column's place: from a / 2 wide at b / 2, to a wide at b."""
    return (frame.dorsal >= 0.5) & (frame.dorsal <= 1) & (np.abs(frame.right) <= frame.dorsal / 2)


def without_small_groups(mask: np.ndarray, min_boundary_pixels: int) -> np.ndarray:
    return groups_with(mask, edge(filled(mask)), min_boundary_pixels)


def cord_stages(b0: np.ndarray, dwis: np.ndarray, parameters: Parameters) -> dict[str, np.ndarray]:
    """Equations 8 to 10. The last two entries are S_excl and S_incl, before the bounding shape."""
    crop = np.ones(b0.shape, bool)
    s_t2w = upper_class(b0[..., None], crop, parameters, b0)
    s_dwi = upper_class(dwis, crop, parameters, dwis.mean(axis=-1))
    s_0 = s_t2w & s_dwi
    enclosed = largest_boundary(s_0)
    holes = largest_boundary(s_t2w) & ~s_t2w
    return {
        "Bright on b0": s_t2w,
        "Bright on the DWIs": s_dwi,
        "Bright on both": s_0,
        "Inside the largest boundary": s_0 & enclosed,
        "With the holes of b0": enclosed | holes,
    }


def white_class(maps: np.ndarray, dwis: np.ndarray, tissue: np.ndarray, parameters: Parameters) -> np.ndarray:
    """The more anisotropic of two classes in the tissue. `maps[row, column]` is (RA, AD, RD)."""
    images = {"maps": [maps], "dwi": [dwis], "both": [maps, dwis]}[parameters.white_matter_from]
    return upper_class(np.concatenate(images, axis=-1), tissue, parameters, maps[..., 0])


def split_white(white: np.ndarray, frame: CordFrame, parameters: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """Spared white matter, and the dorsal column: what the trapezoid cuts out, with the scraps that it leaves."""
    white = without_small_groups(white, parameters.min_boundary_pixels)
    spared = without_small_groups(white & ~trapezoid(frame), parameters.min_boundary_pixels)
    return spared, white & ~spared
