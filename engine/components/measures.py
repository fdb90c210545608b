"""Measures of association between two sets of columns (Saporta, section 4.1).

Each is a scalar product of two n by n matrices of similarities, computed without them. A side has
shape (rows, columns); it is prepared once, and its rows can then be shuffled.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from engine.components.loops import concordance, moments
from engine.components.principal import principal_components
from engine.components.ranks import rank
from engine.components.variables import Variables
from engine.core.arrays import IntVector, Matrix, Vector

Side = Any  # numbers or codes


class Measure(NamedTuple):
    first: Callable[[Side, Vector], Side]
    second: Callable[[Side, Vector], Side]
    values: Callable[[Side, Side, Vector], Matrix]  # for each pair of columns, or one for all


def standardised(side: Matrix, masses: Vector) -> Matrix:
    centres, deviations = np.transpose([moments(each.copy(), masses) for each in side.T])
    return (side - centres) / np.where(deviations > 0, deviations, np.inf)


def _ranked(side: Matrix, masses: Vector) -> Matrix:
    return standardised(np.column_stack([rank(each, masses)[0] for each in side.T]), masses)


def _dense(side: Side, masses: Vector) -> Side:
    return np.column_stack([np.unique(each, return_inverse=True)[1] for each in side.T])


def _configuration(standardize: bool, side: Matrix, masses: Vector) -> Matrix:
    """Principal scores, which keep the rows' scalar products, scaled so that those have norm 1."""
    if not standardize:
        side = side / 2.0 ** np.frexp(np.ptp(side, axis=0).max())[1]
    fit = principal_components(Variables.of_numbers(side.T), masses, standardize=standardize)
    return np.ascontiguousarray(fit.scores) / np.sqrt(np.linalg.norm(fit.eigenvalues))


def _products(first: Matrix, second: Matrix, masses: Vector) -> Matrix:
    return np.clip(first.T * masses @ second, -1, 1)


def _rv(first: Matrix, second: Matrix, masses: Vector) -> Matrix:
    return np.minimum(np.square(_products(first, second, masses)).sum(keepdims=True), 1)


def _tau(first: IntVector, second: IntVector, masses: Vector) -> float:
    untied = [
        (shares := np.bincount(ranks, masses)) @ (shares.sum() - shares)
        for ranks in (first, second)
    ]
    return concordance(first, second, masses) / (float(np.sqrt(untied[0] * untied[1])) or 1)


def _eta_squared(values: Vector, codes: IntVector, masses: Vector) -> float:
    return (np.bincount(codes, masses * values) ** 2 / np.bincount(codes, masses)).sum()


def _phi_squared(first: IntVector, second: IntVector, masses: Vector) -> float:
    shape = first.max() + 1, second.max() + 1
    joint = np.bincount(first * shape[1] + second, masses, shape[0] * shape[1]).reshape(shape)
    expected = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return ((joint - expected) ** 2 / expected).sum()


def _each_pair(measure: Callable[..., float], first: Side, second: Side, masses: Vector) -> Matrix:
    left, right = np.ascontiguousarray(first.T), np.ascontiguousarray(second.T)
    return np.array([[measure(one, other, masses) for other in right] for one in left])


def named_measure(name: str, standardize: tuple[bool, bool] = (False, False)) -> Measure:
    """For `eta_squared` the numbers come first; `chi_square` is divided by the sample size."""
    first, second = (partial(_configuration, each) for each in standardize)
    return {
        "rv": Measure(first, second, _rv),
        "pearson": Measure(standardised, standardised, _products),
        "spearman": Measure(_ranked, _ranked, _products),
        "kendall": Measure(_dense, _dense, partial(_each_pair, _tau)),
        "eta_squared": Measure(standardised, _dense, partial(_each_pair, _eta_squared)),
        "chi_square": Measure(_dense, _dense, partial(_each_pair, _phi_squared)),
    }[name]


def rv_moments(first: Matrix, second: Matrix, counts: Vector) -> tuple[float, float]:
    """The exact mean and variance of RV over all shuffles of 4 or more rows, of prepared sides."""
    n = counts.sum()
    spread, room, unevenness = 1.0, 1.0, 1.0
    for side in (first, second):
        squares = np.square(side).sum(axis=1) / n
        trace = counts @ squares
        spread *= trace
        room *= n - 1 - trace**2
        unevenness *= n * (n + 1) * (counts @ squares**2) - (n - 1) * (trace**2 + 2)
    variance = (2 * room + unevenness * (n - 1) / (n * (n - 3))) / (
        (n + 1) * (n - 1) ** 2 * (n - 2)
    )
    return float(spread / (n - 1)), float(max(variance, 0))
