"""Starting centres that are spread over the data."""

import numpy as np

from engine.clustering.distances import square_between
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine

_JUDGES = 256  # rows, at most, on which the draws for one centre are compared


def spread_rows(
    points: Matrix,
    weights: Vector,
    count: int,
    rng: np.random.Generator,
    trials: int | None = None,
    reach: float = np.inf,
) -> IntVector:
    """The positions of `count` rows by weighted k-means++ [1]_; they differ if enough rows do.

    Each is the best of `trials` draws, as judged by a sample of the rows. One trial gives starts
    that vary more. No squared distance counts as more than `reach`, which keeps outliers from
    being favoured.

    References
    ----------
    .. [1] Arthur and Vassilvitskii (2007), "k-means++: the advantages of careful seeding".
    """
    draws = rng.random((count, trials or 2 + int(np.log(count))))
    chosen = np.empty(count, dtype=np.int64)
    _spread(np.ascontiguousarray(points), weights, draws, reach, chosen)
    return chosen


@subroutine()
def _pick_judges(cumulative: Vector, stride: float, judges: IntVector) -> int:
    """A systematic sample of the rows, one to each `stride` of the loss. Returns its size."""
    count, mark = 0, stride / 2
    for row in range(len(cumulative)):
        if cumulative[row] > mark and count < len(judges):
            judges[count], count = row, count + 1
            mark += stride * np.ceil((cumulative[row] - mark) / stride)
    return count


@kernel(reorder=True)
def _spread(
    points: Matrix, weights: Vector, draws: Matrix, reach: float, chosen: IntVector
) -> None:
    rows = len(weights)
    nearest, cumulative = np.empty(rows), np.empty(rows)
    judges = np.empty(_JUDGES, dtype=np.int64)
    for step in range(len(chosen)):
        total, latest = 0.0, chosen[step - 1]
        for i in range(rows):
            nearest[i] = (
                min(nearest[i], square_between(points, i, points, latest)) if step else reach
            )
            total += weights[i] * (nearest[i] if step else 1.0)
            cumulative[i] = total
        trials, stride, least = draws.shape[1] if step else 1, total / _JUDGES, np.inf
        count = _pick_judges(cumulative, stride, judges) if trials > 1 else 0
        for trial in range(trials):
            row, last = 0, rows - 1
            while row < last:
                middle = (row + last) // 2
                if cumulative[middle] > draws[step, trial] * total:
                    last = middle
                else:
                    row = middle + 1
            loss = 0.0
            for i in judges[:count]:
                kept = min(square_between(points, i, points, row) / nearest[i], 1.0)
                loss += kept * max(weights[i] * nearest[i], stride)
            if loss < least or not trial:
                least, chosen[step] = loss, row
