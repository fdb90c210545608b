"""The Weber, or geometric, median: the point with the least sum of distances to the objects."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.core.arrays import Matrix, Vector
from engine.core.runner import checkpoint, spans

_TOLERANCE = 1e-12  # of the net pull on a coordinate, against all the pulls on it
_ROUNDING = 1e-14
_MOST_STEPS = 200
_BLOCK_CELLS, _FEWEST_OBJECTS = 40_000, 512  # a block stays in the cache


class _View(NamedTuple):
    """The objects as seen from a point."""

    point: Vector
    distances: Vector
    weights: Vector  # 1 / distance; 0 for objects at the point
    pull: Vector  # the sum of the unit vectors to the other objects
    pulls: Vector  # the sum of their coordinates' sizes

    @classmethod
    def of(cls, columns: Matrix, point: Vector) -> _View:
        distances, weights = np.empty(columns.shape[1]), np.zeros(columns.shape[1])
        pull, pulls = np.zeros((2, len(point)))
        for part, offsets in _offsets(columns, point):
            lengths = np.sqrt(np.einsum("ji,ji->i", offsets, offsets), out=distances[part])
            np.divide(1, lengths, out=weights[part], where=lengths > 0)
            pull += offsets @ weights[part]
            pulls += np.abs(offsets, out=offsets) @ weights[part]
        return cls(point, distances, weights, pull, pulls)

    def excess(self) -> float:
        """By how much the pull beats the objects at the point, each of which holds it with 1."""
        return float(np.linalg.norm(self.pull)) - np.count_nonzero(self.distances == 0)


def middle(values: Vector) -> float:
    """The median. NumPy's own selects several ranks at once, which is five times slower."""
    half = len(values) // 2
    parted = np.partition(values, half)
    return parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2


def weber_median(columns: Matrix) -> Vector:
    """For `columns` of shape (columns, objects). On a line it is the ordinary median."""
    start = np.array([middle(values) for values in columns])
    centred = columns - start[:, None]
    unit = max(centred.max(), -centred.min()) or 1.0
    centred /= unit
    if len(columns) <= columns.shape[1]:
        return start + unit * _descend(centred)
    basis, coordinates = np.linalg.qr(centred)
    return start + unit * (basis @ _descend(coordinates))


def _descend(columns: Matrix) -> Vector:
    view, tried = _View.of(columns, np.zeros(len(columns))), set()
    for _ in range(_MOST_STEPS):
        if view.excess() <= 0 or (np.abs(view.pull) <= _TOLERANCE * view.pulls).all():
            break
        # Steps only ever approach a median that is one of the objects, so test the nearest.
        nearest = int(view.distances.argmin())
        if nearest not in tried:
            tried.add(nearest)
            if (there := _View.of(columns, columns[:, nearest])).excess() <= 0:
                return there.point
            if there.distances.sum() < view.distances.sum():
                view = there
        before, view = view.point, _step(columns, view)
        if (np.abs(view.point - before) <= _ROUNDING * np.abs(before)).all():
            break
    return view.point


def _step(columns: Matrix, view: _View) -> _View:
    """Newton's step, halved until it gains; failing that Weiszfeld's, which always does."""
    total = view.weights.sum()
    force = view.pull * (view.excess() / np.linalg.norm(view.pull))
    safe = force / total
    hessian = (1 + 1e-13) * total * np.eye(len(columns))
    for part, bent in _offsets(columns, view.point):
        bent *= view.weights[part] * np.sqrt(view.weights[part])
        hessian -= bent @ bent.T
    # From an object, the only sure way down is along the pull.
    on_object = not view.distances.all()
    along = force * (force @ force) / (force @ hessian @ force)
    step = along if on_object else np.linalg.solve(hessian, force)
    while np.linalg.norm(step) > np.linalg.norm(safe):
        moved = _View.of(columns, view.point + step)
        if moved.distances.sum() <= view.distances.sum() * (1 + _ROUNDING):
            return moved
        step /= 2
    return _View.of(columns, view.point + safe)


def _offsets(columns: Matrix, point: Vector) -> Iterator[tuple[slice, Matrix]]:
    for span in spans(columns.shape[1], max(_BLOCK_CELLS // len(columns), _FEWEST_OBJECTS)):
        checkpoint()
        part = slice(span.start, span.stop)
        yield part, columns[:, part] - point[:, None]
