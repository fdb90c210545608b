"""The M-step.

All 14 covariance models take the same two steps: choose axes that keep volumes, then fit a diagonal
model to the variances along them. Where a model has no closed form the step improves on the last
one instead of iterating, which leaves the EM loop's fixed points as they are.
"""

import math

import numpy as np

from engine.clustering.mixtures.layout import EQUAL, IDENTITY, VARYING, Components, Rules
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.common_axes import rotate, sweep
from engine.core.kernels import kernel, subroutine

_EMPTY = 1e-14  # a share
_UNSEEN = 1e-13  # added to every level's frequency, since EM could never leave a probability of 0
_COLLAPSED = 1e-24  # a variance, relative to that of all rows
_FLAT = 1e-10  # a variance, relative to the terms that cancel in it
_BOUNDLESS = 1e-280  # of `nearness` to collapse: a variance at the end of floating point
_SMALL_TURN, _MOST_SWEEPS = 0.1, 6
_LOG_TWO_PI = math.log(2 * math.pi)


@subroutine()
def _log_probabilities(frequencies: Vector, bounds: IntVector, logs: Vector) -> None:
    for item in range(len(bounds) - 1):
        answered = 0.0
        for level in range(bounds[item], bounds[item + 1]):
            answered += frequencies[1 + level] + _UNSEEN
        for level in range(bounds[item], bounds[item + 1]):
            logs[level] = math.log((frequencies[1 + level] + _UNSEEN) / answered)


@subroutine(reorder=True)
def _decorrelate(matrix: Matrix, axes: Matrix, variances: Vector) -> None:
    """The lower triangular `axes`, with ones on the diagonal, that make `matrix` diagonal."""
    for a in range(len(matrix)):
        for j in range(len(matrix)):
            axes[a, j] = j == a
        variances[a] = matrix[a, a]
        for b in range(a):
            covariance = 0.0
            for j in range(b + 1):
                covariance += axes[b, j] * matrix[a, j]
            slope = covariance / variances[b]
            variances[a] -= slope * covariance
            for j in range(b + 1):
                axes[a, j] -= slope * axes[b, j]


@subroutine()
def _geometric_mean(values: Vector) -> float:
    logarithm, product = 0.0, 1.0
    for value in values:
        product *= value if value > 0 else np.nan
        if not 1e-30 < product < 1e30:
            logarithm, product = logarithm + math.log(product), 1.0
    return math.exp((logarithm + math.log(product)) / len(values))


@subroutine()
def _sort_axes(rotated: Matrix, axes: Matrix, variances: Vector) -> None:
    for a in range(len(axes)):
        variances[a], b = rotated[a, a], a
        while b and variances[b] > variances[b - 1]:
            variances[b], variances[b - 1] = variances[b - 1], variances[b]
            for j in range(len(axes)):
                axes[b, j], axes[b - 1, j] = axes[b - 1, j], axes[b, j]
            b -= 1


@subroutine()
def _choose_axes(
    rules: Rules, moments: Matrix, axes: Cube, volumes: Vector, variances: Matrix
) -> None:
    """Update `axes`, and fill `variances` with each component's along them."""
    clusters, columns = variances.shape
    scatter, rotated = (
        np.empty((clusters, columns, columns)),
        np.empty((clusters, columns, columns)),
    )
    weights = np.empty(clusters)
    for k in range(clusters):
        weights[k] = moments[k, 0]
        for a in range(columns):
            for b in range(columns):
                unit = rules.scales[a] * rules.scales[b]
                scatter[k, a, b] = moments[k, 1 + columns * (1 + a) + b] * unit
    if rules.orientation == VARYING:
        for k in range(clusters):
            if rules.triangular:
                _decorrelate(scatter[k], axes[k], variances[k])
                continue
            rotate(scatter[k : k + 1], axes[k], rotated[:1])
            for _ in range(_MOST_SWEEPS):
                if sweep(rotated[:1], weights, axes[k], True, 1.0) < _SMALL_TURN:
                    break
            _sort_axes(rotated[0], axes[k], variances[k])
        return
    if rules.triangular:
        for a in range(columns):
            for b in range(columns):
                rotated[0, a, b] = 0.0
                for k in range(clusters):
                    rotated[0, a, b] += weights[k] / volumes[k] * scatter[k, a, b]
        _decorrelate(rotated[0], axes[0], variances[0])
    rotate(scatter, axes[0], rotated)
    settled = rules.triangular
    for sweeps in range(_MOST_SWEEPS + 1):
        for k in range(clusters):
            for a in range(columns):
                variances[k, a] = rotated[k, a, a]
            if rules.volume == EQUAL and not settled:
                weights[k] = moments[k, 0] * _geometric_mean(variances[k])
        if settled or sweeps == _MOST_SWEEPS:
            break
        settled = sweep(rotated, weights, axes[0], False, 1.0) < _SMALL_TURN


