from functools import partial
from itertools import permutations

import numpy as np
import pytest

from engine.core.triangles import Budget, best_relation
from tests.support.groupings import all_partitions
from tests.support.sharding import run_sharded

SIZE = 7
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
        every, proof = values(gains, kind), best_relation(gains, kind)
        (found,) = np.flatnonzero((RELATIONS[kind] == proof.relation).all(axis=(1, 2)))
        assert proof.exact
        assert [proof.bound / unit, every[found] / unit] == pytest.approx([every.max() / unit] * 2)


@pytest.mark.parametrize("kind", RELATIONS)
def test_a_known_value_is_proved_or_beaten(kind):
    for gains in [star(), *np.random.default_rng(2).normal(size=(8, SIZE, SIZE))]:
        *_, second, best = np.unique(values(gains, kind).round(12))
        proved, beaten = (best_relation(gains, kind, known) for known in (best, second))
        assert (proved.exact, proved.relation, proved.bound) == (True, None, best)
        assert beaten.exact
        assert np.triu(gains, 1)[beaten.relation].sum() == pytest.approx(best)


def test_a_spent_budget_leaves_a_true_bound():
    budgets = [Budget(iterations=0), Budget(iterations=1), Budget(nodes=0), Budget(fractions=0)]
    proofs = [best_relation(star(), "equivalence", budget=budget) for budget in budgets]
    assert [(proof.exact, proof.bound) for proof in proofs] == [(False, b) for b in (12, 12, 6, 6)]
    assert best_relation(star(), "equivalence").bound == 2


def test_shards_change_nothing():
    solve = partial(best_relation, star(), "equivalence")
    sharded, rounds = run_sharded(lambda runner: solve(runner=runner))
    assert rounds > 2
    np.testing.assert_array_equal(sharded.relation, solve().relation)
