"""The classes that keep two distributions furthest apart (Bock 27)."""

import numpy as np

from engine.clustering.partitions.distributions import NamedDistribution, common_frame
from engine.clustering.partitions.divergences import (
    Classes,
    Divergence,
    contributions,
    fewest_classes,
)
from engine.clustering.partitions.effort import MOST_CUTS
from engine.clustering.partitions.intervals import (
    ENTROPY,
    HELLINGER,
    NEGATIVE_LOG,
    SQUARE,
    best_intervals,
)
from engine.clustering.partitions.laws import Law
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.runner import checkpoint, spans

_PHIS = {
    "hellinger": HELLINGER,
    "chi_square": SQUARE,
    "kullback_leibler": NEGATIVE_LOG,
    "reverse_kl": ENTROPY,
}
_DIVISORS = {"chi_square": 0, "reverse_kl": 0, "kullback_leibler": 1}  # which law must not vanish
_STEEPEST = 1e120  # a likelihood ratio that stands for infinity
_REMOTE = 1e-80  # a class this improbable lies at the end of the grid
_SLIVER = 1e-10  # an interval with this share of its class comes from rounding
_ZOOMS, _WINDOW, _FINER = 3, 4, 16
_ENDS = 16  # of classes at a time, whose gains stay in the cache


def divide_laws(
    first: list[NamedDistribution], second: list[NamedDistribution], most: int, name: Divergence
) -> Classes:
    """Classes are ranges of the likelihood ratio, so each may be several intervals.

    The optimum is global on a fine grid, which is then refined around the cuts.
    """
    location, scale = common_frame([*first, *second])
    laws = Law(first, location, scale), Law(second, location, scale)
    grid = coarse = np.union1d(laws[0].grid(), laws[1].grid())
    for zoom in range(_ZOOMS + 1):
        cells = np.array([law.probabilities(grid) for law in laws])
        labels = _by_ratio(cells, most, name)
        changes = np.flatnonzero(np.diff(labels))
        if zoom < _ZOOMS:
            near = np.unique(
                (changes[:, None] + np.arange(-_WINDOW, _WINDOW)).clip(0, len(grid) - 2)
            )
            grid = np.union1d(grid, np.linspace(grid[near], grid[near + 1], _FINER + 1))
    probabilities = np.array([np.bincount(labels, each) for each in cells], dtype=np.float64)
    unbounded = False
    if (divisor := _DIVISORS.get(name)) is not None:
        own, other = probabilities[divisor], probabilities[1 - divisor]
        uncovered = cells[1 - divisor, ~laws[divisor].reaches(grid)].any()
        unbounded = bool(
            uncovered or (own * _STEEPEST <= 10 * other).any() or other[own.argmin()] < _REMOTE
        )
    cumulative = (laws[0].probabilities(coarse) + laws[1].probabilities(coarse)).cumsum()
    ends = coarse[np.searchsorted(cumulative, [0.004, 1.996]).clip(max=len(coarse) - 1)]
    shown = np.linspace(ends[0], ends[1], 400)
    return Classes(
        labels=labels[np.r_[changes, -1]],
        cuts=location + scale * grid[changes],
        probabilities=probabilities,
        exact=not unbounded,
        unbounded=unbounded,
        curves=np.array([location + scale * shown, *(law.density(shown) / scale for law in laws)]),
    )


def divide_values(values: Vector, cells: Matrix, most: int, name: Divergence) -> Classes:
    """Intervals of the rising `values`, whose probabilities in each group are `cells`."""
    begins, exact = _best_runs(cells, most, name)
    below, above = values[begins[1:] - 1], values[begins[1:]]
    middle = below / 2 + above / 2
    return Classes(
        labels=np.arange(len(begins)),
        cuts=np.where((below <= middle) & (middle < above), middle, below),
        probabilities=np.add.reduceat(cells, begins, axis=1),
        exact=exact,
    )


