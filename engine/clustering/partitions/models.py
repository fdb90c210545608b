"""Stored rules that put new rows into the clusters of a partition."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from engine.clustering.inputs import Units
from engine.clustering.report import numbering
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.model import FittedModel
from engine.core.profile import ColumnType

Scores = dict[str, Any]  # a value per row in each column
_FURTHEST = 1e140  # squares still add up without overflow


class Classifier(FittedModel):
    data_columns: ClassVar[list[str]] = ["cluster"]

    centres: Matrix
    numbers: list[int] = []  # each label's public number, as from `numbering`

    @abstractmethod
    def points(self, data: Dataset) -> Matrix: ...

    @abstractmethod
    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        """Each row's label, and the diagnostics of that choice."""

    def numbered(self, points: Matrix, weights: Vector) -> tuple[Self, Scores]:
        """With its clusters numbered by these rows, and the rows' memberships."""
        labels, scores = self.classify(points)
        numbers = numbering(labels, len(self.centres), weights)
        model = self.model_copy(update={"numbers": numbers.tolist()})
        return model, {"cluster": numbers[labels], **scores}

    def predict(self, data: Dataset) -> Scores:
        return self.score(self.points(data))

    def score(self, points: Matrix) -> Scores:
        labels, scores = self.classify(points)
        return {"cluster": np.array(self.numbers)[labels], **scores}


class CloudClassifier(Classifier):
    units: Units

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs()

    def check(self, data: Dataset) -> None:
        data.numbers(self.units.columns)

    def points(self, data: Dataset) -> Matrix:
        with np.errstate(over="ignore"):
            return self.units.points(data).clip(-_FURTHEST, _FURTHEST)


class NearestCentre(CloudClassifier):
    unit: float = 1  # of the reported distances

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.partitions.nearest import nearest

        labels, squares, _ = nearest(points, self.centres)
        return labels, {"distance": self.unit * np.sqrt(squares)}
