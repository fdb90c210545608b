from functools import partial
from itertools import permutations

import numpy as np
import pytest

from engine.core.relations import best_relation
from tests.support.groupings import all_partitions
from tests.support.sharding import run_sharded

SIZE, PLENTY = 7, 100_000
PARTITIONS, RANKS = all_partitions(SIZE), np.array(list(permutations(range(SIZE))))
RELATIONS = {
    "equivalence": (PARTITIONS[:, :, None] == PARTITIONS[:, None]) & ~np.eye(SIZE, dtype=bool),
    "order": RANKS[:, :, None] < RANKS[:, None],
}


def values(gains, kind):
    return (RELATIONS[kind] * np.triu(gains, 1)).sum(axis=(1, 2))


def star():
    """Object 0 likes all the others, who dislike each other: halves beat any partition."""
    gains = np.full((SIZE, SIZE), -3.0)
    gains[0] = 2
    return gains


@pytest.mark.parametrize("unit", [1, 1.1e-150, 1.1e150])
@pytest.mark.parametrize("kind", RELATIONS)
def test_the_optimum_is_that_of_enumeration(kind, unit):
    rng = np.random.default_rng(1)
    for gains in unit * rng.integers(-4, 5, size=(8, SIZE, SIZE)).astype(float):
        every, proof = values(gains, kind), best_relation(gains, kind, PLENTY)
        (found,) = np.flatnonzero((RELATIONS[kind] == proof.relation).all(axis=(1, 2)))
        assert [proof.bound / unit, every[found] / unit] == pytest.approx([every.max() / unit] * 2)


@pytest.mark.parametrize("kind", RELATIONS)
def test_a_known_value_is_proved_or_beaten(kind):
    for gains in [star(), *np.random.default_rng(2).normal(size=(8, SIZE, SIZE))]:
        *_, second, best = np.unique(values(gains, kind).round(12))
        proved, beaten = (best_relation(gains, kind, PLENTY, known) for known in (best, second))
        assert (proved.relation, proved.bound) == (None, best)
        assert beaten.bound == pytest.approx(best)
        assert np.triu(gains, 1)[beaten.relation].sum() == pytest.approx(best)


def test_a_spent_budget_leaves_a_true_bound():
    proofs = [best_relation(star(), "equivalence", budget) for budget in (0, 1, PLENTY)]
    assert 12 == proofs[0].bound > proofs[1].bound > proofs[2].bound == 2


def test_branching_closes_a_gap_that_no_inequality_does():
    """Neighbours on a ring of five like each other, and any other two do not: halves gain 5."""
    apart = np.abs(np.subtract.outer(range(5), range(5)))
    proof = best_relation(np.where(np.isin(apart, (1, 4)), 2.0, -9.0) * 1.1, "equivalence", PLENTY)
    assert proof.bound == pytest.approx(4 * 1.1)


@pytest.mark.parametrize("kind", RELATIONS)
def test_very_unequal_weights_do_not_spoil_the_optimum(kind):
    rng = np.random.default_rng(3)
    for weights in rng.lognormal(0, 3, (20, SIZE)):
        gains = rng.normal(size=(SIZE, SIZE)) * np.outer(weights, weights)
        proof = best_relation(gains, kind, PLENTY, weights=weights)
        assert proof.bound == pytest.approx(values(gains, kind).max(), abs=1e-8 * abs(gains).sum())


def test_shards_change_nothing():
    solve = partial(best_relation, star(), "equivalence", PLENTY)
    sharded, rounds = run_sharded(lambda runner: solve(runner=runner))
    assert rounds == 1
    np.testing.assert_array_equal(sharded.relation, solve().relation)
