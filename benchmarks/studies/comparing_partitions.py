"""`python -m benchmarks.studies.comparing_partitions`: the test's level, and optima proved."""

import numpy as np

from benchmarks.harness import print_table
from engine.clustering.central.problem import condorcet_problem
from engine.clustering.central.search import free_partition
from engine.clustering.comparison.chance import chance_indices
from engine.clustering.comparison.crossing import cross
from engine.core.simulation import stream
from tests.support.groupings import votes

SAMPLES, DRAWS, PROBLEMS = 4000, 99, 10
ROWS = (30, 300, 3000)
SHARES = {"2 equal": [1, 1], "5 equal": [1] * 5, "3 unequal": [16, 3, 1], "20 equal": [1] * 20}


def level(groups: str, spread: float, rows: int) -> str:
    """The share rejected at 5%, with lognormal sampling weights of this spread."""
    rng, shares, rejected = stream(1, rows), np.array(SHARES[groups]), 0
    for seed in range(SAMPLES):
        drawn = rng.choice(len(shares), (2, rows), p=shares / shares.sum())
        first, second = (np.unique(labels, return_inverse=True)[1] for labels in drawn)
        weights = rng.lognormal(0, spread, rows)
        crossing = cross(first, second, weights * weights.sum() / (weights @ weights))
        chance = chance_indices(crossing, DRAWS, seed)
        as_extreme = np.sum(chance >= crossing.adjusted_rand - 1e-13) if len(chance) else DRAWS
        rejected += as_extreme + 1 <= 0.05 * (DRAWS + 1)
    return f"{rejected / SAMPLES:.3f}"


def proofs(columns: int, levels: int, noise: float) -> str:
    """How many optima are proved, and the widest gap between criterion and bound."""
    rng, gaps = stream(2), []
    for _ in range(PROBLEMS):
        values = votes(rng, 100, columns, levels, noise)[0]
        found = free_partition(condorcet_problem(values.T, np.full(columns, levels), np.ones(100)))
        gaps.append((found.bound - found.score) / (found.bound - values.size))
    return f"{gaps.count(0)} ({max(gaps):.1%})"


if __name__ == "__main__":
    print_table(
        ["groups", "spread of weights", *(f"n = {rows:,}" for rows in ROWS)],
        ([g, s, *(level(g, s, rows) for rows in ROWS)] for s in (0, 1) for g in SHARES),
    )
    noises = (0.2, 0.3, 0.4, 1)
    print_table(
        ["columns", "clusters", *(f"{noise:.0%} random" for noise in noises)],
        (
            [*shape, *(proofs(*shape, noise) for noise in noises)]
            for shape in [(10, 4), (7, 3), (9, 2)]
        ),
    )
