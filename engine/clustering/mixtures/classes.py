"""Latent classes, within which the items are independent."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from engine.clustering.groupings import patterns, totals
from engine.clustering.mixtures.effort import class_seconds
from engine.clustering.mixtures.family import Family, split
from engine.clustering.mixtures.layout import Fit, Rules
from engine.core.arrays import BoolMatrix, IntMatrix, IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner


@dataclass(frozen=True, eq=False, kw_only=True)
class Classes(Family):
    """`cells` are the distinct patterns of answers, numbered as in `Rules.bounds`."""

    bounds: IntVector
    # The rows as they were given, which a simulated sample imitates.
    answered: BoolMatrix
    row_weights: Vector
    repeated: bool  # the weights count identical rows

    @classmethod
    def of(
        cls,
        cells: IntMatrix,
        weights: Vector,
        bounds: IntVector,
        repeated: bool,
        runner: Runner = INLINE,
    ) -> Self:
        firsts, masses = runner.once(partial(_tally, cells, weights, bounds))
        return cls(
            cells=cells[firsts],
            weights=masses,
            bounds=bounds,
            answered=cells > 0,
            row_weights=weights,
            repeated=repeated,
        )

    def rules(self, model: str) -> Rules:
        return Rules(self.bounds, np.zeros(0))

    def parameters(self, model: str, clusters: int) -> int:
        return clusters * (int(self.bounds[-1]) - self.cells.shape[1]) - 1

    def has_rows_for(self, model: str, clusters: int) -> bool:
        return len(self.cells) >= clusters

    def seconds(self, model: str, clusters: int) -> float:
        rows, items = self.cells.shape
        return class_seconds(clusters, rows, items, int(self.bounds[-1]))

    def fresh(self, model: str, clusters: int, start: int, rng: np.random.Generator) -> Matrix:
        """The items' overall frequencies, disturbed at random or drawn towards random rows."""
        moments = np.zeros((clusters + 1, 1 + self.bounds[-1]))
        moments[:-1, 0], moments[:-1, 1:] = 1 / clusters, self._frequencies
        if start % 2:
            moments[:-1, 1:] *= rng.gamma(3, size=moments[:-1, 1:].shape) / 3
        else:
            moments[np.arange(clusters)[:, None], 1 + self.random_rows(clusters, rng)] += 0.3
        return moments

    def grown(self, moments: Matrix, rng: np.random.Generator) -> Matrix:
        """Halve a class at random, or bud a small one at a random row."""
        halve = rng.random() < 0.7
        moments, parent = split(moments, rng, 0.5 if halve else 0.1)
        if halve:
            tilt = rng.uniform(-0.5, 0.5, moments.shape[1] - 1)
            moments[0, 1:] *= 1 + tilt
            moments[parent, 1:] *= 1 - tilt
        else:
            moments[0, 1:] = self._frequencies
            moments[0, 1 + self.random_rows(1, rng)] += 1
        # A level that a class has ruled out could not come back.
        moments[:-1, 1:] += 0.02 * self._frequencies
        return moments

    def simulated(self, fit: Fit, rng: np.random.Generator) -> Self:
        """With the same weights, and the same answers missing."""
        answered, weights = self.answered, self.row_weights
        if self.repeated:
            answered = answered.repeat(weights.astype(np.int64), axis=0)
            weights = np.ones(len(answered))
        shares = fit.moments[:-1, 0]
        classes = rng.choice(len(shares), len(weights), p=shares / shares.sum())
        # Each item's probabilities sum to 1, so one search serves all items of a class.
        ladders = np.exp(fit.components.centres[:, 1:]).cumsum(axis=1)
        draws = rng.random(answered.shape) + np.arange(answered.shape[1])
        cells = np.empty(answered.shape, dtype=np.int64)
        for index, ladder in enumerate(ladders):
            cells[classes == index] = ladder.searchsorted(draws[classes == index])
        cells = answered * (cells + 1).clip(self.bounds[:-1], self.bounds[1:] - 1)
        firsts, masses = _tally(cells, weights, self.bounds)
        return replace(self, cells=cells[firsts], weights=masses)

    @cached_property
    def _frequencies(self) -> Vector:
        counts = np.zeros(self.bounds[-1])
        for item in self.cells.T:
            counts += np.bincount(item, self.weights, len(counts))
        return counts / self.size


def _tally(cells: IntMatrix, weights: Vector, bounds: IntVector) -> tuple[IntVector, Vector]:
    """The first row of each pattern, and the pattern's total weight."""
    codes = (np.maximum(item - first + 1, 0) for item, first in zip(cells.T, bounds, strict=False))
    firsts, own = patterns(codes, (np.diff(bounds) + 1).tolist())
    return firsts, totals(own, weights)
