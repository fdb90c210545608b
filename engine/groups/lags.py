"""Which rows lie a given lag apart, in time or in space."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.charts import thinned
from engine.core.runner import checkpoint

_PROBED_PAIRS, _FEWEST_PROBES = 2_000_000, 15
_MOST_PAIRS, _FEWEST_LAGS_SEEN = 8_000_000, 6
_LONGEST_GAP = 1e9

Pairs = tuple[IntVector, IntVector]


@dataclass(frozen=True, eq=False)
class Timeline:
    order: IntVector  # the rows, earliest first
    steps: IntVector  # their times, in whole steps
    spacing: float

    @classmethod
    def of(cls, times: Vector, spacing: float | None = None) -> Self:
        """Each wait is rounded to whole steps, so months of unequal length count as one each."""
        order = np.argsort(times, kind="stable")
        waits = np.diff(times[order])
        spacing = spacing or float(np.quantile(waits, 0.5, method="lower"))
        # Hours are inexact in days, and round-off must not decide a wait of a step and a half.
        steps = np.rint((np.minimum(waits, _LONGEST_GAP * spacing) / spacing).round(6)).clip(1)
        return cls(order, np.r_[0, np.cumsum(steps.astype(np.int64))], spacing)

    def pairs(self, lag: int) -> Pairs:
        if self.steps[-1] == len(self.steps) - 1:
            return self.order[: max(len(self.order) - lag, 0)], self.order[lag:]
        later = np.searchsorted(self.steps, self.steps + lag).clip(max=len(self.steps) - 1)
        found = self.steps[later] == self.steps + lag
        return self.order[found], self.order[later[found]]

    def count(self, lag: int) -> float:
        return len(self.pairs(lag)[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class Region:
    """Lag k joins the places that lie k spacings apart, to the nearest whole number from 1."""

    places: Matrix  # in spacings
    spacing: float
    longest: int  # the last lag that pairs are found for
    anchors: IntVector  # the rows that pairs start from: all, unless the pairs would be too many
    counts: Vector  # of pairs at each lag, estimated from some of the anchors

    @classmethod
    def of(cls, places: Matrix, longest: int, spacing: float | None = None) -> Self:
        """The places must not all coincide. A few stand for all, which spares `check` a tree."""
        places = places - places.min(axis=0)
        unit, longest = float(places.max()), max(longest, _FEWEST_LAGS_SEEN)
        places, order = places / unit, np.lexsort(places.T)
        probes = order[thinned(len(places), max(_PROBED_PAIRS // len(places), _FEWEST_PROBES))]
        distances = np.sqrt(sum(np.subtract.outer(each[probes], each) ** 2 for each in places.T))
        nearest = distances.min(axis=1, where=distances > 0, initial=np.inf)
        step = spacing / unit if spacing else float(np.quantile(nearest, 0.5, method="lower"))
        step = min(max(step, 1e-100), 1e100)
        lags = _lags_of(distances[distances < (longest + 0.5) * step] / step)
        counts = np.bincount(lags, minlength=longest + 1).astype(np.float64)
        counts[1] -= len(probes)
        counts *= len(places) / len(probes)
        most = int(len(places) * _MOST_PAIRS / max(counts.sum(), 1))
        anchors = np.union1d(order[thinned(len(places), max(most, 1))], probes)
        return cls(
            places=places / step,
            spacing=step * unit,
            longest=longest,
            anchors=anchors,
            counts=counts,
        )

    def pairs(self, lag: int) -> Pairs:
        first, second, lags = self._found
        chosen = np.flatnonzero(lags == lag)
        return first[chosen], second[chosen]

    def count(self, lag: int) -> float:
        return self.counts[lag] / 2

    @cached_property
    def _found(self) -> tuple[IntVector, IntVector, IntVector]:
        from scipy.spatial import KDTree

        tree, reach = KDTree(self.places), self.longest + 0.5
        if len(self.anchors) == len(self.places):
            first, second = tree.query_pairs(reach, output_type="ndarray").T
        else:
            anchors = KDTree(self.places[self.anchors])
            found = anchors.sparse_distance_matrix(tree, reach, output_type="ndarray")
            found = found[self.anchors[found["i"]] != found["j"]]
            first, second = self.anchors[found["i"]], found["j"]
        checkpoint()
        squares = sum((each[first] - each[second]) ** 2 for each in self.places.T.copy())
        return first, second, _lags_of(np.sqrt(squares))


def _lags_of(distances: Vector) -> IntVector:
    return np.maximum(distances + 0.5, 1).astype(np.int64)
