"""Weighted mid-ranks."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import Vector


class Ranking(NamedTuple):
    values: Vector  # distinct and rising
    ranks: Vector

    def of(self, values: Vector) -> Vector:
        """A new value lies between its neighbours' ranks, and never beyond the ends."""
        order = np.argsort(values)  # looking up in order is several times faster
        ranks = np.empty(len(values))
        ranks[order] = np.interp(values[order], self.values, self.ranks)
        return ranks


def rank(values: Vector, weights: Vector) -> tuple[Vector, Ranking]:
    """The ranks, as if each value occurred as often as it weighs; ties share their mean."""
    distinct, places = np.unique(values, return_inverse=True)
    counts = np.bincount(places, weights)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return ranks[places], Ranking(distinct, ranks)
