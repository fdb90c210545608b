"""The one loop of every k-means-like method: assign the rows, estimate the clusters, repeat."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import checkpoint

MOST_STEPS = 1000
LARGE = 50_000  # rows, from which a fit with no clusters to hold it creeps for hundreds of steps
_ROUGHLY_SETTLED = 3e-3
_ROUNDING = 1e-28  # squared, among points of size 1


@dataclass(frozen=True, eq=False)
class Fit[Model]:
    model: Model  # parameters, never a value per row
    loss: float
    converged: bool = True
    exact: bool = False


class Steps[Model](ABC):
    """A criterion's two partial optimisations. An instance holds one descent's assignment."""

    settled = 1e-4  # the share of rows that may still be moving, so none up to 10,000 rows

    @abstractmethod
    def seed(self, rng: np.random.Generator) -> Model:
        """A model to start from."""

    @abstractmethod
    def assign(self, model: Model) -> float:
        """Put each row in its best cluster, and return the share that moved.

        Where rows have no labels, any measure of change that is negligible below `settled`.
        """

    @abstractmethod
    def estimate(self) -> Model:
        """The best model for the present assignment."""

    @abstractmethod
    def loss(self, model: Model) -> float:
        """Of the model that was estimated last."""

    def escape(self, model: Model) -> bool:
        """Improve a stationary assignment by a move that `assign` cannot see, if there is one."""
        return False


def alternate[Model](steps: Steps[Model], model: Model, *, rough: bool = False) -> Fit[Model]:
    """`rough` stops early, for a fit to a sample that will be finished on all the rows."""
    settled = _ROUGHLY_SETTLED if rough else steps.settled
    for _ in range(MOST_STEPS):
        checkpoint()
        moved = steps.assign(model)
        escaped = not (moved or rough) and steps.escape(model)
        if moved or escaped:
            model = steps.estimate()
        if moved < settled and not escaped:
            return Fit(model, steps.loss(model))
    return Fit(model, steps.loss(model), converged=False)


class RowSteps[Model](Steps[Model]):
    """Steps that give each weighted row one label."""

    settled_if_large = 6e-4

    def __init__(self, points: Matrix, weights: Vector, clusters: int) -> None:
        self.points, self.weights, self.clusters = points, weights, clusters
        self.labels, self.steps = np.full(len(points), -1), 0
        if len(points) >= LARGE:
            self.settled = self.settled_if_large

    def relabel(self, labels: IntVector, misfits: Callable[[], Vector]) -> float:
        """Adopt `labels`, with empty clusters filled, and return the share that changed."""
        fill_empty(labels, misfits, self.clusters)
        moved = np.count_nonzero(labels != self.labels)
        self.labels, self.steps = labels, self.steps + 1
        if self.steps % 10 == 0 and misfits().max() < _ROUNDING:
            return 0  # the fit is perfect, and the rows only drift between equal clusters
        return float(moved / len(labels))


def fill_empty(labels: IntVector, misfits: Callable[[], Vector], clusters: int) -> None:
    """Give each empty cluster the row that fits worst, as long as some row misfits."""
    sizes = np.bincount(labels, minlength=clusters)
    if sizes.all():
        return
    misfit = misfits()
    for cluster in np.flatnonzero(sizes == 0):
        spare = np.where(sizes[labels] > 1, misfit, 0)
        if spare[row := spare.argmax()] > 0:
            sizes[labels[row]] -= 1
            labels[row], sizes[cluster] = cluster, 1
