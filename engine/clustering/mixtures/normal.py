"""Mixtures of normal densities."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from engine.clustering.inputs import distinct_rows, moments
from engine.clustering.mixtures import models
from engine.clustering.mixtures.effort import normal_seconds
from engine.clustering.mixtures.em import climb
from engine.clustering.mixtures.family import Family, split
from engine.clustering.mixtures.layout import Fit, Rules, covariances
from engine.clustering.mixtures.models import Likelihood, is_diagonal, normal_rules
from engine.clustering.mixtures.repeats import Repeats
from engine.clustering.mixtures.rounding import rounding_gain
from engine.clustering.seeding import spread_rows
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner
from engine.modality.sample import tally

_THIN = 0.01  # of the pooled variance, in any direction
_ROWS_FOR_STEP = 20_000


@dataclass(frozen=True, eq=False, kw_only=True)
class Normals(Family):
    """`cells` are standardised."""

    log_scales: Vector  # of the data's own columns
    steps: Vector  # what each column was rounded to, in the units of `cells`, or 0
    distinct: int  # rows; their repeats do not make a small component more credible
    independent: float  # the number of observations, where rows are copies of them
    likelihood: Likelihood = "mixture"

    @classmethod
    def of(
        cls,
        points: Matrix,
        weights: Vector,
        scales: ArrayLike,
        repeats: Repeats,
        runner: Runner = INLINE,
        *,
        likelihood: Likelihood = "mixture",
        noise: bool = False,
        noise_volume: float | None = None,
    ) -> Self:
        """From standardised `points` and their `scales`. Noise fills their box by default."""
        log_scales, log_noise = np.log(scales), -math.inf
        if noise_volume:
            log_noise = log_scales.sum() - math.log(noise_volume)
        elif noise:
            log_noise = -np.log(np.ptp(points, axis=0)).sum()
        some = points[:: -(-len(points) // _ROWS_FOR_STEP)]
        return cls(
            cells=points,
            weights=weights,
            log_scales=log_scales,
            steps=runner.once(lambda: np.array([tally(column).step for column in some.T])),
            distinct=repeats.distinct,
            independent=weights.sum() / repeats.copies if repeats.copies > 1 else math.inf,
            likelihood=likelihood,
            log_noise=float(log_noise),
        )

    @property
    def columns(self) -> int:
        return self.cells.shape[1]

    def rules(self, model: str) -> Rules:
        if model not in self._rules:
            self._rules[model] = normal_rules(
                model, self.log_scales, self.likelihood, self.log_noise
            )
        return self._rules[model]

    def simplest_form(self, model: str, clusters: int) -> str:
        return models.simplest_form(model, clusters, self.columns)

    def parameters(self, model: str, clusters: int) -> int:
        shares = (clusters - 1 + self.noisy) * (self.likelihood != "fixed_partition")
        spread = models.covariance_parameters(model, clusters, self.columns)
        return clusters * self.columns + spread + shares + self.noisy

    def penalty(self, model: str, clusters: int) -> float:
        # Copies multiply the log-likelihood without adding evidence.
        size = min(self.size, self.independent)
        # Unless the labels are paid for, every further cluster would improve a fixed partition.
        labels = self.size * math.log(clusters + self.noisy) * (not self.rules(model).with_shares)
        return self.size / size * self.parameters(model, clusters) * math.log(size) + 2 * labels

    def log_likelihood(self, fit: Fit) -> float:
        return fit.log_likelihood - self.size * float(self.log_scales.sum())

    def has_rows_for(self, model: str, clusters: int) -> bool:
        needed = models.rows_needed(model, clusters, self.columns)
        # The first column usually settles it.
        return (
            len(set(self.cells[: 4 * needed, 0])) >= needed
            or distinct_rows(self.cells, needed) >= needed
        )

    def is_comparable(self, model: str, clusters: int) -> bool:
        return min(self.size, self.independent) >= models.rows_to_compare(
            model, clusters, self.columns
        )

    def seconds(self, model: str, clusters: int) -> float:
        return normal_seconds(model, clusters, len(self.cells), self.columns)

    def importance(self) -> Vector:
        # Far rows are few, but a fit that has not seen them is a poor start for all the data.
        return self.weights * (self.columns + np.einsum("ij,ij->i", self.cells, self.cells))

    def fresh(self, model: str, clusters: int, start: int, rng: np.random.Generator) -> Matrix:
        """In turn: k-means, and components of random sizes and widths at random rows."""
        if start % 2 == 0 and clusters > 1:
            trials = None if start % 4 == 0 else 1
            centres = self.cells[spread_rows(self.cells, self.weights, clusters, rng, trials)]
            seeds = self._moments(np.ones(clusters), centres, np.ones(self.columns), rng)
            rules = self._k_means_rules
            if fit := climb(self.tiles, rules, seeds, tolerance=1e-3 * self.size, most=7):
                seeds[:-1] = fit.moments[:-1]
                # Widened, since a cluster of a row or two has no covariances of its own.
                spread = seeds[:-1, 1 + self.columns :]
                spread[:] = (spread + seeds[:-1, 0] @ spread) / 2 + 1e-18
            return self.adapted(seeds, model)
        spread = np.ones(self.columns) if is_diagonal(model) else self._correlations
        widths = rng.uniform(0.2, 1, (clusters, 1)) if start else np.ones((clusters, 1))
        centres = self.random_rows(clusters, rng) * (start > 0)
        return self._moments(0.1 + rng.random(clusters), centres, widths * spread, rng)

    def grown(self, moments: Matrix, rng: np.random.Generator) -> Matrix:
        """Halve a component across a random direction, or bud a small one at a random row."""
        columns, halve = self.columns, rng.random() < 0.5
        moments, parent = split(moments, rng, 0.5 if halve else 0.1)
        centres, spread = moments[:, 1 : 1 + columns], moments[:, 1 + columns :]
        if not halve:
            centres[0] = self.random_rows(1, rng)[0] if rng.random() < 0.5 else self._far_row(rng)
            spread[0] = moments[:-1, 0] @ spread[:-1] * rng.uniform(0.3, 1.5)
            return moments
        direction = rng.standard_normal(columns)
        diagonal = spread.shape[1] == columns
        image = spread[0] * direction if diagonal else spread[0].reshape(columns, -1) @ direction
        shift = 0.8 * image / math.sqrt(max(image @ direction, 1e-300))
        centres[0] += shift
        centres[parent] -= shift
        spread[0] = spread[parent] = spread[0] - (
            shift**2 if diagonal else np.outer(shift, shift).ravel()
        )
        return moments

    def adapted(self, moments: Matrix, model: str) -> Matrix:
        columns = self.columns
        width = 1 + columns + (columns if is_diagonal(model) else columns**2)
        if moments.shape[1] == width:
            return moments
        adapted = np.zeros((len(moments), width))
        adapted[:, : 1 + columns] = moments[:, : 1 + columns]
        if is_diagonal(model):
            adapted[:, 1 + columns :] = moments[:, 1 + columns :: columns + 1]
        else:
            adapted[:, 1 + columns :: columns + 1] = moments[:, 1 + columns :]
        return adapted

    def unearned(self, model: str, fit: Fit) -> float:
        if not self.steps.any():
            return 0.0
        return rounding_gain(self.cells, self.steps, self.tiles, self.rules(model), fit.components)

    def is_sound(self, model: str, fit: Fit) -> bool:
        """No component is narrower than the rounding, or made of a few rows that chance aligned."""
        shares, own_rank = fit.moments[:-1, 0], models.own_rank(model, self.columns)
        if not shares.min() > 0:
            return False
        small = shares * min(self.size, self.distinct) < (2 * own_rank + 4 if own_rank else 0)
        if not small.any() and not self.steps.any():
            return True
        spread = covariances(fit.components)
        variances = spread if is_diagonal(model) else spread.diagonal(axis1=1, axis2=2)
        narrow = variances < np.minimum(self.steps**2 / 12, 0.25)
        if (narrow.all(axis=1) if model[1] == "I" else narrow).any():
            return False
        pooled = spread.T @ (shares / shares.sum())
        if is_diagonal(model):
            return bool((spread[small] > _THIN * pooled).all())
        factors = fit.components.factors[small, :, : self.columns]
        return bool((_THIN * np.linalg.eigvalsh(factors @ pooled @ factors.mT) < 1).all())

    def simulated(self, fit: Fit, rng: np.random.Generator) -> Self:
        """Rounded as the data were. For rows of weight 1, and no noise."""
        factors, columns = fit.components.factors[:, :, : self.columns], self.columns
        points = rng.standard_normal(self.cells.shape)
        ends = rng.multinomial(
            len(points), fit.moments[:-1, 0] / fit.moments[:-1, 0].sum()
        ).cumsum()
        for rows, factor, centre in zip(
            np.split(points, ends[:-1]), factors, fit.components.centres, strict=True
        ):
            rows[:] = rows / factor.T if factor.shape[1] == 1 else rows @ np.linalg.inv(factor).T
            rows += centre[:columns]
        for column in np.flatnonzero(self.steps):
            origin, step = self.cells[0, column], self.steps[column]
            points[:, column] = np.round((points[:, column] - origin) / step) * step
        centre, scale = moments(points, self.weights)
        scale[scale == 0] = 1
        return replace(
            self,
            cells=(points - centre) / scale,
            log_scales=self.log_scales + np.log(scale),
            steps=self.steps / scale,
        )

    def _moments(
        self, sizes: Vector, centres: Matrix, spread: Matrix, rng: np.random.Generator
    ) -> Matrix:
        noise = rng.uniform(0.01, 0.3) if self.noisy else 0.0
        moments = np.zeros((len(sizes) + 1, 1 + self.columns + spread.shape[-1]))
        moments[:-1, 0], moments[-1, 0] = sizes * ((1 - noise) / sizes.sum()), noise
        moments[:-1, 1 : 1 + self.columns], moments[:-1, 1 + self.columns :] = centres, spread
        return moments

    def _far_row(self, rng: np.random.Generator) -> Vector:
        return self.cells[self._remoteness.searchsorted(rng.random() * self._remoteness[-1])]

    @cached_property
    def _remoteness(self) -> Vector:
        return (self.weights * np.einsum("ij,ij->i", self.cells, self.cells) ** 2).cumsum()

    @cached_property
    def _correlations(self) -> Vector:
        return ((self.cells.T * self.weights) @ self.cells).ravel() / self.size

    @cached_property
    def _k_means_rules(self) -> Rules:
        return normal_rules("EII", np.zeros(self.columns), "fixed_partition", -math.inf)

    @cached_property
    def _rules(self) -> dict[str, Rules]:
        return {}
