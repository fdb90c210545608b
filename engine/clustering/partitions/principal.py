"""Principal points: the k-means of a distribution (Bock 16)."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError, solveh_banded
from scipy.special import ndtri

from engine.clustering.groupings import totals
from engine.clustering.partitions.alternation import Steps, alternate
from engine.clustering.partitions.distributions import NamedDistribution, common_frame
from engine.clustering.partitions.effort import NORMAL_DRAWS
from engine.clustering.partitions.intervals import interval_means
from engine.clustering.partitions.kmeans import kmeans
from engine.clustering.partitions.laws import Law
from engine.clustering.partitions.nearest import nearest
from engine.clustering.partitions.principal_report import PrincipalPoints
from engine.core.arrays import Matrix, Vector
from engine.core.dimensions import fixed_signs
from engine.core.runner import INLINE, Runner
from engine.core.simulation import stream

_PRECISION = 1e-3  # times `settled`, of the gap between two points
_SHOWN = 2048


def line_points(parts: list[NamedDistribution], count: int) -> PrincipalPoints:
    """The global optimum on a fine quadrature, polished by Newton's method.

    Lloyd's steps alone would keep a symmetric start symmetric, which the optimum need not be.
    """
    location, scale = common_frame(parts)
    law = Law(parts, location, scale)
    steps = _LineSteps(law, count)
    fit = alternate(steps, steps.seed(stream(0)))
    mean = steps.masses @ fit.model
    low, high = np.quantile(
        steps.values, [0.003, 0.997], weights=steps.weights, method="inverted_cdf"
    )
    shown = np.linspace(min(low, fit.model[0]), max(high, fit.model[-1]), 400)
    return PrincipalPoints(
        centre=np.array([location]),
        scale=scale,
        points=fit.model[:, None],
        shares=steps.masses,
        within=fit.loss,
        total=float(fit.loss + steps.masses @ (fit.model - mean) ** 2),
        exact=fit.converged,
        density=np.column_stack([location + scale * shown, law.density(shown) / scale]),
    )


def normal_points(
    mean: Vector, covariance: Matrix, count: int, starts: int, seed: int, runner: Runner = INLINE
) -> PrincipalPoints:
    """k-means of a Sobol sample, judged on another; or points on the first axis, if no worse."""
    largest = np.abs(covariance).max()
    variances, axes = np.linalg.eigh(covariance / largest)
    variances, axes = variances[::-1].clip(0), (axes * fixed_signs(axes))[:, ::-1]
    factor = axes.T * np.sqrt(variances)[:, None]
    line = runner.once(partial(line_points, [NamedDistribution(name="norm")], count))
    found = PrincipalPoints(
        centre=mean,
        scale=float(np.sqrt(largest)),
        points=line.points * factor[0],
        shares=line.shares,
        within=float(line.within * variances[0] + variances[1:].sum()),
        total=float(variances.sum()),
        exact=count <= 2 or not variances[1:].any(),  # for two: Tarpey, Li and Flury (1995)
    )
    if found.exact:
        return replace(found, draws=_draws(factor, _SHOWN, seed, 1))
    weights = np.ones(NORMAL_DRAWS)
    best = kmeans(_draws(factor, NORMAL_DRAWS, seed, 0), weights, [count], starts, seed, runner)[0]
    fresh = _draws(factor, NORMAL_DRAWS, seed, 1)
    labels, squares, _ = nearest(fresh, best.fit.model)
    if squares.mean() < min(nearest(fresh, found.points).first.mean(), found.within) * (1 - 1e-4):
        shares = np.bincount(labels, minlength=count) / len(fresh)
        found = replace(found, points=best.fit.model, shares=shares, within=float(squares.mean()))
    return replace(found, draws=fresh[:_SHOWN])


def _draws(factor: Matrix, count: int, seed: int, turn: int) -> Matrix:
    from scipy.stats import qmc

    uniform = qmc.Sobol(len(factor), seed=stream(seed, 0, 0, turn)).random(count)
    return ndtri(uniform.clip(1e-10)) @ factor


@dataclass
class _LineSteps(Steps[Vector]):
    law: Law
    count: int

    def seed(self, rng: np.random.Generator) -> Vector:
        values, weights, _ = self.law.nodes(np.empty(0))
        return interval_means(values, weights, [self.count])[0][:, 0]

    def assign(self, model: Vector) -> float:
        cuts, gaps = (model[1:] + model[:-1]) / 2, np.diff(model)
        self.values, self.weights, beyond = self.law.nodes(cuts)
        labels = np.searchsorted(cuts, self.values)
        residuals = self.values - model[labels]
        self.masses = totals(labels, self.weights, len(model))
        pulls = np.bincount(labels, self.weights * residuals, len(model))
        self.criterion = float(self.weights @ residuals**2 + beyond)
        self.next = model + pulls / self.masses
        if not len(cuts):
            return 0
        room = np.minimum(np.r_[np.inf, gaps], np.r_[gaps, np.inf])
        flows = self.law.density(cuts) * gaps / 4
        curvature = [np.r_[0, -flows], self.masses - np.r_[0, flows] - np.r_[flows, 0]]
        try:
            step = solveh_banded(curvature, pulls)
            self.next = model + step if (np.abs(step) < room / 4).all() else self.next
        except LinAlgError, ValueError:
            pass  # Lloyd's step stands where the criterion is not convex
        return float((np.abs(self.next - model) / room).max() / _PRECISION)

    def estimate(self) -> Vector:
        return self.next

    def loss(self, model: Vector) -> float:
        return self.criterion
