"""The inequalities that every transitive relation meets, and the search for violated ones.

`related[i, j]` is from 0 to 1, and an inequality has a column for each pair i < j.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from engine.core.arrays import IntMatrix, IntVector, Matrix, Vector
from engine.core.kernels import kernel

_SLACK = 1e-9  # the least violation that counts
_TRIANGLES, _STARS = 30, 4  # for each object, in one search
_RAYS = 8  # the most of a star
_FAINT_RAY = 0.02  # the least that a ray adds, and by which a star is violated


class Inequalities(NamedTuple):
    """matrix @ values <= limits"""

    matrix: Any
    limits: Vector


def violated_triangles(related: Matrix, weights: Vector, ordered: bool) -> Inequalities:
    """If i is related to j, and j to k, then i is related to k. Heavy objects come first."""
    size = len(related)
    excess, middles = np.zeros_like(related), np.zeros(related.shape, dtype=np.int64)
    _worst_triangles(related, weights, ordered, excess, middles)
    first, last = np.nonzero(excess)
    worst = np.argsort(-excess[first, last], kind="stable")[: _TRIANGLES * size]
    corners = np.column_stack([first, middles[first, last], last])[worst]
    return _at_most_one(
        corners[:, [0, 1, 0]], corners[:, [1, 2, 2]], np.array([1, 1, -1]), size, ordered
    )


def violated_stars(related: Matrix, weights: Vector, rng: np.random.Generator) -> Inequalities:
    """In a partition, an object's links to a set exceed the links within it by at most 1.

    Halves meet every triangle's inequality, but not these, which close most of what gap is left.
    """
    size = len(related)
    stars = np.full((_STARS * size, 1 + _RAYS), -1)
    _grow_stars(related, weights * rng.uniform(0.3, 1, (_STARS, size)), stars)
    stars, (one, other) = stars[stars[:, 0] >= 0], np.triu_indices(1 + _RAYS, 1)
    return _at_most_one(stars[:, one], stars[:, other], np.where(one, -1, 1), size, ordered=False)


def _at_most_one(
    starts: IntMatrix, ends: IntMatrix, signs: IntVector, size: int, ordered: bool
) -> Inequalities:
    """Each row's sum of signs times related[start, end], but for ends that are negative."""
    low, high, real = np.minimum(starts, ends), np.maximum(starts, ends), ends >= 0
    pairs = low * (2 * size - low - 3) // 2 + high - 1
    reverse = (starts > ends) & ordered  # then the pair's value is 1 less that
    cells = np.where(reverse, -1.0, 1.0) * signs
    rows = cells[real], pairs[real], np.append(0, real.sum(axis=1).cumsum())
    return Inequalities(
        csr_array(rows, (len(real), size * (size - 1) // 2)),
        1 - (reverse * signs).sum(axis=1, dtype=np.float64),
    )


@kernel()
def _worst_triangles(
    related: Matrix, weights: Vector, ordered: bool, excess: Matrix, middles: IntMatrix
) -> None:
    """For each pair i < k, the object between them that most violates transitivity."""
    size = len(related)
    for i in range(size):
        own = related[i, i + 1 :]
        for j in range(i + 1 if ordered else 0, size):  # a cycle is the same from each corner
            least, onward, found = 1 + _SLACK - related[i, j], related[j, i + 1 :], False
            for at in range(len(own) if least < 1 else 0):
                found |= onward[at] - own[at] > least
            for k in range(i + 1, size if found else 0):
                over = related[j, k] - related[i, k] - least
                if over > 0:
                    # Equal violations are many; scattering the choice covers more pairs.
                    over *= 1 + 1e-9 * ((((i + 1) * (k + 1) + j) * (j + 1) * 2654435761) % 997)
                    over *= weights[j] * min(weights[i], weights[k])
                    if over > excess[i, k]:
                        excess[i, k], middles[i, k] = over, j


@kernel()
def _grow_stars(related: Matrix, tastes: Matrix, stars: IntMatrix) -> None:
    """Add the ray that adds most, by one line of `tastes`. A violated star gets its centre."""
    gains = np.empty(len(related))
    for star in range(len(stars)):
        centre, taste, total = star // len(tastes), tastes[star % len(tastes)], 0.0
        for k in range(len(gains)):
            gains[k] = related[centre, k] if related[centre, k] < 1 - _FAINT_RAY else 0.0
        for ray in range(1, stars.shape[1]):
            end, best = -1, 0.0
            for k in range(len(gains)):
                if gains[k] > _FAINT_RAY and gains[k] * taste[k] > best:
                    end, best = k, gains[k] * taste[k]
            if end < 0:
                break
            stars[star, ray], total, gains[end] = end, total + gains[end], 0.0
            for k in range(len(gains)):
                gains[k] -= related[end, k]
            if ray > 2 and total > 1 + _FAINT_RAY:
                stars[star, 0] = centre
