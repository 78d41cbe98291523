"""The path search of the paper (eq. 2-5), with longer steps that cost their square."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def trace(reward: np.ndarray, stiffness: float | np.ndarray, reach: int) -> np.ndarray:
    """For each row, the column of the path with the most reward less `stiffness` (one, or one a row) x step^2."""
    rows, columns = reward.shape
    cost = np.outer(np.broadcast_to(stiffness, rows), np.arange(-reach, reach + 1) ** 2).astype(np.float32)
    total = np.full((rows, columns + 2 * reach), -np.inf, np.float32)
    total[:, reach:-reach] = reward
    before = sliding_window_view(total, columns, axis=1)
    for row in range(1, rows):
        total[row, reach:-reach] += (before[row - 1] - cost[row, :, None]).max(0)
    path = np.empty(rows, int)
    path[-1] = total[-1].argmax() - reach
    for row in range(rows - 1, 0, -1):
        path[row - 1] = path[row] + (before[row - 1, :, path[row]] - cost[row]).argmax() - reach
    return path
