"""Many starts of an alternation. On large data they run on samples, and the leaders on all rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter

import numpy as np

from engine.clustering.partitions.alternation import Fit, Steps, alternate
from engine.clustering.partitions.effort import Effort, finalists
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner
from engine.core.simulation import stream
from engine.core.starts import Candidate, best_starts

_SAME, _ALIKE = 1e-6, 1e-4  # of two losses; the second where starts end roughly, on samples
_loss = attrgetter("loss")


@dataclass(frozen=True, eq=False)
class Found[Model]:
    fit: Fit[Model]
    starts: int = 0  # none where the fit is exact
    reached: int = 0


def best_partitions[Model](
    steps: Callable[[Matrix, Vector, int], Steps[Model]],
    points: Matrix,
    weights: Vector,
    counts: Sequence[int],
    effort: Effort,
    seed: int,
    runner: Runner = INLINE,
    *,
    favour_far_rows: bool = False,
) -> list[Found[Model]]:
    """The best fit for each number of clusters. `steps` takes points, weights and that number.

    `favour_far_rows` samples half by squared distance from the mean [1]_, so that a sample misses
    no small cluster that matters to a sum of squares.

    References
    ----------
    .. [1] Bachem, Lucic and Krause (2018), "Scalable k-means clustering via lightweight coresets".
    """

    @cache
    def chances() -> Vector:
        shares = weights / weights.sum()
        if not favour_far_rows:
            return shares
        mean = shares @ points
        far = np.abs(np.einsum("ij,ij->i", points, points) - points @ (2 * mean) + mean @ mean)
        far *= shares
        return (shares + far / far.sum()) / 2 if far.any() else shares

    @cache
    def sample(size: int, heat: int) -> tuple[Matrix, Vector]:
        if size == len(points):
            return points, weights
        cumulative = np.cumsum(chances())
        draws = (np.arange(size) + stream(seed, heat).random(size)) * (cumulative[-1] / size)
        rows, times = np.unique(np.searchsorted(cumulative[:-1], draws), return_counts=True)
        return points[rows], weights[rows] * times / (size * chances()[rows])

    def attempt(clusters: int, heat: int, start: int, rng: np.random.Generator) -> Fit[Model]:
        some, masses = sample(effort.sample_size(clusters), heat)
        rough = len(some) < len(points)
        return _start(lambda each: steps(some, each, clusters), masses, effort.shakes, rough, rng)

    sampled = {each: effort.sample_size(each) < len(points) for each in counts}
    sizes = {each: finalists(effort.starts) if sampled[each] else 1 for each in counts}
    heats = [(clusters, heat) for clusters in counts for heat in range(sizes[clusters])]
    candidates = [
        Candidate(
            attempt=partial(attempt, clusters, heat),
            starts=len(range(heat, effort.starts, sizes[clusters])),
            seconds=effort.start_seconds(clusters),
            key=(clusters, heat),
        )
        for clusters, heat in heats
    ]
    progress, tolerance = (0.3, _ALIKE) if any(sampled.values()) else (1, _SAME)
    with runner.part(progress):
        winners = dict(
            zip(heats, best_starts(candidates, _loss, seed, runner, tolerance), strict=True)
        )
    fits = {heat: winner.fit for heat, winner in winners.items() if winner.fit}
    if finals := [heat for heat in heats if sampled[heat[0]]]:
        finished = runner.map(
            lambda heat: alternate(steps(points, weights, heat[0]), fits[heat].model),
            finals,
            seconds=[effort.final_seconds(clusters) for clusters, _ in finals],
        )
        fits |= dict(zip(finals, finished, strict=True))

    def best_of(clusters: int) -> Found[Model]:
        own = [heat for heat in heats if heat[0] == clusters]
        best = min((fits[heat] for heat in own), key=_loss)
        equal = [heat for heat in own if fits[heat].loss - best.loss <= tolerance * abs(best.loss)]
        return Found(best, effort.starts, sum(winners[heat].reached for heat in equal))

    return [best_of(clusters) for clusters in counts]


def _start[Model](
    steps: Callable[[Vector], Steps[Model]],
    weights: Vector,
    shakes: int,
    rough: bool,
    rng: np.random.Generator,
) -> Fit[Model]:
    """A descent, renewed after one step on randomly reweighted rows until `shakes` such fail."""
    descent = steps(weights)
    best, failures = alternate(descent, descent.seed(rng), rough=rough), 0
    while failures < shakes:
        shaken = steps(weights * (rng.gamma(0.4, 2.5, len(weights)) + 1e-3))
        shaken.assign(best.model)
        fit = alternate(steps(weights), shaken.estimate(), rough=rough)
        failures = 0 if 0 < fit.loss < best.loss * (1 - _SAME) else failures + 1
        best = min(best, fit, key=_loss)
    return best
