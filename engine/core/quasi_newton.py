"""L-BFGS directions, for a descent that has a safe step of its own to fall back on."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Matrix, Vector
from engine.core.kernels import kernel


class Secants(NamedTuple):
    """The latest steps, each in the slot of its number modulo their count."""

    moves: Matrix
    changes: Matrix  # what each did to the gradient
    curvature: Vector  # the product of the two, which must be positive
    weight: Vector  # room for `aim`


@kernel()
def no_secants(memory: int, size: int) -> Secants:
    shape = memory, size
    return Secants(np.zeros(shape), np.zeros(shape), np.zeros(memory), np.zeros(memory))


@kernel(reorder=True)
def aim(secants: Secants, steps: int, slope: Vector, reach: Vector, direction: Vector) -> None:
    """What to subtract next. With no `steps` to learn from it is the safe `reach * slope`."""
    moves, changes, curvature, weights = secants
    memory, size = moves.shape
    oldest = max(steps - memory, 0)
    for at in range(size):
        direction[at] = slope[at]
    for step in range(steps - 1, oldest - 1, -1):
        slot, weight = step % memory, 0.0
        for at in range(size):
            weight += moves[slot, at] * direction[at]
        weight /= curvature[slot]
        weights[slot] = weight
        for at in range(size):
            direction[at] -= weight * changes[slot, at]
    stretch = 1.0
    if steps:
        slot, spread = (steps - 1) % memory, 0.0
        for at in range(size):
            spread += changes[slot, at] ** 2 * reach[at]
        stretch = curvature[slot] / spread
    for at in range(size):
        direction[at] *= stretch * reach[at]
    for step in range(oldest, steps):
        slot, weight = step % memory, 0.0
        for at in range(size):
            weight += changes[slot, at] * direction[at]
        weight = weights[slot] - weight / curvature[slot]
        for at in range(size):
            direction[at] += weight * moves[slot, at]
