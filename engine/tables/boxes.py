"""Mirkin's boxes: sets of rows and columns that occur together unusually often or seldom."""

from typing import NamedTuple

import numpy as np

from engine.core.arrays import BoolVector, Matrix, Vector
from engine.core.runner import checkpoint
from engine.tables.correspondence import residuals

_TIED = 1e-10  # relative


class Box(NamedTuple):
    rows: BoolVector
    columns: BoolVector
    increment: float  # the mean of what earlier boxes left of q, inside it
    share: float  # of the chi-square


def find_boxes(counts: Matrix, most: int) -> list[Box]:
    """One after another, each fitted to what the earlier ones left. They may overlap."""
    found = residuals(counts)
    rows, columns, inertia = found.row_masses, found.column_masses, found.inertia
    left = np.ascontiguousarray(found.values)
    boxes: list[Box] = []
    while len(boxes) < most:
        checkpoint()
        squares = np.square(left).ravel()
        if squares.sum() <= found.null:
            break
        down, across = _grow(left, rows, columns, *divmod(_first_best(squares), len(columns)))
        roots = np.outer(np.sqrt(rows[down]), np.sqrt(columns[across]))
        inside, mass = np.ix_(down, across), rows[down].sum() * columns[across].sum()
        increment = float((left[inside] * roots).sum() / mass)
        left[inside] -= increment * roots
        boxes.append(Box(down, across, increment, increment**2 * mass / inertia))
    return boxes


def _grow(
    left: Matrix, rows: Vector, columns: Vector, row: int, column: int
) -> tuple[BoolVector, BoolVector]:
    """From one cell, add the row or column that explains most, for as long as one adds anything.

    Rows and then columns are numbered together, so that the first of equals wins.
    """
    count, masses = len(rows), np.r_[rows, columns]
    roots, sides = np.sqrt(masses), (slice(count), slice(count, None))
    taken = np.zeros(len(masses), dtype=np.bool_)
    offers = np.zeros(len(masses))  # what each line would add to the box's sum
    areas = np.empty(len(masses))
    held = [0.0, 0.0]  # the mass of its rows, and of its columns

    def take(line: int) -> float:
        side = int(line >= count)
        cells = left[:, line - count] if side else left[line]
        offers[sides[1 - side]] += roots[line] * roots[sides[1 - side]] * cells
        taken[line] = True
        held[side] += masses[line]
        return offers[line]

    total = take(row) + take(count + column)
    while True:
        for side in (0, 1):
            areas[sides[side]] = (held[side] + masses[sides[side]]) * held[1 - side]
        explained = np.where(taken, 0, (total + offers) ** 2 / areas)
        best = _first_best(explained)
        if explained[best] <= (1 + _TIED) * total**2 / (held[0] * held[1]):
            return taken[:count], taken[count:]
        total += take(best)


def _first_best(values: Vector) -> int:
    return int((values >= (1 - _TIED) * values.max()).argmax())
