"""What the search for an order of axes finds. Needs only NumPy, so declarations may import it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.core.arrays import IntVector, Matrix

LARGEST_EXACT = 20  # columns in a structure; one more doubles the dynamic programme


class Split(NamedTuple):
    """A column's two clusters. All but `valley` describe it with its extremes pulled in."""

    cut: float  # the upper cluster is what exceeds this; NaN if the column does not vary
    separation: float  # the share of the variance that lies between the clusters
    valley: float  # evidence of a dip in density, in log-likelihood; infinite for two values
    low: float
    high: float
    deviation: float
    step: float  # the widest gap between heavily tied neighbours: how coarse the column is


@dataclass(frozen=True, eq=False, kw_only=True)
class Structure:
    """Columns that divide the rows into the same two clusters."""

    columns: IntVector  # ascending
    signs: IntVector  # per column: 1 if it is higher in the smaller cluster, else -1
    smaller: bytes  # a bit per row: whether it is in the smaller cluster
    separation: float  # of the columns' pooled score

    def clusters(self, rows: int) -> NDArray[np.uint8]:
        """1 for the rows of the larger cluster, 2 for the others."""
        return np.unpackbits(np.frombuffer(self.smaller, np.uint8), count=rows) + 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Path:
    order: IntVector
    score: float  # the sum of the weights between neighbours
    starts: int  # 0 if the order is proved best
    starts_reaching_best: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Arrangement:
    order: IntVector  # each structure in turn, then the lone columns, then the noise
    splits: list[Split]
    agreement: Matrix  # the size of the phi coefficient between two columns' splits
    weights: Matrix  # what two columns add to the index by being neighbours
    structures: list[Structure]
    paths: list[Path]  # per structure, in positions of its `columns`
    lone: IntVector  # columns with two clusters that no other column shares
    noise: IntVector

    @property
    def score(self) -> float:
        return sum(path.score for path in self.paths)

    @property
    def exact(self) -> bool:
        return not any(path.starts for path in self.paths)


def default_starts(columns: int) -> int:
    """The paper's 100, or fewer where each start is long and they differ little."""
    return int(np.clip(4_000_000 // max(columns, 1) ** 2, 4, 100))


def start_seconds(columns: int) -> float:
    return 1e-4 + 5e-8 * columns**2


def exact_seconds(columns: int) -> float:
    return 1e-4 + 3e-10 * columns**2 * 2**columns


def split_seconds(rows: int) -> float:
    return 6e-5 + 1.2e-8 * rows


def pair_seconds(rows: int) -> float:
    return 5e-9 + 3e-12 * rows
