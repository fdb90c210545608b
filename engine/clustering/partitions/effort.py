"""How much work a search for a partition is given, and how long that takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

NORMAL_DRAWS = 2**17  # that stand for a multivariate normal
MOST_CUTS = 2000  # of a column, of which every combination is tried
_MOST_FINALISTS, _STARTS_PER_FINALIST = 4, 5
_FINISH = 0.6  # of a descent, from a fit to a sample
_USUAL_PAIRS = 4000  # of a row and a cluster
_LONGEST_CREEP = 10_000  # rows; on more, a descent ends when a small share of them moves


@dataclass(frozen=True, kw_only=True)
class Effort:
    rows: int
    starts: int
    least_sample: int
    sample_per_cluster: int
    shakes: int = 0  # for criteria whose steps have no move of their own out of a local optimum
    overhead: float  # seconds of a start on no rows
    per_row: float  # seconds that a row adds to a descent, whatever the clusters
    per_pair: float  # and for each cluster
    per_cluster: float = 0  # that a cluster adds, whatever the rows
    creep: float = 0  # a descent's steps grow as this power of the rows times the clusters

    def sample_size(self, clusters: int) -> int:
        size = max(self.least_sample, self.sample_per_cluster * clusters)
        return size if 2 * size < self.rows else self.rows

    def start_seconds(self, clusters: int) -> float:
        return (1 + self.shakes) * self._descent_seconds(self.sample_size(clusters), clusters)

    def final_seconds(self, clusters: int) -> float:
        sampled = self.sample_size(clusters) < self.rows
        return _FINISH * self._descent_seconds(self.rows, clusters) if sampled else 0

    def seconds(self, counts: Sequence[int]) -> float:
        return sum(
            self.starts * self.start_seconds(each)
            + finalists(self.starts) * self.final_seconds(each)
            for each in counts
        )

    def _descent_seconds(self, rows: int, clusters: int) -> float:
        by_rows = rows * (self.per_row + clusters * self.per_pair)
        steps = (min(rows, _LONGEST_CREEP) * clusters / _USUAL_PAIRS) ** self.creep
        return self.overhead + steps * (clusters * self.per_cluster + by_rows)


def finalists(starts: int) -> int:
    """How many winners on samples go on to all the rows."""
    return min(_MOST_FINALISTS, 1 + (starts - 1) // _STARTS_PER_FINALIST)


def default_starts(rows: int, columns: int, most: int = 100, least: int = 20) -> int:
    """Small data has more local optima for its size, and starts there cost little."""
    return min(max(5000 * most // max(rows * columns, 1), least), most)


def kmeans_effort(rows: int, columns: int, starts: int) -> Effort:
    return Effort(
        rows=rows,
        starts=starts,
        least_sample=8192,
        sample_per_cluster=200,
        overhead=1.2e-4 + 5e-7 * columns,
        per_row=2e-9 * (columns + 20),
        per_pair=1.8e-9 * (columns + 10),
    )


def fuzzy_effort(rows: int, columns: int, starts: int, fuzziness: float) -> Effort:
    return replace(
        kmeans_effort(rows, columns, starts),
        overhead=9e-4,
        per_row=3e-9 * (columns + 7),
        per_pair=3.8e-9 * (columns + 37),
        creep=min(0.15 + 0.1 / (fuzziness - 1), 0.65),  # a nearly hard criterion is rougher
    )


def trimmed_effort(rows: int, columns: int, starts: int) -> Effort:
    return Effort(
        rows=rows,
        starts=starts,
        least_sample=max(1000, 40 * columns),
        sample_per_cluster=200,
        overhead=3e-4 + 1.5e-8 * columns**3,
        per_row=4.5e-7 + 9e-9 * columns**2,  # with more columns, more exchanges follow the steps
        per_pair=2e-8 * (columns + 3),
        per_cluster=2.5e-4,
        creep=0.25,
    )


def plane_effort(rows: int, columns: int, starts: int, phi: str) -> Effort:
    return Effort(
        rows=rows,
        starts=starts,
        least_sample=4096,
        sample_per_cluster=200,
        shakes=4,
        overhead=1.6e-4,
        per_row=1e-8 * (columns + 25),
        per_pair=8e-10 * (columns + 25),
        creep=0 if phi == "absolute" else 0.45,  # signs cannot drift a little at each step
    )


def projection_effort(rows: int, columns: int, starts: int, index: str, dimensions: int) -> Effort:
    squares, cubes = columns**2, columns**3
    if index == "trace":
        overhead, per_cluster = 3e-4, 1e-7 * columns
        per_row, per_pair = 1e-8 * (columns + 9), 7e-8
    elif index == "class_subspaces":  # each cluster has a scatter to decompose
        overhead, per_cluster = 5e-4, 7e-5 + 1e-7 * squares + 1.5e-9 * cubes
        per_row = 1.2e-8 * columns + 6e-10 * squares
        per_pair = 2.6e-8 * (columns + 10) * (dimensions + 1)
    else:
        overhead, per_cluster = 1.4e-3 + 3e-6 * squares + 1.7e-8 * cubes, 0
        per_row, per_pair = 2e-8 * (columns + 2) + 1e-9 * squares, 1.5e-7
    return Effort(
        rows=rows,
        starts=starts,
        least_sample=max(4096, 40 * columns),
        sample_per_cluster=200,
        shakes=3,
        overhead=overhead,
        per_row=per_row,
        per_pair=per_pair,
        per_cluster=per_cluster,
        creep=0.15,
    )


def scaling_effort(rows: int, columns: int, starts: int) -> Effort:
    return Effort(
        rows=rows,
        starts=starts,
        least_sample=4096,
        sample_per_cluster=200,
        shakes=3,
        overhead=5e-4 + 4e-6 * columns,
        per_row=6.5e-8 * columns,
        per_pair=2.5e-9 * (columns + 12),
        creep=0.4,
    )


def interval_seconds(values: int, classes: int) -> float:
    return 6e-9 * values * values.bit_length() * classes
