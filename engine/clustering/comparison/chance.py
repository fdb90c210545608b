"""The adjusted Rand index of independent partitions of given cluster sizes (Larsen, section 3)."""

from functools import partial

import numpy as np

from engine.clustering.comparison.crossing import Crossing, Pairs, shuffle_seconds, table_seconds
from engine.core.arrays import IntVector, Vector
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner
from engine.core.simulation import simulate


def chance_indices(
    crossing: Crossing, replicates: int, seed: int = 0, runner: Runner = INLINE
) -> Vector:
    """Draws of the index. None are made where the cluster sizes leave it no freedom."""
    cases = round(crossing.size)
    first, second = _whole(crossing.first_sizes, cases), _whole(crossing.second_sizes, cases)
    if not (replicates and 1 < len(first) < cases and 1 < len(second) < cases):
        return np.empty(0)
    by_cell, by_case = table_seconds(len(first), len(second), cases), shuffle_seconds(cases)
    draw = partial(_tabulated if by_cell < by_case else _shuffled, first, second)
    squares = simulate(draw, replicates, seed, runner, seconds=min(by_cell, by_case))
    pairs = Pairs.of(first.astype(np.float64), second.astype(np.float64))
    return (squares - cases - pairs.expected) / pairs.span


def _whole(sizes: Vector, cases: int) -> IntVector:
    """Sampling weights leave fractional sizes: round them by largest remainder."""
    whole = np.floor(sizes).astype(np.int64)
    whole[np.argsort(whole - sizes, kind="stable")[: cases - whole.sum()]] += 1
    return whole[whole > 0]


def _tabulated(
    first: IntVector, second: IntVector, draws: int, rng: np.random.Generator
) -> IntVector:
    from scipy.stats import random_table

    tables = random_table.rvs(first, second, size=draws, method="patefield", random_state=rng)
    return np.einsum("tij,tij->t", tables, tables)


def _shuffled(
    first: IntVector, second: IntVector, draws: int, rng: np.random.Generator
) -> IntVector:
    squares = np.zeros(draws, dtype=np.int64)
    labels = np.repeat(np.arange(len(second)), second)
    _deal(first, labels, np.zeros_like(second), rng, squares)
    return squares


@kernel()
def _deal(
    sizes: IntVector,
    labels: IntVector,
    counts: IntVector,
    rng: np.random.Generator,
    squares: IntVector,
) -> None:
    """Deal the labels into hands of these sizes, and sum the squared counts of each label."""
    for draw in range(len(squares)):
        start, total = 0, 0
        for size in sizes:
            for place in range(start, start + size):
                other = place + int(rng.random() * (len(labels) - place))
                label = labels[other]
                labels[other], labels[place] = labels[place], label
                total += 2 * counts[label] + 1
                counts[label] += 1
            for place in range(start, start + size):
                counts[labels[place]] = 0
            start += size
        squares[draw] = total
