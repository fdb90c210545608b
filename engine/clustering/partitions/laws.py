"""A mixture of distributions on a line, as probabilities of cells and as weighted nodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from engine.clustering.partitions.distributions import NamedDistribution
from engine.core.arrays import BoolVector, Matrix, Vector

# Log odds of quantiles: dense in the middle, and reaching tail probabilities of 1e-87.
_LOGITS = np.sinh(np.linspace(-6, 6, 1500))
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(4)


class Law:
    """Of (X - location) / scale."""

    def __init__(self, parts: Sequence[NamedDistribution], location: float, scale: float) -> None:
        import scipy.stats

        def frozen(part: NamedDistribution) -> Any:
            place = {"loc": (part.location - location) / scale, "scale": part.scale / scale}
            return getattr(scipy.stats, part.name)(**part.params | place)

        total = sum(part.weight for part in parts)
        self.parts = [(part.weight / total, frozen(part)) for part in parts]

    @np.errstate(all="ignore")
    def density(self, values: Vector) -> Vector:
        return np.sum([share * part.pdf(values) for share, part in self.parts], axis=0)

    @np.errstate(all="ignore")
    def probabilities(self, cuts: Vector) -> Vector:
        """Of the cells between rising cuts and beyond both ends, each from its nearer tail."""
        cells = np.zeros(len(cuts) + 1)
        for share, part in self.parts:
            below, above = np.r_[0, part.cdf(cuts), 1], np.r_[1, part.sf(cuts), 0]
            cells += share * np.where(below[:-1] < 0.5, np.diff(below), -np.diff(above)).clip(0)
        return cells

    def reaches(self, cuts: Vector) -> BoolVector:
        """Which of those cells meet the support."""
        lower, upper = np.r_[-np.inf, cuts], np.r_[cuts, np.inf]
        supports = [part.support() for _, part in self.parts]
        return np.any([(lower < high) & (upper > low) for low, high in supports], axis=0)

    def grid(self) -> Vector:
        """Cuts that resolve every component, and the ends of its support."""
        cuts = np.concatenate(
            [np.r_[_quantiles(part, _LOGITS), part.support()] for _, part in self.parts]
        )
        return np.unique(cuts[np.isfinite(cuts)])

    @np.errstate(all="ignore")
    def nodes(self, cuts: Vector) -> tuple[Vector, Vector, float]:
        """Values and weights that integrate whatever is smooth between the cuts.

        Also the part of the variance that lies beyond them, in very heavy tails.
        """
        values, weights, beyond = [], [], 0.0
        for share, part in self.parts:
            logits = np.log(part.cdf(cuts)) - np.log(part.sf(cuts))
            edges = np.union1d(_LOGITS, logits[np.abs(logits) < _LOGITS[-1]])
            halves = np.diff(edges)[:, None] / 2
            logits = edges[:-1, None] + halves * (1 + _NODES)
            masses = halves * _NODE_WEIGHTS * expit(logits) * expit(-logits)
            quantiles = _quantiles(part, logits)
            usable = np.isfinite(quantiles) & (masses > 0)
            values.append(quantiles[usable])
            weights.append(share * masses[usable])
            variance, seen = part.var(), masses[usable] @ (values[-1] - part.mean()) ** 2
            # Less than this is the error of the quadrature, which cancels among the classes.
            beyond += share * (variance - seen) * (variance - seen > 1e-7 * variance)
        return np.concatenate(values), np.concatenate(weights), float(beyond)


@np.errstate(all="ignore")
def _quantiles(part: Any, logits: Vector | Matrix) -> Vector | Matrix:
    values, lower = np.empty_like(logits), logits < 0
    values[lower], values[~lower] = part.ppf(expit(logits[lower])), part.isf(expit(-logits[~lower]))
    return values
