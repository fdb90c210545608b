"""Stored rules that put new rows into the clusters of a partition."""

from abc import abstractmethod
from typing import Any, ClassVar, Literal, Self

import numpy as np

from engine.clustering.inputs import Units
from engine.clustering.report import NOISE, numbering
from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.dataset import Dataset
from engine.core.dimensions import by_dimension
from engine.core.errors import InputError
from engine.core.model import FittedModel
from engine.core.profile import ColumnType

Scores = dict[str, Any]  # a value per row in each column
Phi = Literal["square", "norm", "entropy", "negative_log", "absolute"]


class Classifier(FittedModel):
    data_columns: ClassVar[list[str]] = ["cluster"]

    centres: Matrix
    numbers: tuple[int, ...] = ()  # each label's public number, as from `numbering`

    @abstractmethod
    def points(self, data: Dataset) -> Matrix: ...

    @abstractmethod
    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        """Each row's label, and the diagnostics of that choice."""

    def numbered(
        self, points: Matrix, weights: Vector, labels: IntVector | None = None
    ) -> tuple[Self, Scores]:
        """With its clusters numbered by these rows, and the rows' memberships."""
        own, scores = self.classify(points)
        labels = own if labels is None else labels
        numbers = numbering(labels, len(self.centres), weights)
        model = self.model_copy(update={"numbers": tuple(numbers.tolist())})
        return model, {"cluster": numbers[labels], **scores}

    def predict(self, data: Dataset) -> Scores:
        return self.score(self.points(data))

    def score(self, points: Matrix) -> Scores:
        labels, scores = self.classify(points)
        return {"cluster": np.array(self.numbers)[labels], **scores}

    def order(self, cluster: IntVector) -> IntVector:
        """The labels of the clusters that have rows, by their public numbers."""
        return np.argsort(self.numbers[:-1])[: cluster.max()]


class CloudClassifier(Classifier):
    units: Units

    def needs(self) -> dict[str, list[ColumnType]]:
        return self.units.needs()

    def check(self, data: Dataset) -> None:
        data.numbers(self.units.columns)

    def points(self, data: Dataset) -> Matrix:
        return self.units.bounded_points(data)


class NearestCentre(CloudClassifier):
    unit: float = 1  # of the reported distances
    fuzziness: float = 1

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.partitions.nearest import nearest

        labels, squares, _ = nearest(points, self.centres)
        return labels, {"distance": self.unit * np.sqrt(squares)}

    def numbered(
        self, points: Matrix, weights: Vector, labels: IntVector | None = None
    ) -> tuple[Self, Scores]:
        model, scores = super().numbered(points, weights, labels)
        return model, scores | model._memberships(points)

    def score(self, points: Matrix) -> Scores:
        return super().score(points) | self._memberships(points)

    def _memberships(self, points: Matrix) -> Scores:
        if self.fuzziness == 1:
            return {}
        from engine.clustering.partitions.fuzzy import memberships
        from engine.clustering.partitions.nearest import squared_distances

        shares = memberships(squared_distances(points, self.centres), self.fuzziness)
        by_number = enumerate(np.argsort(self.numbers[:-1]), start=1)
        each = {f"membership_{number}": shares[label] for number, label in by_number}
        return {"membership": shares.max(axis=0), **each}


class NearestEllipsoid(CloudClassifier):
    whitener: Matrix
    limit: float | None  # the squared distance beyond which a row is trimmed

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.partitions.nearest import nearest, project

        labels, squares, _ = nearest(
            project(points, self.whitener), project(self.centres, self.whitener)
        )
        if self.limit is not None:
            labels[squares > self.limit] = NOISE
        return labels, {"distance": np.sqrt(squares)}


class HighestPlane(CloudClassifier):
    phi: Phi

    def check(self, data: Dataset) -> None:
        require_domain(data.numbers(self.units.columns), self.phi, self.units.columns, data.rows)

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.partitions.planes import CONVEX

        return CONVEX[self.phi].labels(points, self.centres), {}


def require_domain(values: Matrix, phi: Phi, columns: list[str], rows: IntVector) -> None:
    if phi not in ("entropy", "negative_log"):
        return
    if (outside := values < 0 if phi == "entropy" else values <= 0).any():
        position, column = np.unravel_index(outside.argmax(), outside.shape)
        row, needed = int(rows[position]), "0 or more" if phi == "entropy" else "more than 0"
        detail = (
            f"With phi '{phi}' every value must be {needed}, and that of '{columns[column]}' in "
            f"row {row} is not. Correct it, or choose another 'phi'."
        )
        raise InputError("outside_domain", detail, column=columns[column], row=row)


class NearestInProjection(CloudClassifier):
    axes: Cube  # (1, columns, dimensions), or one set for each cluster's own subspace
    stretch: Vector | None  # of each common axis, when measuring distances
    unit: float

    def classify(self, points: Matrix) -> tuple[IntVector, Scores]:
        from engine.clustering.partitions.nearest import nearest, project
        from engine.clustering.partitions.subspaces import nearest_subspace

        if self.stretch is None:
            labels, squares = nearest_subspace(points, self.centres, self.axes)
            return labels, {"distance": self.unit * np.sqrt(squares)}
        metric = self.axes[0] * self.stretch
        labels = nearest(project(points, metric), project(self.centres, metric)).labels
        return labels, by_dimension(self.unit * project(points, self.axes[0]))
