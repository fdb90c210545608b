"""Two partitions cross-tabulated, and the indices that follow from their table."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.clustering.groupings import totals
from engine.core.arrays import IntVector, Vector

LARGEST_SIMULATED = 50_000_000  # cases: a random table needs a log-factorial for each


class Pairs(NamedTuple):
    """Ordered pairs of different cases: all of them, and those that each partition joins."""

    total: float
    first: float
    second: float

    @classmethod
    def of(cls, first: Vector, second: Vector) -> Pairs:
        return cls(joined(first.sum(keepdims=True)), joined(first), joined(second))

    @property
    def expected(self) -> float:
        return self.first * (self.second / self.total)

    @property
    def span(self) -> float:
        """From the pairs that both join by chance, to their most."""
        return (self.first + self.second) / 2 - self.expected


@dataclass(frozen=True, eq=False, kw_only=True)
class Crossing:
    """Only the cells that hold something, in the order of their rows."""

    first: IntVector
    second: IntVector
    counts: Vector
    first_sizes: Vector
    second_sizes: Vector

    @property
    def size(self) -> float:
        return float(self.counts.sum())

    @property
    def pairs(self) -> Pairs:
        return Pairs.of(self.first_sizes, self.second_sizes)

    @property
    def rand(self) -> float:
        pairs = self.pairs
        return 1 - (pairs.first + pairs.second - 2 * joined(self.counts)) / pairs.total

    @property
    def adjusted_rand(self) -> float:
        """Hubert and Arabie's. Equal partitions have 1, even those with no room for chance."""
        if len(self.counts) == len(self.first_sizes) == len(self.second_sizes):
            return 1.0
        return (joined(self.counts) - self.pairs.expected) / self.pairs.span

    @property
    def expected(self) -> Vector:
        return self.first_sizes[self.first] * (self.second_sizes[self.second] / self.size)

    @property
    def chi_square(self) -> float:
        expected = self.expected
        full = len(self.counts) == len(self.first_sizes) * len(self.second_sizes)
        empty = 0 if full else max(self.size - expected.sum(), 0)
        return float(((self.counts - expected) ** 2 / expected).sum() + empty)


def cross(first: IntVector, second: IntVector, weights: Vector | None = None) -> Crossing:
    """Labels run from 0 with none unused. Weights are counts, as from `weighted_rows`."""
    weights = np.ones(len(first)) if weights is None else weights
    width = second.max() + 1
    cells = first * width + second
    if (first.max() + 1) * width <= len(cells):
        counts = totals(cells, weights)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, positions = np.unique(cells, return_inverse=True)
        counts = totals(positions, weights)
    rows, columns = np.divmod(cells, width)
    return Crossing(
        first=rows,
        second=columns,
        counts=counts,
        first_sizes=totals(rows, counts),
        second_sizes=totals(columns, counts),
    )


def joined(sizes: Vector) -> float:
    return float(sizes @ (sizes - 1))


def table_seconds(rows: int, columns: int, cases: float) -> float:
    """To draw one table, cell by cell. The margins settle its last row and column."""
    free = max(rows - 1, 1) * max(columns - 1, 1)
    return 3e-8 + free * (7e-8 + 1.5e-9 * (cases / max(rows * columns, 1)) ** 0.5)


def shuffle_seconds(cases: float) -> float:
    """To draw one table by shuffling the cases."""
    return 8e-9 * cases
