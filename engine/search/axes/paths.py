"""The order of some columns with the largest sum of weights between neighbours."""

from collections.abc import Sequence
from functools import partial
from math import factorial
from typing import NamedTuple

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix
from engine.core.kernels import kernel, subroutine
from engine.core.runner import INLINE, Runner, checkpoint, spans
from engine.core.simulation import block_size, stream
from engine.orders import johnson_trotter, spread_ranks
from engine.search.axes.results import (
    LARGEST_EXACT,
    Path,
    default_starts,
    exact_seconds,
    start_seconds,
)

DECIMALS = 6  # weights are whole millionths, so ties are exact and round-off decides nothing
_LONGEST_MOVE = 3


class _Block(NamedTuple):
    problem: int
    starts: range  # empty for the dynamic programme
    budget: int


def best_paths(
    problems: Sequence[Matrix],
    budget: int | None = None,
    seed: int = 0,
    runner: Runner = INLINE,
    *,
    largest_exact: int = LARGEST_EXACT,
) -> list[Path]:
    """The best order for each symmetric matrix of non-negative weights, all in one round.

    Up to `largest_exact` columns it is proved by dynamic programming. Beyond, `budget` orders
    spread through the Steinhaus-Johnson-Trotter list are each improved to a local optimum.
    """
    whole = [np.rint(weights * 10**DECIMALS).astype(np.int64) for weights in problems]
    blocks, seconds = [], []
    for problem, size in enumerate(map(len, problems)):
        if size <= largest_exact:
            blocks.append(_Block(problem, range(0), 0))
            seconds.append(exact_seconds(size))
            continue
        total = min(budget or default_starts(size), factorial(size))
        for starts in spans(total, block_size(start_seconds(size))):
            blocks.append(_Block(problem, starts, total))
            seconds.append(len(starts) * start_seconds(size))
    found: list[list[Path]] = [[] for _ in problems]
    solved = runner.map(partial(_solve, whole, seed), blocks, seconds=seconds)
    for block, path in zip(blocks, solved, strict=True):
        found[block.problem].append(path)
    return list(map(_best_of, found))


def _solve(problems: Sequence[IntMatrix], seed: int, block: _Block) -> Path:
    weights, starts = problems[block.problem], block.starts
    size = len(weights)
    if not starts:
        order = np.empty(size, dtype=np.int64)
        _held_karp(weights, np.empty((1 << size, size), dtype=np.int64), order)
        return _path(weights, order, starts=0)
    first, stop = (factorial(size) * end // block.budget for end in (starts.start, starts.stop))
    ranks = spread_ranks(stop - first, len(starts), stream(seed, block.problem, starts.start))
    # One more column that weighs nothing stands at both ends, so that they are not special cases.
    padded = np.pad(weights, (0, 1))
    paths = []
    for rank in ranks:
        tour = np.array([size, *johnson_trotter.unrank(first + rank, size), size])
        while _reverse_stretches(padded, tour) or _move_stretches(padded, tour):
            checkpoint()
        paths.append(_path(weights, tour[1:-1], starts=1))
    return _best_of(paths)


def _path(weights: IntMatrix, order: IntVector, starts: int) -> Path:
    return Path(
        order=order if order[0] < order[-1] else order[::-1],
        score=int(weights[order[:-1], order[1:]].sum()) / 10**DECIMALS,
        starts=starts,
        starts_reaching_best=starts,
    )


def _best_of(paths: Sequence[Path]) -> Path:
    best = max(paths, key=lambda path: path.score)
    return Path(
        order=best.order,
        score=best.score,
        starts=sum(path.starts for path in paths),
        starts_reaching_best=sum(
            path.starts_reaching_best for path in paths if path.score == best.score
        ),
    )


@kernel()
def _held_karp(weights: IntMatrix, best: IntMatrix, order: IntVector) -> None:
    """best[subset, last] is the heaviest path through a subset that ends at `last`."""
    size = len(weights)
    for subset in range(1, 1 << size):
        for last in range(size):
            rest = subset ^ (1 << last)
            heaviest = 0 if rest < subset else -(1 << 60)
            if 0 < rest < subset:
                for before in range(size):
                    heaviest = max(heaviest, best[rest, before] + weights[last, before])
            best[subset, last] = heaviest
    subset = (1 << size) - 1
    for place in range(size):
        heaviest = -1
        for last in range(size):
            total = best[subset, last] + (weights[order[place - 1], last] if place else 0)
            if total > heaviest:
                heaviest, order[place] = total, last
        subset ^= 1 << order[place]


@subroutine()
def _reverse(tour: IntVector, first: int, last: int) -> None:
    while first < last:
        tour[first], tour[last] = tour[last], tour[first]
        first, last = first + 1, last - 1


@subroutine()
def _measure_links(weights: IntMatrix, tour: IntVector, links: IntVector) -> None:
    for place in range(len(links)):
        links[place] = weights[tour[place], tour[place + 1]]


@kernel()
def _reverse_stretches(weights: IntMatrix, tour: IntVector) -> bool:
    """One sweep of 2-opt: from each place, the best reversal. Says whether any gained."""
    links = np.empty(len(tour) - 1, dtype=np.int64)
    _measure_links(weights, tour, links)
    improved = False
    for first in range(1, len(tour) - 2):
        before, head = weights[tour[first - 1]], weights[tour[first]]
        most, chosen = links[first - 1], 0
        for last in range(first + 1, len(tour) - 1):
            gain = before[tour[last]] + head[tour[last + 1]] - links[last]
            if gain > most:
                most, chosen = gain, last
        if chosen:
            _reverse(tour, first, chosen)
            _reverse(links, first, chosen - 1)
            links[first - 1], links[chosen] = before[tour[first]], head[tour[chosen + 1]]
            improved = True
    return improved


@kernel()
def _move_stretches(weights: IntMatrix, tour: IntVector) -> bool:
    """One sweep of Or-opt: each short stretch goes to its best place, either way round."""
    links = np.empty(len(tour) - 1, dtype=np.int64)
    _measure_links(weights, tour, links)
    improved = False
    for length in range(1, _LONGEST_MOVE + 1):
        for first in range(1, len(tour) - length):
            last = first + length - 1
            head, tail = weights[tour[first]], weights[tour[last]]
            most = links[first - 1] + links[last] - weights[tour[first - 1], tour[last + 1]]
            chosen = -1
            for gap in range(len(links)):
                left, right = tour[gap], tour[gap + 1]
                gain = max(head[left] + tail[right], tail[left] + head[right]) - links[gap]
                if gain > most and not first - 1 <= gap <= last:
                    most, chosen = gain, gap
            if chosen < 0:
                continue
            left, right = tour[chosen], tour[chosen + 1]
            if head[left] + tail[right] >= tail[left] + head[right]:
                _reverse(tour, first, last)
            if chosen > last:
                _reverse(tour, last + 1, chosen)
                _reverse(tour, first, chosen)
            else:
                _reverse(tour, chosen + 1, first - 1)
                _reverse(tour, chosen + 1, last)
            _measure_links(weights, tour, links)
            improved = True
    return improved
