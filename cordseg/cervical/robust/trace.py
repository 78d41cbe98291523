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


def pair_cost(reach: int, step_mm: float, stiffness: float, gap_stiffness: float) -> np.ndarray:
    """The cost of each two steps, for paths measured outward from between them: their sum is the gap's change."""
    steps_mm = np.arange(-reach, reach + 1) * step_mm
    return stiffness * np.add.outer(steps_mm**2, steps_mm**2) + gap_stiffness * np.add.outer(steps_mm, steps_mm) ** 2


def trace_pair(reward: np.ndarray, step_cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two paths at once: `reward` has shape (rows, first, second), and `step_cost` is centred on no move."""
    reach = len(step_cost) // 2
    total = np.pad(reward.astype(np.float32), [(0, 0), (reach, reach), (reach, reach)], constant_values=-np.inf)
    before = sliding_window_view(total, reward.shape[1:], axis=(1, 2))
    cost = step_cost.astype(np.float32)
    for row in range(1, len(reward)):
        total[row, reach:-reach, reach:-reach] += (before[row - 1] - cost[:, :, None, None]).max((0, 1))
    first, second = (index - reach for index in divmod(int(total[-1].argmax()), total.shape[2]))
    path = [(first, second)]
    for row in range(len(reward) - 2, -1, -1):
        moves = divmod(int((before[row, :, :, first, second] - cost).argmax()), len(cost))
        first, second = first + moves[0] - reach, second + moves[1] - reach
        path.append((first, second))
    found = np.array(path[::-1])
    return found[:, 0], found[:, 1]
