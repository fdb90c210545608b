"""Equal rows: those that rounding made equal, and those that are copies of one another."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.report import Notice
from engine.core.simulation import stream

_USUAL = 0.9  # of the different rows; the others may be heaps, which say nothing of the rest
_FEWEST = 20  # different rows, to tell copies from coarse rounding
_BEYOND_CHANCE = 3


@dataclass(frozen=True, eq=False)
class Repeats:
    distinct: int
    copies: float = 1  # how often an observation was recorded, as a mean over the rows
    originals: IntVector | None = None  # the first of each set of equal rows, if they are copies

    def notices(self, consequence: str) -> list[Notice]:
        detail = (
            f"Only {self.distinct:,} rows differ, and rounding does not explain their repeats, so "
            f"these are taken for copies. {consequence}"
        )
        return [Notice(code="copied_rows", detail=detail)] if self.copies > 1 else []


def find_repeats(points: Matrix, counts: Vector | None = None) -> Repeats:
    """`counts` are frequency weights.

    Where rounding makes rows equal, it makes at least as many next-door neighbours, which differ
    by one place in one column. Copies have none.
    """
    if counts is None and len(np.unique(points[:, 0])) == len(points):
        return Repeats(len(points))
    strides = stream(0).integers(2**64, size=(points.shape[1],), dtype=np.uint64)
    keys = np.zeros(len(points), dtype=np.uint64)
    for column, stride in zip(points.T, strides, strict=True):
        keys += np.unique(column, return_inverse=True)[1].astype(np.uint64) * stride
    keys, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    times = np.bincount(places, counts).astype(np.float64)
    times = times.clip(max=np.quantile(times, _USUAL, method="lower"))
    if len(keys) < _FEWEST or times.max() == 1:
        return Repeats(len(keys))
    neighbours = sum(np.isin(keys + stride, keys).sum() for stride in strides)
    if np.count_nonzero(times > 1) <= _BEYOND_CHANCE * neighbours:
        return Repeats(len(keys))
    return Repeats(len(keys), float(times @ times / times.sum()), np.sort(firsts))
