"""Partitions of a table's rows and columns that keep most of its dependence (Bock, 4(4)).

With λ a block's share over the product of its margins, the criterion is the mean of a convex φ(λ)
under independence. With the columns' partition fixed, each row goes to the cluster whose support
plane of φ is highest at the row's own ratios, and likewise the other way round.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np

from engine.clustering.partitions.alternation import Fit, Steps, alternate, fill_empty
from engine.clustering.partitions.nearest import nearest
from engine.clustering.seeding import spread_rows
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import INLINE, Runner
from engine.core.starts import BestStart, Candidate, best_starts
from engine.tables.correspondence import Correspondence, correspondence
from engine.tables.sums import RunningSums, added_up

Criterion = Literal["chi_square", "mutual_information", "reverse_kl"]
Labels = tuple[IntVector, IntVector]  # of the rows and of the columns

_TINY, _GAIN, _MOST_TRANSFERS, _FAILED_JUMPS = 1e-300, 1e-12, 50, 4


class _Convex(NamedTuple):
    """Each is 0 and flat at 1, which changes no criterion and keeps every term positive."""

    value: Callable[[Any], Any]
    slope: Callable[[Any], Any]


def _log(ratios: Any) -> Any:
    return np.log(np.maximum(ratios, _TINY))


_PHI = {
    "chi_square": _Convex(lambda x: (x - 1) ** 2, lambda x: 2 * (x - 1)),
    "mutual_information": _Convex(lambda x: x * _log(x) - (x - 1), _log),
    "reverse_kl": _Convex(lambda x: x - 1 - _log(x), lambda x: 1 - 1 / x),
}


def dependence(counts: Matrix, criterion: Criterion) -> float:
    """The inertia, the mutual information, or the divergence of independence from the table."""
    shares = counts / counts.sum()
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    return max(float((expected * _PHI[criterion].value(shares / expected)).sum()), 0)


def reduced(counts: Matrix, labels: Labels) -> Matrix:
    return added_up(added_up(counts, labels[0]).T, labels[1]).T


def two_way_partition(
    counts: Matrix,
    clusters: tuple[int, int],
    criterion: Criterion = "chi_square",
    starts: int = 50,
    seed: int = 0,
    runner: Runner = INLINE,
    *,
    seconds: float = 3e-3,
) -> BestStart[Fit[Labels]]:
    """The fit's loss is the negated criterion. `reverse_kl` needs every count to be positive."""
    shares = counts / counts.sum()
    tables = np.ascontiguousarray(shares), np.ascontiguousarray(shares.T)
    axes = runner.once(lambda: correspondence(counts, max(clusters)))

    def attempt(start: int, rng: np.random.Generator) -> Fit[Labels]:
        steps = _BlockSteps(tables, clusters, criterion, axes)
        return alternate(steps, steps.seed(rng))

    candidate = Candidate(attempt=attempt, starts=starts, seconds=seconds)
    return best_starts([candidate], attrgetter("loss"), seed, runner)[0]


