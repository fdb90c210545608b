"""Dissimilarities laid out for the kernels, and what may be dropped from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolMatrix, BoolVector, IntVector, Matrix, Vector
from engine.search.scaling.effort import Effort

ABSENT = -1.0


class Problem(NamedTuple):
    """The elements that a search drops are the cases or, `by_pairs`, positions in `first`."""

    delta: Matrix  # in multiples of `unit`; ABSENT on the diagonal and where missing
    unit: float
    dimensions: int
    ordinal: bool
    by_pairs: bool
    pairs: int  # those observed
    # The observed pairs by rising dissimilarity; empty unless `ordinal` or `by_pairs`.
    first: IntVector
    second: IntVector
    rising: Vector

    @property
    def cases(self) -> int:
        return len(self.delta)

    @property
    def complete(self) -> bool:
        return 2 * self.pairs == self.cases * (self.cases - 1)

    @property
    def effort(self) -> Effort:
        return Effort(self.cases, self.pairs, self.dimensions, self.ordinal, self.by_pairs)

    def kept(self, dropped: IntVector) -> BoolVector:
        """Which cases remain."""
        kept = np.ones(self.cases, dtype=np.bool_)
        if not self.by_pairs:
            kept[dropped] = False
        return kept

    def retained(self, dropped: IntVector) -> BoolVector:
        """Which of the listed pairs remain."""
        remain = np.ones(self.effort.elements, dtype=np.bool_)
        remain[dropped] = False
        return remain if self.by_pairs else remain[self.first] & remain[self.second]

    def without_pairs(self, dropped: IntVector) -> Matrix:
        """`delta`, with any dropped pairs absent."""
        if not (self.by_pairs and len(dropped)):
            return self.delta
        delta, first, second = self.delta.copy(), self.first[dropped], self.second[dropped]
        delta[first, second] = delta[second, first] = ABSENT
        return delta

    def droppable(self, preferred: IntVector, count: int) -> IntVector:
        """The first `count` of these elements that can go together; fewer if no more can."""
        if not self.by_pairs:
            return preferred[:count]
        spare = spare_distances(self.delta >= 0, self.dimensions)
        return preferred[_within(spare, self.first[preferred], self.second[preferred], count)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    dropped: IntVector  # ascending
    points: Matrix  # (dimensions, cases), dropped cases included
    stress: float
    # For each case, over its pairs with the retained cases:
    misfit: Vector  # the sum of squared residuals
    total: Vector  # the sum of squared dissimilarities or disparities
    degree: Vector  # their number
    settled: bool  # the descent reached its tolerance
    flaw: str = ""  # 'disconnected' or 'degenerate', where the least stress would mean nothing

    @property
    def merit(self) -> tuple[bool, float, list[int]]:
        """Lower is better. Stresses that differ by round-off alone are tied."""
        return bool(self.flaw), round(self.stress, 9), self.dropped.tolist()


@dataclass(frozen=True, eq=False)
class RobustScaling:
    problem: Problem
    full: Fit
    best: Fit
    leaders: list[Fit]  # the best subsets of its size, by merit
    curve: dict[int, Fit]  # the best fit known for some numbers dropped
    proved: set[int]  # those of them at which every subset was visited, and none was better
    evaluated: int

    @property
    def exact(self) -> bool:
        return len(self.best.dropped) in self.proved


def pose(
    dissimilarities: Matrix, dimensions: int = 2, *, ordinal: bool = False, by_pairs: bool = False
) -> Problem:
    """From a symmetric matrix, with NaN where a pair is missing."""
    unit = float(np.fmax.reduce(dissimilarities, axis=None)) or 1.0
    delta = np.divide(dissimilarities, unit, order="C")
    np.fmax(delta, ABSENT, out=delta)
    np.fill_diagonal(delta, ABSENT)
    observed = delta >= 0
    first, second = np.nonzero(np.triu(observed) if ordinal or by_pairs else observed[:0])
    order = np.argsort(delta[first, second], kind="stable")
    first, second = first[order], second[order]
    pairs = int(np.count_nonzero(observed)) // 2
    return Problem(
        delta, unit, dimensions, ordinal, by_pairs, pairs, first, second, delta[first, second]
    )


def distances(points: Matrix, first: IntVector, second: IntVector) -> Vector:
    return np.sqrt(sum((axis[first] - axis[second]) ** 2 for axis in points))


def linked_to_first(observed: BoolMatrix) -> BoolVector:
    """The cases that a chain of observed pairs joins to the first one."""
    linked = frontier = np.arange(len(observed)) == 0
    while frontier.any() and not linked.all():
        frontier = observed[frontier].any(axis=0) & ~linked
        linked = linked | frontier
    return linked


def spare_distances(observed: BoolMatrix, dimensions: int) -> IntVector:
    """How many each case can lose and keep the `dimensions` + 1 that fix its place."""
    return np.maximum(observed.sum(axis=1) - observed.diagonal() - dimensions - 1, 0)


def evenly_droppable(
    observed: BoolMatrix, dimensions: int, count: int
) -> tuple[IntVector, IntVector]:
    """Up to `count` pairs that can be dropped together, taken from all the cases in turn."""
    first, second = np.nonzero(np.triu(observed, 1))
    # The rounds of a tournament, in each of which a case meets at most one other.
    order = np.argsort((first + second) % len(observed), kind="stable")
    first, second = first[order], second[order]
    taken = _within(spare_distances(observed, dimensions), first, second, count)
    return first[taken], second[taken]


def _within(spare: IntVector, first: IntVector, second: IntVector, count: int) -> IntVector:
    ends = np.concatenate([first[:count], second[:count]])
    if (np.bincount(ends, minlength=len(spare)) <= spare).all():
        return np.arange(len(ends) // 2)
    left, taken = spare.tolist(), []
    for position, (i, j) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        if left[i] and left[j]:
            left[i] -= 1
            left[j] -= 1
            taken.append(position)
            if len(taken) == count:
                break
    return np.array(taken, dtype=np.int64)
