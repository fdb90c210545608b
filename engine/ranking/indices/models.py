"""The stored fits."""

from typing import ClassVar

import numpy as np

from engine.core.arrays import Vector
from engine.core.dataset import Dataset
from engine.core.model import FittedModel
from engine.core.profile import ColumnType
from engine.core.report import Columns
from engine.ranking.indices.composite import Aggregate, complex_feature, places
from engine.ranking.indices.formulas import Scaling

_TAKEN = ("row", "label", "period")


def result_name(name: str) -> str:
    """A normalised column keeps its name, unless the table needs that for itself."""
    return f"{name}_" if name.rstrip("_") in _TAKEN else name


class _Scaled(FittedModel):
    scalings: list[Scaling]

    def needs(self) -> dict[str, list[ColumnType]]:
        return {scaling.indicator.name: ["number"] for scaling in self.scalings}

    def check(self, data: Dataset) -> None:
        for scaling in self.scalings if len(data) else []:
            scaling.check(data.vector(scaling.indicator.name), data.rows)

    def _normalized(self, data: Dataset) -> list[Vector]:
        return [scaling.apply(data.vector(scaling.indicator.name)) for scaling in self.scalings]


class NormalizationModel(_Scaled):
    takes_incomplete_rows: ClassVar[bool] = True

    def predict(self, data: Dataset) -> Columns:
        return dict(zip(map(result_name, self.needs()), self._normalized(data), strict=True))


class IndexModel(_Scaled):
    data_columns: ClassVar[list[str]] = ["score"]

    aggregate: Aggregate
    lowest: float
    rivals: np.ndarray  # the scores of the latest period, rising

    def predict(self, data: Dataset) -> Columns:
        scores = self.aggregate.scores(self._normalized(data))
        return {
            "score": scores,
            "rank": places(scores, self.aggregate.rounding, self.rivals),
            "complex_feature": complex_feature(scores, self.lowest),
        }