class _BlockSteps(Steps[Labels]):
    def __init__(
        self,
        tables: tuple[Matrix, Matrix],
        clusters: tuple[int, int],
        criterion: Criterion,
        axes: Correspondence,
    ) -> None:
        self.clusters, self.criterion = clusters, criterion
        self.phi, self.sides = _PHI[criterion], (axes.rows, axes.columns)
        self.least, self.transfers = _GAIN * axes.total, 0  # none are allowed while seeding
        self.sums = [
            RunningSums(tables[side], self.sides[1 - side].masses, clusters[side])
            for side in (0, 1)
        ]
        self.labels: list[IntVector] = []

    def seed(self, rng: np.random.Generator) -> Labels:
        """Spread-out lines in the table's first few dimensions, then jumps while they gain."""
        dimensions = rng.integers(1, max(self.clusters) + 1)
        for side, count in zip(self.sides, self.clusters, strict=True):
            points = np.ascontiguousarray(side.coordinates[:, :dimensions])
            labels = nearest(points, points[spread_rows(points, side.masses, count, rng, 1)]).labels
            fill_empty(labels, side.masses.copy, count)
            self.labels.append(labels)
        best, failures = alternate(self, self.estimate()), 0
        while failures < _FAILED_JUMPS:
            self.labels = [labels.copy() for labels in best.model]
            self._jump(int(rng.integers(2)), rng)
            fit = alternate(self, self.estimate())
            best, failures = (fit, 0) if fit.loss < best.loss - self.least else (best, failures + 1)
        self.labels, self.transfers = list(best.model), _MOST_TRANSFERS
        return self.estimate()

    def assign(self, model: Labels) -> float:
        moved = 0
        for side, labels in enumerate(self.labels):
            lines, masses, others = self._lines(side)
            ratios = added_up(lines, labels) / np.outer(np.bincount(labels, masses), others)
            slopes = self.phi.slope(ratios)
            heights = (self.phi.value(ratios) - slopes * ratios) @ others
            planes = slopes @ lines.T + np.outer(heights, masses)
            gains = planes.max(axis=0) - planes[labels, np.arange(len(labels))]
            better, movers = labels.copy(), np.flatnonzero(gains > self.least)
            better[movers] = planes[:, movers].argmax(axis=0)
            # A cluster that all would leave keeps the line that has least to gain.
            while len(empty := np.flatnonzero(np.bincount(better, minlength=len(ratios)) == 0)):
                better[np.where(labels == empty[0], gains, np.inf).argmin()] = empty[0]
            moved += int((better != labels).sum())
            self.labels[side] = better
        return float(moved / sum(map(len, self.labels)))

    def estimate(self) -> Labels:
        return self.labels[0].copy(), self.labels[1].copy()

    def loss(self, model: Labels) -> float:
        return -dependence(added_up(self.sums[1].of(model[1]).T, model[0]), self.criterion)

    def escape(self, model: Labels) -> bool:
        """Move the one line that gains most when its own pull on the blocks is counted."""
        self.transfers -= 1
        for side, labels in enumerate(self.labels if self.transfers >= 0 else []):
            lines, masses, others = self._lines(side)
            sums, held = added_up(lines, labels), added_up(masses, labels)

            def worth(sums: Matrix, held: Vector, others: Vector = others) -> Vector:
                held = np.maximum(held, _TINY**0.25)
                return held * (self.phi.value(sums / held[..., None] / others) @ others)

            now = worth(sums, held)
            leaving = worth(sums[labels] - lines, held[labels] - masses) - now[labels]
            joining = [worth(sums[at] + lines, held[at] + masses) for at in range(len(held))]
            gains = np.transpose(joining) - now + leaving[:, None]
            gains[np.arange(len(labels)), labels] = 0
            gains[np.bincount(labels)[labels] == 1] = 0
            if gains.max() > self.least:
                line, cluster = divmod(gains.argmax(), len(held))
                labels[line] = cluster
                return True
        return False

    def _jump(self, side: int, rng: np.random.Generator) -> None:
        """Merge one cluster into another, and grow it afresh around a line of any."""
        labels, points = self.labels[side], self.sides[side].coordinates
        freed, joined = rng.choice(self.clusters[side], 2, replace=False)
        labels[labels == freed] = joined
        line = rng.choice(np.flatnonzero(np.bincount(labels)[labels] > 1))
        members = np.flatnonzero(labels == labels[line])
        nearness = np.square(points[members] - points[line]).sum(axis=1)
        labels[members[np.argsort(nearness, kind="stable")[: len(members) // 2]]] = freed

    def _lines(self, side: int) -> tuple[Matrix, Vector, Vector]:
        """One side's lines across the other side's clusters, with the masses of both."""
        lines = self.sums[1 - side].of(self.labels[1 - side]).T
        return lines, self.sides[side].masses, lines.sum(axis=0)
