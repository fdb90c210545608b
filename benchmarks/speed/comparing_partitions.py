"""The adjusted Rand test beside SciPy's random tables, and Condorcet beside the whole programme."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.stats import contingency, random_table

from benchmarks.harness import Comparison, timed
from engine.clustering.central.problem import condorcet_problem
from engine.clustering.central.search import free_partition
from engine.clustering.comparison.chance import chance_indices
from engine.clustering.comparison.crossing import cross
from engine.core.arrays import IntMatrix, IntVector
from engine.core.simulation import stream
from tests.support.api import Api
from tests.support.groupings import votes

DRAWS = 9999


def their_tail(first: IntVector, second: IntVector) -> float:
    table = contingency.crosstab(first, second).count
    drawn = random_table(table.sum(axis=1), table.sum(axis=0)).rvs(DRAWS, random_state=stream(0))
    return np.mean((drawn**2).sum(axis=(1, 2)) >= (table**2).sum())


def our_tail(first: IntVector, second: IntVector) -> float:
    crossing = cross(first, second)
    return np.mean(chance_indices(crossing, DRAWS) >= crossing.adjusted_rand - 1e-13)


def whole_programme(values: IntMatrix) -> float:
    """Condorcet's criterion, with every triangle inequality from the start."""
    size, columns = values.shape
    upper, number = np.triu_indices(size, 1), np.zeros((size, size), dtype=np.int64)
    number[upper] = np.arange(len(upper[0]))
    i, j, k = np.array([*combinations(range(size), 3)]).T
    sides = np.tile(np.column_stack([number[i, j], number[j, k], number[i, k]]), 3).ravel()
    signs = np.tile((1 - 2 * np.eye(3)).ravel(), len(i))
    triangles = LinearConstraint(csr_array((signs, sides, np.arange(0, len(sides) + 1, 3))), ub=1)
    costs = columns - 2 * (values[:, None] == values).sum(axis=2)[upper]
    return -milp(costs, integrality=1, bounds=Bounds(0, 1), constraints=triangles).fun


def measure(api: Api) -> Iterator[Comparison]:
    for rows, groups in [(10_000, 5), (300, 3), (1_000_000, 10), (1000, 60)]:
        labels = stream(100, rows).integers(groups, size=(2, rows))
        peer_seconds, theirs = timed(partial(their_tail, *labels), repeats=5)
        seconds, ours = timed(partial(our_tail, *labels), repeats=5)
        yield Comparison(
            work=f"adjusted Rand test, n = {rows:,}, {groups} x {groups} groups (engine)",
            seconds=seconds,
            peer="SciPy's random_table",
            peer_seconds=peer_seconds,
            target=0.9,  # the same call, to within the noise of timing
            agrees=abs(ours - theirs) < 0.03,
        )
    values = votes(stream(101), 100, noise=0.3)[0]
    peer_seconds, optimum = timed(partial(whole_programme, values), repeats=1)
    problem = condorcet_problem(values.T, np.full(10, 4), np.ones(100))
    seconds, found = timed(partial(free_partition, problem))
    yield Comparison(
        work="Condorcet partition, 100 x 10, proved (engine)",
        seconds=seconds,
        peer="HiGHS on all triangles",
        peer_seconds=peer_seconds,
        target=2,
        agrees=found.exact and round(optimum) == (found.score - values.size) / 2,
    )
