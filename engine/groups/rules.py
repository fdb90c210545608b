"""Allocating rows to normal groups, and the rule as it is stored."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from engine.clustering.inputs import Units
from engine.core.arrays import Cube, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns
from engine.core.runner import checkpoint, spans
from engine.groups.moments import variances_of

_BLOCK_CELLS = 100_000  # a block stays in the cache


class Rule(NamedTuple):
    means: Matrix
    whiteners: Cube  # one for all the groups, or one each
    constants: Vector  # each group's log prior, less half its log determinant

    @classmethod
    def of(cls, means: Matrix, covariances: Cube, priors: Vector) -> Self:
        factors = np.linalg.cholesky(covariances)
        constants = np.log(priors) - np.log(variances_of(factors)).sum(axis=1)
        return cls(means, np.linalg.inv(factors), constants)

    def log_odds(self, points: Matrix) -> Matrix:
        """Of shape (groups, rows): the log posteriors, but for a term per row."""
        centres = self.whiteners @ self.means[..., None]
        if len(self.whiteners) == 1:
            offsets = self.constants[:, None] - np.square(centres).sum(axis=1) / 2
            return centres[..., 0] @ self.whiteners[0] @ points.T + offsets
        odds, stacked = np.empty((len(centres), len(points))), np.vstack(list(self.whiteners))
        for span in spans(len(points), max(_BLOCK_CELLS // self.means.size, 16)):
            checkpoint()
            rows = slice(span.start, span.stop)
            whitened = (stacked @ points[rows].T).reshape(*self.means.shape, -1)
            whitened -= centres
            odds[:, rows] = np.einsum("gjr,gjr->gr", whitened, whitened)
        return self.constants[:, None] - odds / 2


class DiscriminantModel(FittedModel):
    data_columns: ClassVar[list[str]] = ["predicted"]

    units: Units
    levels: list[Any]
    means: np.ndarray
    whiteners: np.ndarray
    constants: np.ndarray

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs()

    def check(self, data: Dataset) -> None:
        for name in self.units.columns:
            data.vector(name)

    def predict(self, data: Dataset) -> Columns:
        return self.allocate(self.units.bounded_points(data))

    def allocate(self, points: Matrix) -> Columns:
        odds = Rule(self.means, self.whiteners, self.constants).log_odds(points)
        odds = np.exp(odds - odds.max(axis=0))
        odds /= odds.sum(axis=0)
        return {
            "predicted": pa.array(self.levels).take(odds.argmax(axis=0)),
            "probability": odds.max(axis=0),
            **{f"probability_{level}": each for level, each in zip(self.levels, odds, strict=True)},
        }
