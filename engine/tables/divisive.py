"""A hierarchy of a table's rows from the top down (Lebart and Mirkin, section 2.4)."""

import heapq
from dataclasses import dataclass

import numpy as np

from engine.clustering.hierarchy.tree import Tree
from engine.components.decomposition import principal_axes
from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.tables.correspondence import profiles, residuals

LARGEST_EXACT = 14  # rows, of which every split is tried
_DIRECTIONS, _GAIN = 3, 1e-10


@dataclass(frozen=True, eq=False)
class Division:
    tree: Tree  # the splits from the last to the first, so its losses need not rise
    mu: Vector | None  # for each merge of a symmetric table


def divide(counts: Matrix) -> Division:
    """Split, again and again, the set whose best split explains most.

    A split's contrast f has mean 0 and variance 1. In a symmetric table, whose columns split with
    its rows, it explains μ² = (f'Pf)². In any other it explains the inertia between its two sides.
    Either is a signed sum of squares of the rows' coordinates.
    """
    found = residuals(counts)
    masses, points = found.row_masses, profiles(counts, found.column_masses)
    symmetric = np.array_equal(counts, counts.T)
    coordinates, signs = points, np.ones(points.shape[1])
    if symmetric:
        values, vectors = np.linalg.eigh(found.values)
        coordinates, signs = vectors * np.sqrt(np.abs(values) / masses[:, None]), np.sign(values)
    size = len(counts)
    children, losses, mu = np.empty((size - 1, 2), np.int64), np.empty(size - 1), np.empty(size - 1)
    pending: list[tuple[float, int, float, IntVector, BoolVector, tuple[int, int]]] = []

    def offer(rows: IntVector, slot: tuple[int, int]) -> None:
        if len(rows) == 1:
            children[slot] = rows[0]
        else:
            side, value = _best_split(coordinates[rows], masses[rows], signs)
            heapq.heappush(pending, (-abs(value), int(rows[0]), value, rows, side, slot))

    offer(np.arange(size), (-1, 0))
    for merge in reversed(range(size - 1)):
        checkpoint()
        _, _, mu[merge], rows, side, slot = heapq.heappop(pending)
        children[slot] = size + merge  # the root's own slot is filled afresh by its children
        centred = _centred(points[rows], masses[rows])
        losses[merge] = _explained(side @ centred, side @ masses[rows], masses[rows].sum(), 1)
        offer(rows[side], (merge, 0))
        offer(rows[~side], (merge, 1))
    return Division(Tree(np.sort(children, axis=1), losses), mu if symmetric else None)


def _centred(coordinates: Matrix, masses: Vector) -> Matrix:
    """And multiplied by the masses. Equal rows give exact zeros."""
    moved = coordinates - coordinates[0]
    return (moved - masses @ moved / masses.sum()) * masses[:, None]


def _explained(sums: Matrix, mass: Vector, whole: float, signs: Vector | int) -> Vector:
    """By the splits whose one side has these sums of centred rows, and this mass."""
    room = mass * (whole - mass)
    return (np.square(sums) * signs).sum(axis=-1) * whole / np.where(room > 0, room, np.inf)


def _best_split(coordinates: Matrix, masses: Vector, signs: Vector) -> tuple[BoolVector, float]:
    """Of few rows, the best of all. Of more, the best cut along a leading axis, then improved."""
    size, whole, centred = len(masses), masses.sum(), _centred(coordinates, masses)
    if size <= LARGEST_EXACT:
        sides = (np.arange(1, 2 ** (size - 1))[:, None] >> np.arange(size) & 1).astype(np.float64)
        mass, products = sides @ masses, centred * signs @ centred.T
        values = (sides @ products * sides).sum(axis=1) * whole / (mass * ((1 - sides) @ masses))
        best = np.abs(values).argmax()
        return sides[best] > 0, float(values[best])
    axes = principal_axes(centred / np.sqrt(masses)[:, None], _DIRECTIONS, rank=_DIRECTIONS)
    splits = []
    for scores in (coordinates @ axes.vectors).T:
        order = np.argsort(scores, kind="stable")
        sums, mass = np.cumsum(centred[order], axis=0)[:-1], np.cumsum(masses[order])[:-1]
        side = np.zeros(size, dtype=np.bool_)
        side[order[: 1 + np.abs(_explained(sums, mass, whole, signs)).argmax()]] = True
        splits.append(_improved(side, centred, masses, signs))
    return max(splits, key=lambda split: abs(split[1]), default=(np.arange(size) < size // 2, 0.0))


def _improved(
    side: BoolVector, centred: Matrix, masses: Vector, signs: Vector
) -> tuple[BoolVector, float]:
    """Move all the rows whose move alone would gain, or else the best of them, while that gains."""
    whole, own = masses.sum(), np.square(centred) @ signs

    def value_of(side: BoolVector) -> float:
        if side.all() or not side.any():
            return 0.0
        return float(_explained(side @ centred, side @ masses, whole, signs))

    value = value_of(side)
    while True:
        checkpoint()
        sums, steps = side @ centred, np.where(side, -1, 1)
        mass = side @ masses + steps * masses
        squares = sums * signs @ sums + 2 * steps * (centred @ (sums * signs)) + own
        emptying = np.where(side, side.sum(), (~side).sum()) == 1
        offers = np.abs(squares) * whole / np.where(emptying, np.inf, mass * (whole - mass))
        for moved in offers > abs(value), np.arange(len(side)) == offers.argmax():
            if abs(tried := value_of(side ^ moved)) > (1 + _GAIN) * abs(value):
                side, value = side ^ moved, tried
                break
        else:
            return side, value
