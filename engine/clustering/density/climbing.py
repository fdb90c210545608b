"""Mean shift with a Gaussian kernel of bandwidth 1: a step to the weighted mean never descends."""

import numpy as np

from engine.clustering.density.boxes import Boxes, box_squares
from engine.clustering.distances import squares_to
from engine.clustering.series import NEGLIGIBLE, quick_exp
from engine.core.arrays import BoolVector, Matrix
from engine.core.kernels import kernel
from engine.core.runner import checkpoint

_REACH = -2 * NEGLIGIBLE  # the squared distance at which the kernel ends
_PATCH = 200  # the most points in a box that is taken or passed by as a whole
_CALL = 1_000_000_000  # multiplications between checkpoints


def climb(support: Boxes, starts: Matrix, stop: float, most: int) -> Matrix:
    """Where each start is after a step shorter than `stop`, or after the `most` steps."""
    places, moving = starts.copy(), np.ones(len(starts), dtype=np.bool_)
    level = 1 << ((len(support.weights) - 1) // _PATCH).bit_length()
    steps = 1 + _CALL // (support.columns.size * len(starts))
    for done in range(0, most, steps):
        checkpoint()
        _shift(support, level, places, moving, stop, min(steps, most - done))
    return places


@kernel(reorder=True)
def _shift(
    support: Boxes, level: int, places: Matrix, moving: BoolVector, stop: float, steps: int
) -> None:
    """The boxes from `level` up to twice that hold each point once."""
    columns, weights, _, starts, ends, _, low, high, _ = support
    pulls, shift = np.empty(_PATCH), np.empty(len(columns))
    for climber in range(len(places)):
        place = places[climber]
        for _step in range(steps if moving[climber] else 0):
            total = 0.0
            for axis in range(len(place)):
                shift[axis] = 0.0
            for box in range(level, 2 * level):
                if box_squares(low, high, box, place)[0] >= _REACH:
                    continue
                first, count = np.uint64(starts[box]), np.uint64(ends[box] - starts[box])
                squares_to(place, columns, starts[box], ends[box] - starts[box], pulls)
                for j in range(count):
                    pulls[j] = weights[first + j] * quick_exp(-0.5 * pulls[j])
                    total += pulls[j]
                for axis in range(len(place)):
                    here, pulled = place[axis], 0.0
                    for j in range(count):
                        pulled += pulls[j] * (columns[axis, first + j] - here)
                    shift[axis] += pulled
            length = 0.0
            for axis in range(len(place) if total else 0):
                place[axis] += shift[axis] / total
                length += (shift[axis] / total) ** 2
            if length <= stop * stop:
                moving[climber] = False
                break
