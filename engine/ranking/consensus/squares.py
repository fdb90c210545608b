"""The orders with the highest sum of squared rank correlations (Saporta's P11 and P12).

Both coefficients are sums of votes on pairs, so swapping two neighbours changes one term of each.
"""

from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np

from engine.core.arrays import Cube, IntVector, Matrix, Vector
from engine.core.kernels import kernel
from engine.core.runner import INLINE, Runner, checkpoint, spans
from engine.core.starts import Candidate, best_starts
from engine.ranking.consensus.moves import raise_squares
from engine.ranking.consensus.results import (
    LARGEST_ENUMERATED,
    MOST_VOTES,
    Consensus,
    enumeration_seconds,
    pairs_of,
    spearman_unit,
    start_seconds,
)
from engine.ranking.consensus.tally import agreements, judge_blocks

_ROUNDING = 1e-12

Found = tuple[IntVector, float]


def squared_order(
    leads: Matrix,
    ranks: Matrix | None = None,
    starts: int = 100,
    seed: int = 0,
    runner: Runner = INLINE,
    largest_exact: int = LARGEST_ENUMERATED,
) -> Consensus:
    """Spearman's criterion from the tally's `leads`; Kendall's if the `ranks` are given too.

    Of an order and its reverse, which score the same, the one that the judges lean to is returned.
    """
    (size, judges), signs = leads.shape, ranks is not None
    values = -leads / 2 if ranks is None else ranks
    unit = pairs_of(size) if signs else spearman_unit(size) / 2
    if size <= largest_exact:
        order = _enumerate(values, signs, runner)
        found = Consensus(order=order, criterion=0, bound=0, exact=True)
    else:
        with runner.part(0.05):
            first, bound = runner.once(partial(_principal, leads, ranks))
        candidate = Candidate(
            attempt=partial(_search, values, signs, leads, first),
            starts=starts,
            seconds=start_seconds("squared_kendall", size, judges),
        )
        (best,) = best_starts([candidate], lambda found: -found[1], seed, runner, _ROUNDING)
        assert best.fit is not None
        found = Consensus(
            order=best.fit[0],
            criterion=0,
            bound=bound,
            exact=bound <= best.fit[1] / unit**2 * (1 + _ROUNDING),
            starts=starts,
            starts_reaching_best=best.reached,
        )
    sums = agreements(values, found.order, signs)
    criterion = float(sums @ sums) / unit**2
    forward = (sums.sum(), found.order[-1] - found.order[0]) > (0, 0)
    return replace(
        found,
        order=found.order if forward else found.order[::-1].copy(),
        criterion=criterion,
        bound=criterion if found.exact else found.bound,
    )


def _principal(leads: Matrix, ranks: Matrix | None) -> tuple[Vector, float]:
    """The first principal component of the judges, and a bound on the criterion.

    No order beats the best real-valued score, which is the largest eigenvalue.
    """
    size, judges = leads.shape
    eigenvalues, vectors = np.linalg.eigh(_smaller_gram(leads))
    first = leads @ vectors[:, -1] if judges <= size else vectors[:, -1]
    if ranks is None:
        return first, float(eigenvalues[-1]) / spearman_unit(size)
    if pairs_of(size) * judges > MOST_VOTES:
        return first, float(judges)
    largest = np.linalg.eigvalsh(_smaller_gram(_votes(ranks, True)))[-1]
    return first, float(largest) / pairs_of(size)


def _smaller_gram(matrix: Matrix) -> Matrix:
    return matrix.T @ matrix if matrix.shape[1] <= len(matrix) else matrix @ matrix.T


def _votes(values: Matrix, signs: bool) -> Matrix:
    """A row for each pair i < j."""
    first, second = (values[items] for items in np.triu_indices(len(values), 1))
    return (first < second).astype(np.float64) - (first > second) if signs else second - first


def _search(
    values: Matrix, signs: bool, leads: Matrix, first: Vector, start: int, rng: np.random.Generator
) -> Found:
    """From the first component; then from a random mixture of judges, or from it blurred."""
    size, judges = leads.shape
    if start % 2:
        scores = leads @ rng.normal(size=judges)
    else:
        scores = first + rng.normal(0, first.std() * rng.random() if start else 0, size)
    order = np.argsort(-scores, kind="stable")
    sums, trial, moved = agreements(values, order, signs), np.empty(judges), True
    while moved:
        moved = False
        for places in spans(size, max(1, 10**8 // (size * judges))):
            checkpoint()
            moved |= raise_squares(values, signs, order, sums, trial, places.start, places.stop)
    return order, float(sums @ sums)


def _enumerate(values: Matrix, signs: bool, runner: Runner) -> IntVector:
    """A block for each choice of the two ends, which leaves out every order's reverse."""
    size = len(values)
    votes = runner.once(partial(_few_judges, values, signs))

    def best_between(ends: tuple[int, int]) -> Found:
        order = np.array([ends[0], *(item for item in range(size) if item not in ends), ends[1]])
        earlier, later = np.triu_indices(size, 1)
        sums, best = votes[order[earlier], order[later]].sum(axis=0), order.copy()
        offsets, directions = np.zeros(size, dtype=np.int64), np.ones(size, dtype=np.int64)
        return best, _plain_changes(votes, order, sums, best, offsets, directions)

    blocks = list(combinations(range(size), 2))
    seconds = enumeration_seconds(size, votes.shape[2]) / len(blocks)
    return max(runner.map(best_between, blocks, seconds=seconds), key=lambda found: found[1])[0]


def _few_judges(values: Matrix, signs: bool) -> Cube:
    """Votes [i, j, k] of at most one judge per pair, which give every order the same criterion."""
    size, judges = values.shape
    if judges <= (pairs_of(size) if signs else size):
        rows = _votes(values, signs)
    else:
        parts = (_votes(part, signs) for part in judge_blocks(values))
        eigenvalues, vectors = np.linalg.eigh(np.sum([part @ part.T for part in parts], axis=0))
        kept = eigenvalues > _ROUNDING * eigenvalues[-1]
        rows = vectors[:, kept] * np.sqrt(eigenvalues[kept])
    votes = np.zeros((size, size, rows.shape[1]))
    votes[np.triu_indices(size, 1)] = rows
    return votes - votes.transpose(1, 0, 2)


@kernel(reorder=True)
def _plain_changes(
    votes: Cube,
    order: IntVector,
    sums: Vector,
    best: IntVector,
    offsets: IntVector,
    directions: IntVector,
) -> float:
    """Visit every order of the inner items by swaps of neighbours (Johnson and Trotter)."""
    highest = 0.0
    for k in range(len(sums)):
        highest += sums[k] * sums[k]
    while True:
        level, skipped = len(order) - 2, 0
        while level > 1 and not 0 <= offsets[level] + directions[level] < level:
            skipped += directions[level] > 0
            directions[level] = -directions[level]
            level -= 1
        if level <= 1:
            return highest
        at = level + skipped - offsets[level] - (directions[level] > 0)
        offsets[level] += directions[level]
        first, second, total = order[at], order[at + 1], 0.0
        order[at], order[at + 1] = second, first
        for k in range(len(sums)):
            sums[k] -= 2 * votes[first, second, k]
            total += sums[k] * sums[k]
        if total > highest:
            highest = total
            for place in range(len(order)):
                best[place] = order[place]
