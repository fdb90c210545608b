"""Eigenvalues and Ward's indices of tables drawn under independence (Lebart and Mirkin, 3.3)."""

import numpy as np

from engine.clustering.hierarchy.ward import ward_tree
from engine.core.arrays import Cube, Matrix
from engine.core.runner import INLINE, Runner, checkpoint
from engine.core.simulation import simulate
from engine.tables.correspondence import residuals


def largest_statistics(counts: Matrix, ranks: int) -> Matrix:
    """A line each for the eigenvalues, the indices of the rows and those of the columns: their
    sum, the `ranks` largest, and zeros if there are fewer."""
    statistics = np.zeros((3, 1 + ranks))
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    values, rows, columns = residuals(counts)
    for line, found in zip(
        statistics,
        (
            np.linalg.svd(values, compute_uv=False)[:-1] ** 2,
            ward_tree(values / np.sqrt(rows)[:, None], rows).losses[::-1],
            ward_tree(values.T / np.sqrt(columns)[:, None], columns).losses[::-1],
        ),
        strict=True,
    ):
        line[: 1 + len(found)] = [found.sum(), *found[:ranks]]
    return statistics


def independent_statistics(
    counts: Matrix,
    ranks: int,
    replicates: int,
    seed: int = 0,
    runner: Runner = INLINE,
    *,
    seconds: float = 2e-4,
) -> Cube:
    """Of multinomial tables with the total of `counts`, and its margins in expectation."""
    _, rows, columns = residuals(counts)
    total = round(counts.sum())

    def draw(count: int, rng: np.random.Generator) -> Cube:
        statistics = np.empty((count, 3, 1 + ranks))
        for each in statistics:
            checkpoint()
            table = rng.multinomial(
                rng.multinomial(total, rows / rows.sum()), columns / columns.sum()
            )
            each[:] = largest_statistics(table.astype(np.float64), ranks)
        return statistics

    return simulate(draw, replicates, seed, runner, seconds=seconds)
