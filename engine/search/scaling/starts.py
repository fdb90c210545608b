"""Maps to start from."""

import numpy as np

from engine.core.arrays import IntVector, Matrix
from engine.core.kernels import kernel
from engine.search.scaling.problem import Problem

_LANDMARKS = 64


@kernel()
def _bridge_gaps(delta: Matrix, through: IntVector, rows: Matrix) -> None:
    """Fill each row's absent cells with the length of a short path of observed pairs."""
    for row in rows:
        progress = True
        while progress:
            progress = False
            for case in range(len(row)):
                if row[case] < 0:
                    shortest = np.inf
                    for via in through:
                        usable = min(row[via], delta[case, via]) >= 0
                        shortest = min(shortest, row[via] + delta[case, via] if usable else np.inf)
                    if shortest < np.inf:
                        row[case], progress = shortest, True


def classical(problem: Problem, dropped: IntVector, rng: np.random.Generator) -> Matrix:
    """Torgerson's scaling of some retained cases, with all the others triangulated from them."""
    kept, delta = np.flatnonzero(problem.kept(dropped)), problem.without_pairs(dropped)
    count = min(len(kept), max(_LANDMARKS, 2 * problem.dimensions))
    landmarks = kept[np.arange(count) * len(kept) // count]
    rows = delta[landmarks]
    rows[np.arange(count), landmarks] = 0
    _bridge_gaps(delta, kept, rows)
    squares = rows**2
    squares -= squares[:, landmarks].mean(axis=1, keepdims=True)
    squares -= squares.mean(axis=0)
    values, vectors = np.linalg.eigh(-0.5 * squares[:, landmarks])
    axes = min(problem.dimensions, int((values > 1e-12 * abs(values[-1])).sum()))
    values, vectors = values[::-1][:axes], vectors[:, ::-1][:, :axes]
    points = np.zeros((problem.dimensions, problem.cases))
    points[:axes] = -0.5 * (vectors / np.sqrt(values)).T @ squares
    # Nothing would part cases that coincide, or lift them into an empty axis.
    return points + rng.normal(0, 1e-7 * np.sqrt(values.sum() / count), points.shape)


def shaken(
    problem: Problem, dropped: IntVector, best: Matrix, turn: int, rng: np.random.Generator
) -> Matrix:
    """In turn: a view of a larger space, a random map, and the best with some cases thrown anew."""
    if turn % 4 == 0:
        larger = classical(problem._replace(dimensions=problem.dimensions + 1), dropped, rng)
        return np.linalg.qr(rng.normal(size=(len(larger), problem.dimensions)))[0].T @ larger
    kept = best[:, problem.kept(dropped)]
    centre = kept.mean(axis=1, keepdims=True)
    thrown = centre + rng.normal(0, np.sqrt(np.mean((kept - centre) ** 2)), best.shape)
    share = (1.0, 2 / problem.cases, 1 / 3)[turn % 4 - 1]
    return np.where(rng.random(problem.cases) < share, thrown, best)
