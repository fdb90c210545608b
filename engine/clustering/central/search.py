"""The best partition that the starts find, and how far from the optimum it can be."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from engine.clustering.central.problem import (
    ITERATIONS,
    LARGEST_PAIRED,
    LARGEST_PROGRAMME,
    CentralPartition,
    Problem,
    clusters_in_use,
    default_starts,
    slots,
    start_seconds,
)
from engine.clustering.central.transfers import Found, attempt, descend
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.relations import best_relation
from engine.core.runner import INLINE, Runner
from engine.core.starts import BestStart, Candidate, best_starts

_PROOF = 1e-10  # a relative gap that is rounding


def free_partition(
    problem: Problem,
    starts: int | None = None,
    budget: int = ITERATIONS,
    seed: int = 0,
    runner: Runner = INLINE,
) -> CentralPartition:
    """P14 or P16, which choose their own number of clusters."""
    room = slots(len(problem), problem.index.shape[1], len(problem.metric))
    if (problem.metric > 0).all():  # no more vectors than this can all point apart
        room = min(room, 2 * len(problem.metric) + 1)
    with runner.part(0.5 if len(problem) <= LARGEST_PAIRED else 1):
        (best,) = _search(problem, [room], starts, seed, runner)
    found, bound = best.fit, problem.ceiling
    assert found
    if len(problem) <= LARGEST_PAIRED and not _meets(found.score, bound):
        found, proved = runner.once(partial(_prove, problem, found, budget, runner))
        bound = min(bound, proved)
    return _finished(found, bound, best)


def fixed_partitions(
    problem: Problem,
    counts: Sequence[int],
    starts: int | None = None,
    seed: int = 0,
    runner: Runner = INLINE,
) -> list[CentralPartition]:
    """P15 for each number of clusters. It is not linear in the pairs, so its bound is spectral."""
    bests = _search(problem, counts, starts, seed, runner)
    bounds = runner.once(partial(_spectral_bounds, problem, max(counts)))
    return [
        _finished(best.fit, bounds[count - 1], best)
        for count, best in zip(counts, bests, strict=True)
        if best.fit
    ]


def _search(
    problem: Problem, rooms: Sequence[int], starts: int | None, seed: int, runner: Runner
) -> list[BestStart[Found]]:
    shape = len(problem), problem.index.shape[1]

    def candidate(room: int) -> Candidate[Found]:
        return Candidate(
            attempt=lambda _, rng: attempt(problem, room, rng),
            starts=starts or default_starts(*shape, room),
            seconds=start_seconds(*shape, clusters_in_use(len(problem), room, problem.averaged)),
            key=(room,),
        )

    return best_starts([*map(candidate, rooms)], lambda fit: -fit.score, seed, runner, _PROOF)


def _prove(problem: Problem, found: Found, budget: int, runner: Runner) -> tuple[Found, float]:
    """Solve apart each set of patterns that positive gains connect: no optimum need join two.

    The small sets go first, and leave the rest of the budget to the large.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    gains = _products(problem)
    parts, part_of = connected_components(csr_array(np.triu(gains > 0)), directed=False)
    labels = np.where(found.labels < 0, len(problem) + np.arange(len(problem)), found.labels)
    labels, bound = labels * parts + part_of, float(np.trace(gains))
    sizes = np.bincount(part_of)
    for part in np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 1) :]:
        members = np.flatnonzero(part_of == part)
        among = np.triu(gains[np.ix_(members, members)], 1)
        if len(members) > LARGEST_PROGRAMME:
            bound += 2 * np.maximum(among, 0).sum()
            continue
        known = among[labels[members, None] == labels[members]].sum()
        with runner.part(len(members) / sizes[sizes >= len(members)].sum()):
            proof = best_relation(
                among, "equivalence", budget, known, runner, problem.weights[members]
            )
        bound, budget = bound + 2 * proof.bound, proof.left
        if proof.relation is not None:
            together = proof.relation | np.eye(len(members), dtype=np.bool_)
            labels[members] = together.argmax(axis=1) * parts + part
    labels = np.unique(labels, return_inverse=True)[1]
    return descend(problem, labels, int(labels.max()) + 1, np.arange(len(problem))), float(bound)


def _spectral_bounds(problem: Problem, most: int) -> Vector:
    """No k clusters score more than the k leading axes of correspondence analysis (Ky Fan)."""
    if min(len(problem), len(problem.metric)) > LARGEST_PAIRED:
        return np.minimum(problem.index.shape[1] * np.arange(1.0, most + 1), problem.ceiling)
    features = _features(problem).multiply(problem.weights[:, None] ** -0.5)
    features = features.multiply(np.sqrt(problem.metric)).tocsr()
    gram = features.T @ features if len(problem) > len(problem.metric) else features @ features.T
    return np.cumsum(np.pad(np.linalg.eigvalsh(gram.toarray())[::-1], (0, most)))[:most]


def _features(problem: Problem) -> Any:
    from scipy.sparse import csr_array

    ends = np.arange(len(problem) + 1) * problem.index.shape[1]
    cells = problem.values.ravel(), problem.index.ravel(), ends
    return csr_array(cells, shape=(len(problem), len(problem.metric)), copy=True)


def _products(problem: Problem) -> Matrix:
    features, metric = _features(problem), problem.metric
    if len(metric) <= 10 * problem.index.shape[1]:
        features = features.toarray()
        return (features * metric) @ features.T
    return (features.multiply(metric) @ features.T).toarray()


def _meets(score: float, bound: float) -> bool:
    return bool(bound - score <= _PROOF * abs(bound))


def _finished(found: Found, bound: float, best: BestStart[Found]) -> CentralPartition:
    labels: IntVector = np.unique(found.labels, return_inverse=True)[1]
    alone = found.labels < 0
    labels -= alone.any()
    tabled = int(labels.max()) + 1
    labels[alone] = tabled + np.arange(alone.sum())
    exact = _meets(found.score, bound)
    return CentralPartition(
        labels=labels,
        tabled=tabled,
        score=found.score,
        bound=found.score if exact else float(bound),
        exact=exact,
        starts=best.starts,
        reached=best.reached if best.fit and _meets(best.fit.score, found.score) else 0,
    )
