"""`axis_order` beside Banks and Olszewski's procedure in plain NumPy, since no package has it."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import factorial

import numpy as np

from benchmarks.harness import Comparison, timed
from engine.core.arrays import IntVector, Matrix, Vector
from engine.orders import johnson_trotter
from engine.search.axes.arrangement import arrange_axes
from tests.support.api import Api
from tests.support.axes import planted

SHAPES = [  # rows, the columns of each structure, columns of noise
    (500, (4, 3), 5),
    (1_000_000, (4, 3), 13),
    (1_000, (15, 10, 8), 967),
    (20_000, (50, 30), 920),
    (1_000, (600, 400), 0),
]


def two_means(values: Vector) -> tuple[float, float]:
    """The last value of the lower cluster, and the separation."""
    ordered = np.sort(values)
    centred = ordered - ordered.mean()
    sizes = np.arange(1.0, len(values))
    between = centred.cumsum()[:-1] ** 2 * len(values) / (sizes * sizes[::-1])
    return ordered[between.argmax()], between.max() / (centred @ centred)


def index(weights: Matrix, order: IntVector) -> float:
    return weights[order[:-1], order[1:]].sum()


def papers_order(columns: Sequence[Vector]) -> IntVector:
    """The best of 100 evenly spaced ranks, then the best reversal for as long as one gains."""
    cuts, separations = zip(*map(two_means, columns), strict=True)
    sides = [values > cut for values, cut in zip(columns, cuts, strict=True)]
    weights = np.abs(np.corrcoef(sides)) * np.sqrt(np.outer(separations, separations))
    size = len(columns)
    starts = (johnson_trotter.unrank(i * factorial(size) // 100, size) for i in range(100))
    tour = np.array([size, *max(map(np.array, starts), key=partial(index, weights)), size])
    padded = np.pad(weights, (0, 1))
    while True:
        between = padded[np.ix_(tour, tour)]
        links = between.diagonal(1)
        gains = np.triu(between[:-1, :-1] + between[1:, 1:] - links - links[:, None], 2)
        before, last = np.unravel_index(gains.argmax(), gains.shape)
        if gains[before, last] < 1e-9:
            return tour[1:-1]
        tour[before + 1 : last + 1] = tour[last:before:-1]


def measure(api: Api) -> Iterator[Comparison]:
    for seed, (rows, sizes, noise) in enumerate(SHAPES, start=100):
        table, _ = planted(np.random.default_rng(seed), rows, sizes, noise)
        columns = list(table.values())
        peer_seconds, theirs = timed(partial(papers_order, columns), 1 if rows > 500 else 50)
        seconds, found = timed(partial(arrange_axes, columns), 3 if rows > 500 else 50)
        recovered = tuple(len(each.columns) for each in found.structures) == sizes
        compared = partial(Comparison, peer="NumPy", peer_seconds=peer_seconds)
        work = f"axis order, {rows:,} x {len(columns):,}, {sum(sizes):,} in structures"
        yield compared(
            work=f"{work} (engine)",
            seconds=seconds,
            target=2,
            agrees=recovered and found.score >= index(found.weights, theirs) - 1e-9,
        )
        if len(columns) >= 1000:
            seconds, job = timed(partial(api.run, "axis_order", api.upload(table)), repeats=1)
            agrees = tuple(map(len, job.summary["structures"])) == sizes
            yield compared(work=work, seconds=seconds, target=2, agrees=agrees)