def divide_categories(cells: Matrix, most: int, name: Divergence) -> Classes:
    """Sets of categories, by rising likelihood ratio."""
    order = np.argsort(cells[1] / cells.sum(axis=0), kind="stable")
    begins, exact = _best_runs(cells[:, order], most, name)
    return Classes(
        labels=np.searchsorted(begins, np.argsort(order), side="right") - 1,
        cuts=None,
        probabilities=np.add.reduceat(cells[:, order], begins, axis=1),
        # With infinite classes ruled out, the best sets need not follow that order.
        exact=exact and bool(np.isfinite(contributions(cells[0], cells[1], name)).all()),
    )


def _by_ratio(cells: Matrix, most: int, name: Divergence) -> IntVector:
    """Each cell's class."""
    used = np.flatnonzero(cells.max(axis=0) > 1 / _STEEPEST)
    first, second = np.maximum(cells[:, used], cells[::-1, used] / _STEEPEST)
    order = np.argsort(second / first, kind="stable")
    first, second = first[order], second[order]
    if name == "variation":
        options = [np.array([0]), np.unique([0, np.argmax(second > first * (1 + 1e-9))])]
    else:
        options = best_intervals(second / first, first, range(1, most + 1), _PHIS[name])
    divergences = [
        contributions(np.add.reduceat(first, each), np.add.reduceat(second, each), name).sum()
        for each in options
    ]
    begins = options[fewest_classes(np.array(divergences)) - 1]
    labels = np.searchsorted(begins, np.argsort(order), side="right") - 1
    # Empty cells and slivers go with the interval before them.
    runs = np.cumsum(np.diff(labels, prepend=labels[0]) != 0)
    solid = np.any(
        [
            np.bincount(runs, each)[runs] > _SLIVER * np.bincount(labels, each)[labels]
            for each in cells[:, used]
        ],
        axis=0,
    )
    before = np.searchsorted(used[solid], np.arange(cells.shape[1]), side="right") - 1
    return labels[solid][before.clip(0)]


def _best_runs(cells: Matrix, most: int, name: Divergence) -> tuple[IntVector, bool]:
    """Where the best runs of cells begin, and whether every cut was tried.

    A class with an infinite divergence, one that lacks a group, is ruled out.
    """
    size = cells.shape[1]
    cumulative = np.pad(cells.cumsum(axis=1), ((0, 0), (1, 0)))
    stride = -(-size // MOST_CUTS)
    exact, edges = stride == 1, np.r_[0:size:stride, size]
    while True:
        begins = edges[_best_edges(cumulative[:, edges], most, name)]
        if stride == 1:
            return begins, exact
        reach, stride = 2 * stride, -(-4 * stride * len(begins) // MOST_CUTS)
        offsets = np.r_[0, -reach : reach + 1 : stride]
        edges = np.union1d((begins[:, None] + offsets).clip(0, size), [size])


def _best_edges(cumulative: Matrix, most: int, name: Divergence) -> IntVector:
    """Dynamic programming: best[k, end] is the divergence of k classes that reach that edge."""
    size = cumulative.shape[1]
    best, layers = np.full((most + 1, size), -np.inf), np.zeros((most, size), dtype=np.int64)
    best[0, 0] = 0
    for block in spans(size, _ENDS):
        checkpoint()
        ends, reach = slice(block.start, block.stop), block.stop
        first, second = (cumulative[:, ends, None] - cumulative[:, None, :reach]).clip(0)
        gains = contributions(first, second, name)  # by the class's end, then its beginning
        gains[~(np.isfinite(gains) & (first + second > 0))] = -np.inf
        for classes, layer in enumerate(layers):
            options = gains + best[classes, :reach]
            layer[ends] = options.argmax(axis=1)
            best[classes + 1, ends] = options[np.arange(len(block)), layer[ends]]
    begins = [size - 1]
    for layer in layers[: fewest_classes(best[1:, -1])][::-1]:
        begins.append(layer[begins[-1]])
    return np.array(begins[:0:-1])