@subroutine()
def _constrain(rules: Rules, moments: Matrix, volumes: Vector, variances: Matrix) -> None:
    """Replace `variances` by the model's shapes, each of product 1, and update `volumes`."""
    clusters, columns = variances.shape
    shape = np.empty(columns)
    for a in range(columns):
        shape[a] = rules.shape != EQUAL
        for k in range(clusters * (rules.shape == EQUAL)):
            shape[a] += moments[k, 0] * variances[k, a] / volumes[k]
    size, pooled, share = _geometric_mean(shape), 0.0, 0.0
    for k in range(clusters):
        volumes[k] = _geometric_mean(variances[k]) if rules.shape == VARYING else 0.0
        for a in range(columns):
            if rules.shape == VARYING:
                variances[k, a] /= volumes[k]
            else:
                volumes[k] += variances[k, a] * (size / shape[a]) / columns
                variances[k, a] = shape[a] / size
        pooled, share = pooled + moments[k, 0] * volumes[k], share + moments[k, 0]
    for k in range(clusters * (rules.volume == EQUAL)):
        volumes[k] = pooled / share


@kernel()
def maximise(rules: Rules, moments: Matrix, components: Components) -> bool:
    """Update `components` from `moments`. False if one of them is empty or has collapsed."""
    offsets, centres, factors, axes, volumes = components
    clusters, columns, scales = len(centres), len(rules.scales), rules.scales
    for k in range(clusters + 1):
        if k < clusters and not moments[k, 0] > _EMPTY:
            return False
        offsets[k] = math.log(max(moments[k, 0], _EMPTY)) if rules.with_shares else 0.0
    offsets[clusters] += rules.log_noise
    if len(rules.bounds):
        for k in range(clusters):
            _log_probabilities(moments[k], rules.bounds, centres[k])
        return True

    diagonal, variances = rules.orientation == IDENTITY, np.empty((clusters, columns))
    for k in range(clusters):
        for a in range(columns):
            centres[k, a] = moments[k, 1 + a]
            variances[k, a] = moments[k, 1 + columns + a] * scales[a] * scales[a]
    if not diagonal:
        _choose_axes(rules, moments, axes, volumes, variances)
    _constrain(rules, moments, volumes, variances)
    for k in range(clusters):
        offsets[k] -= columns * (_LOG_TWO_PI + math.log(volumes[k])) / 2
        for a in range(columns):
            precision = 1 / math.sqrt(volumes[k] * variances[k, a])
            factors[k, a, 0] = precision * scales[a]
            nearness = _COLLAPSED * factors[k, a, 0] * factors[k, a, 0] * diagonal
            for b in range(0 if diagonal else columns):
                factor = factors[k, a, b] = precision * axes[k % len(axes), a, b] * scales[b]
                own = moments[k, 1 + columns * (1 + b) + b]
                nearness += factor * factor * (_COLLAPSED + _FLAT * own)
            if not _BOUNDLESS < nearness < 1:
                return False
    return True
