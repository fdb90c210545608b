"""Mean shift with a Gaussian kernel of bandwidth 1: a step to the weighted mean never descends."""

import numpy as np

from engine.clustering.density.boxes import Boxes, box_squares
from engine.clustering.hierarchy.distances import squares_to
from engine.core.arrays import BoolVector, Matrix
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint

_REACH = 80.0  # the squared distance at which the kernel is under the rounding of its peak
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


@subroutine(reorder=True, inline=True)
def _gaussian(square: float) -> float:
    """exp(-square / 2) as a 128th power, within 1e-13 of the peak. `exp` does not vectorise."""
    x = (square if square < _REACH else _REACH) / -256
    value = 1 + x * (
        1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x / 5040)))))
    )
    for _ in range(7):
        value *= value
    return value if square < _REACH else 0.0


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
                    pulls[j] = weights[first + j] * _gaussian(pulls[j])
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
