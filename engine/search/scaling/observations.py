"""Dissimilarities between the rows of a table."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.core.arrays import BoolVector, Matrix
from engine.core.dataset import Dataset
from engine.core.errors import InputError

Metric = Literal[
    "euclidean", "manhattan", "chebyshev", "cosine", "correlation", "bray_curtis", "jaccard"
]
_IN_UNITS = ("euclidean", "manhattan", "chebyshev")
_SCIPY_NAMES = {"manhattan": "cityblock", "bray_curtis": "braycurtis"}
_ABUNDANCES = ("bray_curtis", "jaccard")


@dataclass(frozen=True, eq=False)
class Observations:
    values: Matrix  # in multiples of `unit`, so that their squares stay in range
    unit: float
    metric: Metric

    def dissimilarities(self) -> Matrix:
        from scipy.spatial.distance import pdist, squareform

        values = self.values > 0 if self.metric == "jaccard" else self.values
        condensed = pdist(values, _SCIPY_NAMES.get(self.metric, self.metric))
        return squareform(condensed * self.unit if self.metric in _IN_UNITS else condensed)


def read_observations(
    data: Dataset, columns: list[str], metric: Metric, standardize: bool
) -> Observations:
    """From complete rows, refusing those for which the metric is undefined."""
    values = data.numbers(columns)
    if metric in _ABUNDANCES:
        _refuse(data, values.min(axis=1) < 0, metric, "has a negative value")
    if standardize:
        values = values / _largest(values, axis=0)
        spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0, ddof=1), np.inf)
        values = (values - values.mean(axis=0) * (metric not in _ABUNDANCES)) / spread
    # A power of two divides exactly, which keeps the digits of values far from zero.
    unit = float(2 ** np.floor(np.log2(_largest(values, axis=None).item())))
    values = values / unit
    if metric == "correlation":
        _refuse(data, np.ptp(values, axis=1) == 0, metric, "has the same value in every column")
    elif metric not in _IN_UNITS:
        _refuse(data, np.count_nonzero(values, axis=1) == 0, metric, "is all zeros")
    if _all_alike(values, metric):
        detail = f"By the {metric} metric all rows are the same, so there is nothing to map."
        raise InputError("constant_dissimilarities", f"{detail} Choose columns that vary.")
    return Observations(values, unit, metric)


def _largest(values: Matrix, axis: int | None) -> Matrix:
    largest = np.abs(values).max(axis=axis, keepdims=True)
    return np.where(largest > 0, largest, 1)


def _all_alike(values: Matrix, metric: Metric) -> bool:
    if metric == "correlation":
        values = values - values.mean(axis=1, keepdims=True)
    if metric in ("cosine", "correlation"):
        return bool(np.ptp(values / _largest(values, axis=1), axis=0).max() < 1e-7)
    values = np.sign(values) if metric == "jaccard" else values
    return bool((values == values[0]).all())


def _refuse(data: Dataset, faulty: BoolVector, metric: Metric, fault: str) -> None:
    if faulty.any():
        row = int(data.rows[faulty.argmax()])
        detail = (
            f"Row {row} {fault}, for which the {metric} metric is undefined. "
            "Remove that row or choose another metric."
        )
        raise InputError("undefined_dissimilarity", detail, parameter="metric", row=row)
