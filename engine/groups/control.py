"""Control limits for independent, autocorrelated factors (Krzanowski, section 5.1.4)."""

import numpy as np
from scipy.special import ndtr, ndtri

from engine.core.arrays import Vector
from engine.core.runner import checkpoint

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)
_MOST_PERSISTENT = 0.998  # beyond this a step is too short for the nodes to follow
_SETTLED, _MOST_STEPS = 1e-4, 50
_MOST_INFLATION = 2  # of a variance, beyond which a first-order correction means nothing


def run_length(limits: Vector, persistence: Vector) -> float:
    """The mean number of rows up to the first in which any factor is beyond its limit.

    Each factor is a stationary normal autoregression of order 1. Its chance of lasting t more rows
    soon becomes c λᵗ, where λ is the largest eigenvalue of its transitions within the limits.
    """
    log_start = log_decay = 0.0
    for limit, r in zip(limits, np.minimum(np.abs(persistence), _MOST_PERSISTENT), strict=True):
        checkpoint()
        x, weights = limit * (_NODES + 1) / 2, limit * _WEIGHTS / 2
        roots = np.sqrt(2 * weights * _density(x))
        step, means = np.sqrt(1 - r * r), r * x[:, None]
        moves = (_density((x - means) / step) + _density((x + means) / step)) * weights / step
        # The diagonal takes up the error of the quadrature, which could dwarf a rare alarm.
        leaving = ndtr((r * x - limit) / step) + ndtr((-r * x - limit) / step)
        losses = np.diag(leaving + moves.sum(axis=1)) - moves
        rates, vectors = np.linalg.eigh(roots[:, None] * losses / roots)
        log_start += 2 * np.log(abs(roots @ vectors[:, 0]))
        log_decay += np.log1p(-rates[0])
    return float(1 - np.exp(log_start) / np.expm1(log_decay))


def control_limit(persistence: Vector, target: float, rows: float = np.inf) -> float:
    """The limit at which the average run length is `target`, for factors fitted to `rows` rows."""
    usual = -ndtri(-np.expm1(np.log1p(-1 / target) / len(persistence)) / 2)
    deviations = np.sqrt(_inflation(persistence, rows, usual))
    independent = usual * deviations.max()
    # Autocorrelation only lengthens runs, and their logarithm is nearly linear in the limit.
    last, limit = 0.0, float(independent)
    last_miss = -np.log(target)
    for _ in range(_MOST_STEPS):
        miss = np.log(run_length(limit / deviations, persistence) / target)
        if abs(miss) < _SETTLED:
            break
        secant = limit - miss * (limit - last) / (miss - last_miss)
        last, last_miss, limit = limit, miss, min(max(secant, limit / 2), independent)
    return float(limit)


def _inflation(persistence: Vector, rows: float, limit: float) -> Vector:
    """The variance to allow new rows' scores, to first order, when the fitted rows' is 1.

    The mean is misplaced, the variance is measured about it, and the whitening fits some noise.
    The variances also err at random. That leaves a lone factor's typical run as it is, but among
    many some are always too low, as Student's quantiles allow for.
    """
    r = persistence.clip(-_MOST_PERSISTENT, _MOST_PERSISTENT)
    excess = 2 * (1 + r) / (1 - r) + ((1 + np.outer(r, r)) / (1 - np.outer(r, r))).sum(axis=1)
    excess += (1 - 1 / len(r)) * max(limit**2 - 3, 0) / 2 * (1 + r * r) / (1 - r * r)
    return np.minimum(1 + excess / rows, _MOST_INFLATION)


def _density(x: np.ndarray) -> np.ndarray:
    return np.exp(-x * x / 2) / np.sqrt(2 * np.pi)
