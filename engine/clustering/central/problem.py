"""Saporta's three criteria in one form.

A row is a sparse vector of features, and S[l, k] sums feature l over cluster k. The score of a
partition is the sum of metric[l] S[l, k]^2, divided by the cluster's weight if it is `averaged`.
Equal rows always share a cluster in some optimum, so they are kept as one heavier pattern.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import numpy as np

from engine.clustering.groupings import patterns, totals
from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector

Criterion = Literal["condorcet", "chi_square", "scalar_product"]

LARGEST_PAIRED = 3000  # patterns for which the gain of every pair is held
LARGEST_PROGRAMME = 400  # patterns in one integer programme
ITERATIONS = 100_000
_USUAL_CLUSTERS = 300


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    index: IntMatrix  # (patterns, features of a row)
    values: Matrix  # likewise, times the pattern's weight
    metric: Vector
    weights: Vector
    pattern_of: IntVector  # for each row
    averaged: bool = False
    ceiling: float  # a bound on the score that needs no look at pairs

    def __len__(self) -> int:
        return len(self.weights)

    def sums(self, labels: IntVector, clusters: int) -> Matrix:
        """S, from the patterns whose label is not negative."""
        kept = slice(None) if labels.min() >= 0 else labels >= 0
        cells = self.index[kept] * clusters + labels[kept, None]
        sums = totals(cells.ravel(), self.values[kept].ravel(), len(self.metric) * clusters)
        return sums.reshape(-1, clusters)


@dataclass(frozen=True, eq=False, kw_only=True)
class CentralPartition:
    labels: IntVector  # for each pattern, from 0
    tabled: int  # labels from here on are lone patterns that found no room in the search
    score: float
    bound: float
    exact: bool
    starts: int
    reached: int


def condorcet_problem(codes: IntMatrix, levels: IntVector, weights: Vector) -> Problem:
    """P14. A pair gains 1 for each column on which it agrees, and loses 1 where it differs.

    `codes` is of shape (columns, rows). Code `levels[j]` marks a missing cell, which has no vote.
    """
    index, merged, pattern_of = _patterns(codes, levels, weights)
    missing = np.cumsum(levels + 1) - 1
    observed = index != missing
    gappy = ~observed.all(axis=0)
    # Agreeing is worth 2 and being compared costs 1. Complete columns share one such feature.
    costs = np.append(np.ones(gappy.sum()), (~gappy).sum())
    compared = np.broadcast_to(missing[-1] + 1 + np.arange(len(costs)), (len(index), len(costs)))
    present = np.column_stack([observed, observed[:, gappy], np.ones(len(index), dtype=np.bool_)])
    # A pair gains from two complete columns only if it agrees on both.
    complete = np.flatnonzero(~gappy)
    couples = complete[: len(complete) // 2 * 2].reshape(-1, 2)
    ceiling = sum(
        2 * _agreeing(index[:, one] * (missing[-1] + 1) + index[:, other], merged)
        for one, other in couples
    )
    for column in np.setdiff1d(np.arange(len(levels)), couples):
        ceiling += _agreeing(index[:, column], merged * observed[:, column])
    return Problem(
        index=np.ascontiguousarray(np.hstack([index, compared])),
        values=np.ascontiguousarray(present * merged[:, None]),
        metric=np.append(np.full(missing[-1] + 1, 2.0), -costs),
        weights=merged,
        pattern_of=pattern_of,
        ceiling=ceiling,
    )


def chi_square_problem(codes: IntMatrix, levels: IntVector, weights: Vector) -> Problem:
    """P15, with missing cells as one more level. The criterion is n (score - columns)."""
    index, merged, pattern_of = _patterns(codes, levels, weights)
    values = np.repeat(merged[:, None], len(levels), axis=1)
    margins = totals(index.ravel(), values.ravel(), int((levels + 1).sum()))
    return Problem(
        index=index,
        values=values,
        metric=np.divide(1, margins, out=np.zeros_like(margins), where=margins > 0),
        weights=merged,
        pattern_of=pattern_of,
        averaged=True,
        ceiling=float(np.count_nonzero(margins)),
    )


def scalar_product_problem(points: Matrix, weights: Vector) -> Problem:
    """P16, for centred points."""
    pattern_of = np.arange(len(points))
    if len(points) <= 100 * LARGEST_PAIRED:
        points, pattern_of = np.unique(points, axis=0, return_inverse=True)
    merged = totals(pattern_of, weights)
    values = np.ascontiguousarray(points * merged[:, None])
    return Problem(
        index=np.tile(np.arange(points.shape[1]), (len(points), 1)),
        values=values,
        metric=np.ones(points.shape[1]),
        weights=merged,
        pattern_of=pattern_of,
        ceiling=float((np.abs(values).sum(axis=0) ** 2).sum() / 2),  # each column cut at its mean
    )


def slots(patterns: float, features: float, levels: float) -> int:
    """The clusters that a search keeps in its table, so that time and memory stay linear."""
    return int(min(patterns, max(min(4e9 / max(patterns * features, 1), 2e7 / max(levels, 1)), 64)))


def kicks(patterns: float) -> int:
    """How often a start is shaken and improved again."""
    return 15 if patterns <= LARGEST_PAIRED else 0


def start_seconds(patterns: float, features: float, clusters: float) -> float:
    passes = 4 * kicks(patterns) + 12
    return passes * (2e-5 + patterns * (features + 4) * (4e-9 + 1.5e-10 * clusters))


def clusters_in_use(patterns: float, room: int, averaged: bool) -> float:
    """A criterion that chooses its own number seldom fills its room."""
    return room if averaged else min(room, _USUAL_CLUSTERS + patterns / 400)


def scattered_clusters(levels: Sequence[int]) -> float:
    """How many Condorcet's criterion makes of columns with so many levels, if they are noise.

    That is its worst case: a few for each row that one must try, to find one that mostly agrees.
    """
    agreeing = reduce(np.convolve, (np.array([1 - 1 / count, 1 / count]) for count in levels))
    return 8 / max(float(agreeing[len(levels) // 2 + 1 :].sum()), 1e-100)


def default_starts(patterns: float, features: float, room: int) -> int:
    return int(np.clip(10 / start_seconds(patterns, features, min(room, _USUAL_CLUSTERS)), 2, 20))


def _patterns(
    codes: IntMatrix, levels: IntVector, weights: Vector
) -> tuple[IntMatrix, Vector, IntVector]:
    """The distinct rows, with levels numbered across columns; their weights; each row's own."""
    first, pattern_of = patterns(codes, (levels + 1).tolist())
    index = np.ascontiguousarray(codes[:, first].T) + (np.cumsum(levels + 1) - levels - 1)
    return index, totals(pattern_of, weights), pattern_of


def _agreeing(keys: IntVector, weights: Vector) -> float:
    sizes = totals(np.unique(keys, return_inverse=True)[1], weights)
    return float(sizes @ sizes)
