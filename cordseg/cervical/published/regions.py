"""Bodies and discs as regions of the vertebral column (section 2.5, eq. 10)."""

import numpy as np
from scipy import ndimage

from cordseg.cervical.parameters import Parameters
from cordseg.cervical.published import intensity
from cordseg.cervical.published.grid import LEVELS, row_sum
from cordseg.cervical.published.ligaments import darkness_fitness
from cordseg.cervical.search import best_path

COUNTED_PIXELS = 20
"""How many pixels behind a point eq. 10 counts."""
PEAK_SMOOTHING = 2.0
"""Grey levels over which the column's histogram is smoothed."""
SLIVER_PIXELS = 7
"""A region less deep than this on average, a third of a small body, is a strip of tissue in front of the column."""
LINK_PIXELS = 3
"""The cortex of a body's front and back wall, which links its two discs, is thinner than this."""


def between(front: np.ndarray, back: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels that lie between two paths, and on neither."""
    columns = np.arange(shape[1])
    return (columns > front[:, None]) & (columns < back[:, None])


def marrow_threshold(greys: np.ndarray) -> float:
    """t_VB: midway between the hypointense and the isointense peak of the column's histogram."""
    histogram = ndimage.gaussian_filter1d(intensity.histogram_of(greys), PEAK_SMOOTHING, mode="constant")
    histogram = histogram[: intensity.RECALCULATED_UPPER[1] + 1]  # nothing brighter is isointense
    first = histogram.argmax()
    # The other peak is the one that rises furthest from the valley that parts it from the highest.
    valleys = np.r_[np.minimum.accumulate(histogram[first::-1])[:0:-1], np.minimum.accumulate(histogram[first:])]
    return float(first + (histogram - valleys).argmax()) / 2


def truncation_fitness(picture: np.ndarray, threshold: float) -> np.ndarray:
    """f6, eq. 10: a dark pixel with dark pixels behind it."""
    return darkness_fitness(picture) + LEVELS**2 * row_sum(picture < threshold, 1, COUNTED_PIXELS)


def truncated_column(
    picture: np.ndarray, anterior: np.ndarray, posterior: np.ndarray, parameters: Parameters
) -> tuple[np.ndarray, np.ndarray]:
    """The pixels between B6, the truncated ALL, and B3; and those of them that are as bright as marrow."""
    whole = between(anterior, posterior, picture.shape)
    if not whole.any():
        return whole, whole
    threshold = marrow_threshold(picture[whole])
    front = best_path(truncation_fitness(picture, threshold), anterior, posterior - parameters.least_body_depth_px)
    column = between(front, posterior, picture.shape)
    return column, column & (picture >= threshold)


def grow(mask: np.ndarray, least_area: int) -> list[np.ndarray]:
    """Exhaustive region growing: the pixels (row, column) of each connected region above a size, from the top."""
    labels, _ = ndimage.label(mask)
    regions = [np.transpose(pixels) for pixels in ndimage.value_indices(labels, ignore_value=0).values()]
    return sorted((region for region in regions if len(region) > least_area), key=lambda region: region[:, 0].mean())


def bodies(marrow: np.ndarray, least_area: int) -> list[np.ndarray]:
    """The valid regions of marrow, from the top."""
    return [region for region in grow(marrow, least_area) if len(region) >= SLIVER_PIXELS * (np.ptp(region[:, 0]) + 1)]


def void(column: np.ndarray, marrow: list[np.ndarray]) -> np.ndarray:
    """What is left of the column without its bodies, whatever its signal."""
    taken = np.zeros_like(column)
    for body in marrow:
        taken[tuple(np.clip(body, 0, np.subtract(column.shape, 1)).T)] = True
    return ndimage.binary_opening(column & ~ndimage.binary_fill_holes(taken), np.ones((LINK_PIXELS, LINK_PIXELS)))


def disc(left: np.ndarray, above: np.ndarray, below: np.ndarray, least_area: int) -> np.ndarray | None:
    """The largest region of the void between the centres (row, column) of two bodies, if it is large enough."""
    rows, columns = np.ogrid[: left.shape[0], : left.shape[1]]
    step = below - above
    along = (rows - above[0]) * step[0] + (columns - above[1]) * step[1]
    return max(grow(left & (along > 0) & (along < step @ step), least_area), key=len, default=None)
