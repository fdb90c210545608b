"""Starting centres that are spread over the data."""

import numpy as np

from engine.clustering.distances import squares_to
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel


def spread_rows(
    points: Matrix,
    weights: Vector,
    count: int,
    rng: np.random.Generator,
    trials: int | None = None,
    reach: float = np.inf,
) -> IntVector:
    """The positions of `count` rows by weighted k-means++ [1]_; they differ if enough rows do.

    Each is the best of `trials` draws. One trial gives starts that vary more. No squared
    distance counts as more than `reach`, which keeps outliers from being favoured.

    References
    ----------
    .. [1] Arthur and Vassilvitskii (2007), "k-means++: the advantages of careful seeding".
    """
    draws = rng.random((count, trials or 2 + int(np.log(count))))
    chosen = np.empty(count, dtype=np.int64)
    _spread(np.ascontiguousarray(points.T), weights, draws, reach, chosen)
    return chosen


@kernel(reorder=True)
def _spread(
    columns: Matrix, weights: Vector, draws: Matrix, reach: float, chosen: IntVector
) -> None:
    rows = len(weights)
    nearest, tried, best = np.empty(rows), np.empty(rows), np.empty(rows)
    cumulative = np.empty(rows)
    for step in range(len(chosen)):
        total = 0.0
        for i in range(rows):
            nearest[i] = best[i] if step else reach
            total += weights[i] * (best[i] if step else 1.0)
            cumulative[i] = total
        least = np.inf
        for trial in range(draws.shape[1] if step else 1):
            row, last = 0, rows - 1
            while row < last:
                middle = (row + last) // 2
                if cumulative[middle] > draws[step, trial] * total:
                    last = middle
                else:
                    row = middle + 1
            squares_to(columns[:, row], columns, 0, rows, tried)
            loss = 0.0
            for i in range(rows):
                tried[i] = min(tried[i], nearest[i])
                loss += weights[i] * tried[i]
            if loss < least or not trial:
                least, chosen[step] = loss, row
                best, tried = tried, best
