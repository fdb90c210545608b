"""The E-step: one pass over the rows, which also gathers all that the M-step needs."""

import numpy as np

from engine.clustering.mixtures.layout import GROUP, IDENTITY, TILE, Components, Rules, Tiles
from engine.clustering.series import quick_exp, quick_log
from engine.core.arrays import Cube, Matrix, Vector
from engine.core.kernels import kernel, subroutine


@subroutine(reorder=True)
def _score_normal(
    x: Matrix, centre: Vector, factor: Matrix, triangular: bool, partial: Vector, score: Vector
) -> None:
    for a in range(len(factor)):
        if factor.shape[1] == 1:
            mean, precision = centre[a], factor[a, 0] * factor[a, 0] / 2
            for i in range(TILE):
                score[i] -= precision * ((x[a, i] - mean) * (x[a, i] - mean))
            continue
        groups, shift = a // GROUP + 1 if triangular else len(x) // GROUP, 0.0
        for b in range(groups * GROUP):
            shift += factor[a, b] * centre[b]
        for group in range(groups):
            b = group * GROUP
            f0, f1, f2, f3 = factor[a, b], factor[a, b + 1], factor[a, b + 2], factor[a, b + 3]
            for i in range(TILE):
                z = f0 * x[b, i] + f1 * x[b + 1, i] + f2 * x[b + 2, i] + f3 * x[b + 3, i]
                z += partial[i] if group else -shift
                if group < groups - 1:
                    partial[i] = z
                else:
                    score[i] -= z * z / 2


@subroutine(reorder=True)
def _gather_normal(
    x: Matrix, centre: Vector, columns: int, diagonal: bool, part: Vector, sums: Vector
) -> None:
    """Sums about the present centre, so that a tight cluster far from the origin stays exact."""
    for a in range(columns):
        mean, first, second = centre[a], 0.0, 0.0
        if diagonal:
            for i in range(TILE):
                weighted = part[i] * (x[a, i] - mean)
                first += weighted
                second += weighted * (x[a, i] - mean)
            sums[1 + columns + a] += second
        for group in range(0 if diagonal else a // GROUP + 1):
            b = group * GROUP
            m0, m1, m2, m3 = centre[b], centre[b + 1], centre[b + 2], centre[b + 3]
            first = s0 = s1 = s2 = s3 = 0.0
            for i in range(TILE):
                weighted = part[i] * (x[a, i] - mean)
                first += weighted
                s0 += weighted * (x[b, i] - m0)
                s1 += weighted * (x[b + 1, i] - m1)
                s2 += weighted * (x[b + 2, i] - m2)
                s3 += weighted * (x[b + 3, i] - m3)
            found = (s0, s1, s2, s3)
            for j in range(min(GROUP, a + 1 - b)):
                sums[1 + columns * (1 + a) + b + j] += found[j]
        sums[1 + a] += first


@subroutine()
def _recentre(centre: Vector, columns: int, diagonal: bool, sums: Vector) -> None:
    """From moments about `centre` to the mean and the covariances."""
    for a in range(columns):
        if diagonal:
            sums[1 + columns + a] -= sums[1 + a] * sums[1 + a]
        for b in range(0 if diagonal else a + 1):
            covariance = sums[1 + columns * (1 + a) + b] - sums[1 + a] * sums[1 + b]
            sums[1 + columns * (1 + a) + b] = sums[1 + columns * (1 + b) + a] = covariance
    for a in range(columns):
        sums[1 + a] += centre[a]


@subroutine()
def _score_class(x: Matrix, used: int, logs: Vector, score: Vector) -> None:
    for group in range(len(x) // GROUP):
        for i in range(used):
            total = score[i]
            for j in range(GROUP):
                total += logs[np.uint32(x[group * GROUP + j, i])]
            score[i] = total


@subroutine()
def _gather_class(x: Matrix, used: int, part: Vector, counts: Vector) -> None:
    """Several items at once, since successive rows of one item often wait on the same count."""
    for group in range(len(x) // GROUP):
        for i in range(used):
            weight = part[i]
            for j in range(GROUP):
                counts[np.uint32(x[group * GROUP + j, i])] += weight


@subroutine(reorder=True)
def _share_out(scores: Matrix, weights: Vector, hard: bool, best: Vector, total: Vector) -> float:
    """Turn log scores into each component's part of each row's weight; return the likelihood."""
    for i in range(TILE):
        best[i], total[i] = -np.inf, 0.0
    for k in range(len(scores)):
        for i in range(TILE):
            best[i] = scores[k, i] if scores[k, i] > best[i] else best[i]
    for k in range(len(scores)):
        for i in range(TILE):
            if hard:
                scores[k, i] = 1 - total[i] if scores[k, i] == best[i] else 0.0
            else:
                scores[k, i] = quick_exp(scores[k, i] - best[i])
            total[i] += scores[k, i]
    log_likelihood = 0.0
    for i in range(TILE):
        log_likelihood += weights[i] * (best[i] + quick_log(total[i]))
        total[i] = weights[i] / total[i]
    for k in range(len(scores)):
        for i in range(TILE):
            scores[k, i] *= total[i]
    return log_likelihood


@kernel(reorder=True)
def expect(
    tiles: Tiles, rules: Rules, components: Components, moments: Matrix, parts: Cube
) -> float:
    """Fill `moments` and return the log-likelihood.

    `parts`, of shape (tiles, components, TILE), takes the posteriors times the rows' weights. If
    it has room for one tile only, it is scratch space.
    """
    offsets, centres, factors = components.offsets, components.centres, components.factors
    clusters, columns, categorical = len(centres), tiles.columns, len(rules.bounds) > 0
    diagonal = rules.orientation == IDENTITY
    spare = np.empty(2 * TILE + 8)
    first = 8 - np.int64(spare.ctypes.data) // 8 % 8  # as in `aligned`
    best, total = spare[first : first + TILE], spare[first + TILE : first + 2 * TILE]
    for k in range(len(moments)):
        for j in range(moments.shape[1]):
            moments[k, j] = 0.0
    log_likelihood = size = 0.0
    for tile in range(len(tiles.cells)):
        x, scores = tiles.cells[tile], parts[tile % len(parts)]
        used = min(TILE, tiles.rows - tile * TILE)
        for k in range(len(scores)):
            for i in range(TILE):
                scores[k, i] = offsets[k]
        for k in range(clusters):
            if categorical:
                _score_class(x, used, centres[k], scores[k])
            else:
                _score_normal(x, centres[k], factors[k], rules.triangular, total, scores[k])
        log_likelihood += _share_out(scores, tiles.weights[tile], rules.hard, best, total)
        for k in range(len(scores)):
            weight = 0.0
            for i in range(TILE):
                weight += scores[k, i]
            moments[k, 0] += weight
            size += weight
            if k == clusters or weight == 0:
                continue
            if categorical:
                _gather_class(x, used, scores[k], moments[k, 1:])
            else:
                _gather_normal(x, centres[k], columns, diagonal, scores[k], moments[k])
    for k in range(clusters):
        for j in range(1, moments.shape[1]):
            moments[k, j] /= moments[k, 0]
        if not categorical:
            _recentre(centres[k], columns, diagonal, moments[k])
    for k in range(len(moments)):
        moments[k, 0] /= size
    return log_likelihood
