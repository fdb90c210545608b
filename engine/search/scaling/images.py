"""A metric problem to stand in for an ordinal one, by Guttman's rank images.

Monotone regression pools what is out of order, which hides outliers and lets a map collapse. A rank
image pools nothing: the k-th smallest dissimilarity should be the map's k-th smallest distance.
"""

import numpy as np

from engine.core.arrays import BoolVector, IntVector, Matrix, Vector
from engine.search.scaling.problem import Fit, Problem, distances

# The trend is a power of the dissimilarity, fitted between two quantiles of the retained pairs.
_POWERS = np.array([[0.01], [0.25], [0.5], [0.75], [1]])  # the first is as good as a logarithm
_QUANTILES = np.linspace(0.25, 0.95, 64)
_FARTHEST = 5  # times the distance at the upper quantile; the trend is trusted no further


def ranked(problem: Problem) -> Problem:
    """For a first map, when there are no distances to go by."""
    below, up_to = _ranks(problem.rising, np.ones(problem.pairs, dtype=np.bool_))
    return _metric(problem, (below + up_to) / problem.pairs)


def imaged(problem: Problem, dropped: IntVector, points: Matrix) -> Problem:
    """With the images that the retained pairs of this map give."""
    return _metric(problem, _images(problem, problem.retained(dropped), points))


def stand_in(problem: Problem, dropped: IntVector, points: Matrix, slack: float = 0) -> Problem:
    """As `imaged`, but a wild value stays wild. A metric problem is its own stand-in.

    A pair that is not retained may be out of order by `slack`, a share of the ranks. Without it,
    one that strays across a gap between clusters would be as far out as the gap is wide.
    """
    if not problem.ordinal:
        return problem
    retained = problem.retained(dropped)
    images, listed = _images(problem, retained, points, slack), np.flatnonzero(retained)
    if len(listed):
        _lift_to_trend(problem.rising, images, listed[(_QUANTILES * len(listed)).astype(np.int64)])
    return _metric(problem, images)


def share_in_range(problem: Problem, fit: Fit) -> Vector:
    """Of each case's dissimilarities to retained cases, those that some retained pair reaches."""
    above = np.s_[_first_above(problem, problem.retained(fit.dropped)) :]
    first, second, kept = problem.first[above], problem.second[above], problem.kept(fit.dropped)
    ends = np.concatenate([first[kept[second]], second[kept[first]]])
    return 1 - np.bincount(ends, minlength=problem.cases) / np.maximum(fit.degree, 1)


def _images(problem: Problem, retained: BoolVector, points: Matrix, slack: float = 0) -> Vector:
    distance = distances(points, problem.first, problem.second)
    images = _in_order(problem.rising, distance, retained, int(slack * problem.pairs) * ~retained)
    # Pairs above all the retained ones have only one another to be in order with.
    above = np.s_[_first_above(problem, retained) :]
    if len(images[above]):
        own = _in_order(problem.rising[above], distance[above], ~retained[above])
        images[above] = np.maximum(own, distance.max(initial=0, where=retained))
    return images


def _first_above(problem: Problem, retained: BoolVector) -> int:
    return int(problem.rising.searchsorted(problem.rising.max(initial=0, where=retained), "right"))


def _in_order(
    rising: Vector, distance: Vector, counted: BoolVector, slack: IntVector | int = 0
) -> Vector:
    """A pair that is tied, or not counted, gets the nearest value that its rank allows."""
    ladder = np.concatenate([[0], np.sort(distance[counted]), [np.inf]])
    below, up_to = _ranks(rising, counted)
    lowest = np.maximum(np.minimum(below + 1, up_to) - slack, 0)
    highest = np.minimum(np.maximum(below + 1, up_to) + slack, len(ladder) - 1)
    return distance.clip(ladder[lowest], ladder[highest])


def _ranks(rising: Vector, counted: BoolVector) -> tuple[IntVector, IntVector]:
    """For each value, how many of those counted are less, and how many are no greater."""
    edges = np.flatnonzero(np.concatenate([[True], rising[1:] > rising[:-1], [True]]))
    counts, ties = np.concatenate([[0], counted.cumsum()])[edges], edges[1:] - edges[:-1]
    return counts[:-1].repeat(ties), counts[1:].repeat(ties)


def _lift_to_trend(rising: Vector, images: Vector, sample: IntVector) -> None:
    """Raise the images above the `sample` to the power of the dissimilarity that fits it best."""
    anchor, heights = rising[sample[-1]], images[sample]
    if rising[sample[0]] > anchor * (1 - 1e-9) or not anchor:
        return
    curves = (rising[sample] / anchor) ** _POWERS
    middles = curves.mean(axis=1)
    curves -= middles[:, None]
    products, squares = curves @ heights, (curves**2).sum(axis=1)
    best, top = np.argmax(products**2 / squares), np.s_[rising.searchsorted(anchor, "right") :]
    curve = (rising[top] / anchor) ** _POWERS[best] - middles[best]
    trend = heights.mean() + products[best] / squares[best] * curve
    images[top] = np.maximum(images[top], np.minimum(trend, _FARTHEST * heights[-1]))


def _metric(problem: Problem, values: Vector) -> Problem:
    delta = problem.delta.copy()
    delta[problem.first, problem.second] = delta[problem.second, problem.first] = values
    return problem._replace(delta=delta, rising=values, ordinal=False)
