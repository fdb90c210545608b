"""Judges' ranks as votes on pairs. A tie or a gap is no vote on that pair.

`ranks` has shape (items, judges); lower is better, and NaN is a gap.
"""

from collections.abc import Iterator

import numpy as np

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel, subroutine
from engine.core.runner import checkpoint, spans
from engine.ranking.consensus.results import Tally

_CELLS = 2**16  # of ranks at a time, which stay in the cache


def tally(ranks: Matrix) -> Tally:
    wins, leads = np.zeros((len(ranks), len(ranks)), dtype=np.int64), []
    for part in judge_blocks(ranks):
        leads.append(np.zeros_like(part))
        _count(part, wins, leads[-1])
    return Tally(wins, np.hstack(leads))


def agreements(values: Matrix, order: IntVector, signs: bool) -> Vector:
    """For each judge, the sum of `vote` over the pairs in `order`."""
    sums = []
    for part in judge_blocks(values):
        sums.append(np.zeros(part.shape[1]))
        _sum_votes(part, order, signs, sums[-1])
    return np.concatenate(sums)


def judge_blocks(ranks: Matrix) -> Iterator[Matrix]:
    for judges in spans(ranks.shape[1], max(32, _CELLS // len(ranks))):
        checkpoint()
        yield np.array(ranks[:, judges.start : judges.stop], order="C")


@subroutine(inline=True)
def vote(first: float, second: float, signs: bool) -> float:
    """Daniels's score for putting `first` ahead: its sign is Kendall's, its size Spearman's."""
    if signs:
        return (1.0 if first < second else 0.0) - (1.0 if first > second else 0.0)
    return second - first


@kernel(reorder=True)
def _count(ranks: Matrix, wins: IntMatrix, leads: Matrix) -> None:
    for i in range(len(ranks)):
        for j in range(i):
            net = cast = 0.0
            for k in range(ranks.shape[1]):
                sign = vote(ranks[i, k], ranks[j, k], True)
                leads[i, k] += sign
                leads[j, k] -= sign
                net += sign
                cast += abs(sign)
            wins[i, j] += int(cast + net) // 2
            wins[j, i] += int(cast - net) // 2


@kernel()
def _sum_votes(values: Matrix, order: IntVector, signs: bool, sums: Vector) -> None:
    for i in range(len(order)):
        for j in range(i + 1, len(order)):
            first, second = order[i], order[j]
            for k in range(len(sums)):
                sums[k] += vote(values[first, k], values[second, k], signs)
