"""One or two square tables, split into symmetric and skew parts (Greenacre and Clavel, 2.3, 2.4).

The parts' dimensions are those of the correspondence analysis of the paper's block matrices.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.components.decomposition import EPSILON, Projection
from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.core.dimensions import leading_entries


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    name: str
    is_skew: bool
    cells: Matrix  # as shares of a table's total


@dataclass(frozen=True, eq=False, kw_only=True)
class Transitions:
    parts: list[Part]
    eigenvalues: Vector  # of all the parts, falling; a skew part's come in pairs
    owners: IntVector  # each dimension's part
    inverse: BoolVector  # symmetric dimensions on which a column lies opposite its row
    rows: Projection
    columns: Projection

    @property
    def inertias(self) -> Vector:
        return np.bincount(self.owners, self.eigenvalues, len(self.parts)).astype(np.float64)


def transitions(tables: Sequence[Matrix]) -> Transitions:
    """Each table is taken as shares of its own total. No category is empty in all of them.

    On a skew part's pair of dimensions, the net flow runs anticlockwise about the origin.
    """
    shares = [table / table.sum() for table in tables]
    mean = np.mean(shares, axis=0)
    masses = (mean.sum(axis=0) + mean.sum(axis=1)) / 2
    halves = {"average_" if len(shares) > 1 else "": mean - np.outer(masses, masses)}
    if len(shares) > 1:
        halves["difference_"] = (shares[0] - shares[1]) / 2
    parts = [
        Part(name=prefix + kind, is_skew=sign < 0, cells=(cells + sign * cells.T) / 2)
        for prefix, cells in halves.items()
        for kind, sign in (("symmetric", 1), ("skew", -1))
    ]
    roots = np.sqrt(masses)[:, None]
    values, rows, columns = [], [], []
    for part in parts:
        scaled = part.cells / roots / roots.T
        signed, vectors = _axes(scaled, part.is_skew)
        values.append(signed)
        rows.append(vectors * np.abs(signed) / roots)
        columns.append(scaled.T @ vectors / roots)
    signed = np.concatenate(values)
    order = np.argsort(-np.abs(signed), kind="stable")

    def points(coordinates: list[Matrix]) -> Projection:
        joined = np.hstack(coordinates)[:, order]
        return Projection(joined, masses, np.square(joined).sum(axis=1))

    return Transitions(
        parts=parts,
        eigenvalues=signed[order] ** 2,
        owners=np.repeat(np.arange(len(parts)), list(map(len, values)))[order],
        inverse=signed[order] < 0,
        rows=points(rows),
        columns=points(columns),
    )


def _axes(scaled: Matrix, is_skew: bool) -> tuple[Vector, Matrix]:
    """Singular values, negative on inverse dimensions, and their left vectors.

    Unlike an SVD, a Hermitian decomposition keeps signs and pairs apart where values tie.
    """
    values, vectors = np.linalg.eigh(-1j * scaled if is_skew else scaled)
    kept = (values if is_skew else np.abs(values)) > 8 * EPSILON * len(values)
    values, vectors = values[kept], vectors[:, kept]
    leading = leading_entries(vectors)
    vectors = vectors * (np.abs(leading) / leading)
    if not is_skew:
        return values, vectors
    pairs = np.sqrt(2) * np.stack([vectors.real, vectors.imag], axis=2)
    return np.repeat(values, 2), pairs.reshape(len(scaled), -1)
