"""The best path down an image, by dynamic programming (Liao, Ting and Xiao 2017, eq. 2-5)."""

import numpy as np

STEPS = np.array([0, -1, 1])
"""The predecessors of a pixel in the order of the paper's tie rule: straight above, then in front, then behind."""


def best_path(
    fitness: np.ndarray,
    front: np.ndarray | float = -np.inf,
    back: np.ndarray | float = np.inf,
    through: np.ndarray | None = None,
) -> np.ndarray:
    """For each row, the column of the path of greatest total fitness that moves at most one column from row to row.

    Args:
        fitness: f, shape (rows, columns); finite, of any sign.
        front, back: y_ant and y_post, the first and last column allowed, for all rows or for each. The path leaves
            them only in rows where no path could stay inside, as when they lie outside the image.
        through: Pixels (row, column) that a user asked for. The path takes in as many as any path can, even outside
            `front` and `back`.
    """
    rows, columns = fitness.shape
    column = np.arange(columns)
    outside = (column < np.reshape(front, (-1, 1))) | (column > np.reshape(back, (-1, 1)))
    # Eq. 2 excludes a pixel by giving it 0, which works only while f is positive. This outweighs any sum of f.
    forfeit = rows * float(np.ptp(fitness)) + 1
    score = fitness - forfeit * outside
    if through is not None:
        score[through[:, 0], through[:, 1]] += forfeit * (rows + 1)

    cumulative = np.full((rows, columns + 2), -np.inf)  # q, with a margin that no path enters
    cumulative[0, 1:-1] = score[0]
    for row in range(1, rows):
        above = cumulative[row - 1]
        cumulative[row, 1:-1] = np.maximum(np.maximum(above[:-2], above[2:]), above[1:-1]) + score[row]

    path = np.empty(rows, int)
    path[-1] = cumulative[-1].argmax()
    for row in range(rows - 1, 0, -1):  # p of eq. 3 is needed only along the path
        path[row - 1] = path[row] + STEPS[cumulative[row - 1, path[row] + STEPS].argmax()]
    return path - 1
