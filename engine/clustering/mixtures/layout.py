"""The arrays that the EM loop works on."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import Cube, IntVector, Matrix, Vector

TILE = 256  # rows that are worked on together, while they are in the cache
GROUP = 4  # columns that an inner loop takes at once
IDENTITY, EQUAL, VARYING = range(3)


class Tiles(NamedTuple):
    """Rows, padded with zeros to whole tiles and whole groups of columns. 0 is no answer."""

    cells: Cube  # (tiles, columns, TILE): numbers, or answers
    weights: Matrix  # (tiles, TILE)
    rows: int
    columns: int


class Rules(NamedTuple):
    """What is fitted. Latent classes have `bounds`, and normal components all that follows it."""

    bounds: (
        IntVector  # all items' levels are numbered in turn from 1; each item's first, and the end
    )
    scales: Vector  # each column's unit, with product 1
    volume: int = EQUAL
    shape: int = IDENTITY
    orientation: int = IDENTITY
    triangular: bool = False  # no change of columns alters the model, so axes may be oblique
    hard: bool = False  # each row goes wholly to its likeliest component
    with_shares: bool = True
    log_noise: float = -math.inf  # the density of the uniform component


class Components(NamedTuple):
    """A row's log score is its component's offset, plus its cells' log probabilities in `centres`
    or less half the squared length of `factors @ (row - centre)`."""

    offsets: Vector  # the last is the noise's
    centres: Matrix
    factors: Cube  # (components, columns, padded columns), or (..., 1) if diagonal
    axes: Cube  # with `volumes`, where the next M-step starts from
    volumes: Vector


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    components: Components
    # What the E-step made of `components`, a line each and a last one for the noise: the share of
    # the rows, then their mean and covariances, or their frequency of each level.
    moments: Matrix
    log_likelihood: float
    iterations: int
    converged: bool


def padded(columns: int) -> int:
    return -(-columns // GROUP) * GROUP


def aligned(shape: tuple[int, ...]) -> Cube:
    """Zeros that begin at a cache line, so that no vector straddles two."""
    spare = np.zeros(math.prod(shape) + 7)
    return spare[-spare.ctypes.data // 8 % 8 :][: len(spare) - 7].reshape(shape)


def tiled(cells: NDArray[Any], weights: Vector) -> Tiles:
    rows, columns = cells.shape
    whole, rest = divmod(rows, TILE)
    count = whole + (rest > 0)
    tiles = Tiles(aligned((count, padded(columns), TILE)), aligned((count, TILE)), rows, columns)
    tiles.cells[:whole, :columns] = cells[: rows - rest].reshape(whole, TILE, columns).mT
    tiles.cells[whole:, :columns, :rest] = cells[rows - rest :].T
    tiles.weights.reshape(-1)[:rows] = weights
    return tiles


def covariances(components: Components) -> Cube:
    """Of normal components; only the variances, of shape (components, columns), if diagonal."""
    factors = components.factors
    if factors.shape[2] == 1:
        return factors[:, :, 0] ** -2
    roots = np.linalg.inv(factors[:, :, : factors.shape[1]])
    return roots @ roots.mT
