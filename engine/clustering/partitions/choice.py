"""Choosing among numbers of clusters."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.clustering.partitions.search import Found
from engine.core.arrays import Vector

Index = Literal["calinski_harabasz", "bic"]


@dataclass(frozen=True, eq=False)
class Trial[Model]:
    clusters: int
    found: Found[Model]
    criterion: float  # as it is reported
    score: float  # by the index that chooses
    degenerate: bool = False

    @property
    def finite_score(self) -> float | None:
        return self.score if math.isfinite(self.score) else None


@dataclass(frozen=True, eq=False)
class Choice[Model]:
    trials: list[Trial[Model]]
    asked: list[int]  # also those that could not be tried
    criterion: str  # its name in the summary
    index: Index = "calinski_harabasz"

    @property
    def best(self) -> Trial[Model]:
        sign = 1 if self.index == "bic" else -1
        return min(
            self.trials,
            key=lambda trial: (trial.degenerate, math.isnan(trial.score), sign * trial.score),
        )

    @property
    def model(self) -> Model:
        return self.best.found.fit.model


def partition_bic(
    masses: Vector, log_determinants: Vector | float, columns: int, spread_parameters: float
) -> float:
    """BIC of normal clusters under Bock's random-partition likelihood (4).

    The determinants are those of the clusters' covariances, and `spread_parameters` describe them.
    """
    size = masses.sum()
    shares = np.where(masses > 0, masses / size, 1)
    each = log_determinants + columns * math.log(2 * math.pi * math.e) - 2 * np.log(shares)
    parameters = len(masses) * (columns + 1) - 1 + spread_parameters
    return float(masses @ each + parameters * math.log(max(size, 1)))
