"""Kemeny's order (Saporta's P10): the fewest disagreements with the judges, over all pairs.

Local search finds an order. Cutting it wherever no majority points back leaves separate problems,
each of which is proved by a count of cycles or else by the integer programme.
"""

from functools import partial

import numpy as np

from engine.core.arrays import IntMatrix, IntVector
from engine.core.kernels import kernel
from engine.core.relations import best_relation
from engine.core.runner import INLINE, Runner, checkpoint, spans
from engine.core.starts import BestStart, Candidate, best_starts
from engine.ranking.consensus.moves import descend, kicks, shake
from engine.ranking.consensus.results import (
    ITERATIONS,
    LARGEST_PROGRAMME,
    Consensus,
    pairs_of,
    start_seconds,
)

_PASSES = 5
_KICKS_PER_ITEM = 3  # in a pass

Found = tuple[IntVector, int]  # an order, and its net votes


def kemeny_order(
    wins: IntMatrix,
    starts: int = 8,
    iterations: int = ITERATIONS,
    seed: int = 0,
    runner: Runner = INLINE,
) -> Consensus:
    """The criterion is the sum of the judges' Kendall coefficients with the order.

    The first start is usually proved best, and then the others are not run.
    """
    margins, pairs = wins - wins.T, pairs_of(len(wins))

    def searched(first: int, count: int) -> BestStart[Found]:
        candidate = Candidate(
            attempt=lambda start, rng: _search(margins, first + start, rng),
            starts=count,
            seconds=start_seconds("kemeny", len(wins), 0),
            key=(first,),
        )
        return best_starts([candidate], lambda found: -found[1], seed, runner, tolerance=0)[0]

    with runner.part(0.05):
        found = searched(0, 1).fit
    assert found is not None
    with runner.part(0.7):
        order, gap = runner.once(partial(_prove, margins, found[0], iterations, runner))
    votes = _net_votes(margins, order)
    bound, tried, reached = votes + 2 * gap, 1, int(votes == found[1])
    if gap and (more := searched(1, starts - 1)).fit:
        if more.fit[1] > votes:
            (order, votes), reached = more.fit, 0
        tried, reached = starts, reached + more.reached * (more.fit[1] == votes)
    return Consensus(
        order=order,
        criterion=votes / pairs,
        bound=bound / pairs,
        exact=votes == bound,
        starts=tried,
        starts_reaching_best=reached,
    )


def _net_votes(margins: IntMatrix, order: IntVector) -> int:
    places = np.argsort(order)
    return int(margins.sum(where=places[:, None] < places))


def _search(margins: IntMatrix, start: int, rng: np.random.Generator) -> Found:
    """From Borda's order, blurred after the first start."""
    size, scores = len(margins), margins.sum(axis=1)
    noise = rng.normal(0, scores.std() / 2 if start else 0, size)
    order, saved = np.argsort(noise - scores, kind="stable"), np.empty(size, dtype=np.int64)
    descend(margins, order, 0, size)
    for _ in range(_PASSES):
        checkpoint()
        shake(margins, order, saved, kicks(_KICKS_PER_ITEM * size, rng))
        descend(margins, order, 0, size)
    return order, _net_votes(margins, order)


def _blocks(ordered: IntMatrix) -> list[range]:
    """The runs of places, longer than one, that majorities against the order tie together."""
    places = np.arange(len(ordered))
    against = (ordered < 0) | np.eye(len(ordered), dtype=np.bool_)
    reach = np.maximum.accumulate(places[-1] - against[:, ::-1].argmax(axis=1))
    ends = (np.flatnonzero(reach == places) + 1).tolist()
    return [run for run in map(range, [0, *ends[:-1]], ends, strict=True) if len(run) > 1]


def _prove(
    margins: IntMatrix, start: IntVector, iterations: int, runner: Runner
) -> tuple[IntVector, int]:
    """An order at least as good as `start`, and the most disagreements that another could save."""
    order, gap = start.copy(), 0
    blocks = _blocks(margins[np.ix_(order, order)])
    left = sum(len(block) ** 2 for block in blocks)
    for block in sorted(blocks, key=len):  # the small leave the rest of the budget to the large
        items = order[block.start : block.stop]
        with runner.part(len(block) ** 2 / left):
            prove = partial(_prove_block, margins[np.ix_(items, items)], iterations, runner)
            inner, unproved, iterations = runner.once(prove)
        items[:], gap, left = items[inner], gap + unproved, left - len(block) ** 2
    return order, gap


def _prove_block(ordered: IntMatrix, iterations: int, runner: Runner) -> tuple[IntVector, int, int]:
    """As `_prove`, and the iterations that are left."""
    order, gap = np.arange(len(ordered)), runner.once(partial(_unexplained, ordered))
    if not gap or iterations <= 0 or len(ordered) > LARGEST_PROGRAMME:
        return order, gap, iterations
    # Keeping a pair as it is gains its margin, which is as many disagreements fewer.
    known = _net_votes(ordered, order)
    proof = best_relation(ordered.astype(np.float64), "order", iterations, known, runner)
    if proof.relation is not None:
        order = np.argsort(proof.relation.sum(axis=0))
    saved = (_net_votes(ordered, order) - known) // 2
    return order, round(min(gap, proof.bound - known)) - saved, proof.left


def _unexplained(ordered: IntMatrix) -> int:
    """The margins that the order overrules, less those that cycles force on any order."""
    left, mirrored = ordered.copy(), ordered.T.copy()
    for lengths in spans(len(ordered), max(1, 10**8 // len(ordered) ** 2)):
        checkpoint()
        _pack_cycles(left, mirrored, lengths.start, lengths.stop)
    return -int(np.triu(left).clip(max=0).sum())


@kernel()
def _pack_cycles(left: IntMatrix, mirrored: IntMatrix, shortest: int, longest: int) -> None:
    """Every order breaks a cycle i > k > j > i, so pay each overruled margin from such cycles.

    Short spans go first, since they have the fewest cycles to draw on.
    """
    for length in range(shortest, longest):
        for i in range(len(left) - length):
            j = i + length
            while left[i, j] < 0:
                middle, widest = i, 0
                for k in range(i + 1, j):
                    room = min(left[i, k], mirrored[j, k])
                    if room > widest:
                        middle, widest = k, room
                if not widest:
                    break
                paid = min(widest, -left[i, j])
                left[i, j] += paid
                left[i, middle] -= paid
                mirrored[middle, i] -= paid
                left[middle, j] -= paid
                mirrored[j, middle] -= paid
                mirrored[j, i] += paid
