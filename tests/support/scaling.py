"""Dissimilarities to scale, and slow fits that share nothing with the engine's."""

from itertools import combinations

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import pdist, squareform


def planted(cases, bad=0, seed=0, noise=0.03, dimensions=2):
    """Uniform points with lognormal noise, of 50% for the first `bad` cases."""
    rng = np.random.default_rng(seed)
    first, _ = np.triu_indices(cases, 1)
    errors = np.where(first < bad, 0.5, noise) * rng.normal(size=len(first))
    return squareform(pdist(rng.random((cases, dimensions))) * np.exp(errors))


def with_gaps(matrix, share, seed=0):
    condensed = squareform(matrix)
    missing = np.random.default_rng(seed).random(len(condensed)) < share
    return squareform(np.where(missing, np.nan, condensed), checks=False)


def as_columns(matrix):
    labels = [f"c{case}" for case in range(len(matrix))]
    return {"case": labels} | dict(zip(labels, matrix.T, strict=True))


def stress_of(points, matrix, ordinal=False):
    """By the definition, over the pairs that are not NaN."""
    delta, distance = squareform(matrix, checks=False), pdist(points)
    delta, distance = delta[~np.isnan(delta)], distance[~np.isnan(delta)]
    if not ordinal:
        return np.linalg.norm(distance - delta) / np.linalg.norm(delta)
    distance = distance[np.lexsort((distance, delta))]
    return np.linalg.norm(distance - isotonic_regression(distance).x) / np.linalg.norm(distance)


def least_stress(matrix, dimensions=2, starts=16):
    """Textbook weighted SMACOF from random starts, side by side."""
    weights = ~np.isnan(matrix) & ~np.eye(len(matrix), dtype=bool)
    delta = np.where(weights, matrix, 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    maps = np.random.default_rng(0).normal(size=(starts, len(matrix), dimensions))
    for _ in range(200):
        gram = maps @ maps.transpose(0, 2, 1)
        squares = np.einsum("sii->si", gram)
        ratios = delta / np.sqrt(np.abs(squares[:, None] + squares[..., None] - 2 * gram) + 1e-18)
        maps = inverse @ (ratios.sum(axis=2, keepdims=True) * maps - ratios @ maps)
    return min(stress_of(points, matrix) for points in maps)


def without_cases(matrix, cases):
    return np.delete(np.delete(matrix, cases, axis=0), cases, axis=1)


def without_pairs(matrix, pairs):
    matrix = matrix.copy()
    for i, j in pairs:
        matrix[i, j] = matrix[j, i] = np.nan
    return matrix


def brute_force(matrix, size, dimensions=2):
    """The least stress, with the cases whose removal gives it."""
    return min(
        (least_stress(without_cases(matrix, subset), dimensions), list(subset))
        for subset in combinations(range(len(matrix)), size)
    )
