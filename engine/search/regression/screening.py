"""Treat the terms as the factors of an experiment, whose runs are models."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import fdtrc

from engine.core.arrays import BoolMatrix, IntVector, Matrix, Vector
from engine.orders import spread_ranks
from engine.search.regression.findings import Effects
from engine.search.regression.walk import gray_models

Design = Callable[[int, int, np.random.Generator], BoolMatrix]  # of so many factors and runs

_DRAWS = 5
_MOST_INTERACTING_FACTORS = 16


@dataclass(frozen=True, eq=False)
class Panel:
    """An experiment on some of the terms, few enough that half of them can be fitted."""

    terms: IntVector
    runs: BoolMatrix  # (runs, terms)


def gray_design(factors: int, runs: int, rng: np.random.Generator) -> BoolMatrix:
    """A random rank from each stride of the Gray code: the best balanced of a few such draws."""
    draws = [gray_models(spread_ranks(2**factors, runs, rng), factors) for _ in range(_DRAWS)]
    return min(draws, key=imbalance)


def imbalance(runs: BoolMatrix) -> float:
    """The largest overlap of two factors, or of one with the mean: 0 if orthogonal, 1 if tied."""
    signs = _signs(runs)
    return float(np.abs(np.triu(signs.T @ signs, 1)).max() / len(runs))


def factorial_design(factors: int, runs: int, rng: np.random.Generator) -> BoolMatrix:
    """A regular fraction, in the largest power of two of runs, which must exceed the factors.

    Each factor is a word in the basic factors. The resolution is V where a greedy choice of words
    reaches it. Otherwise it is IV, since no three words of odd length sum to zero, or III if there
    are fewer than two runs for each factor.
    """
    bits = min(runs.bit_length() - 1, factors)
    words = _words_of_resolution_five(factors, bits)
    if len(words) < factors:
        lengths = np.bitwise_count(np.arange(1, 2**bits)).astype(np.int64)
        words = (1 + np.lexsort((-lengths, lengths > 1, lengths % 2 == 0)))[:factors].tolist()
    parities = np.bitwise_count(np.arange(2**bits)[:, None] & rng.permutation(words))
    return parities % 2 == rng.integers(2, size=factors)


def _words_of_resolution_five(factors: int, bits: int) -> list[int]:
    """As many words as can be found, up to `factors`, of which no four or fewer sum to zero."""
    words: list[int] = []
    sums = [{0}, {0}, {0}, {0}]  # of at most 0, 1, 2 and 3 words
    for word in [*(1 << bit for bit in range(bits)), *range(2**bits)]:
        if len(words) < factors and word not in sums[3]:
            words.append(word)
            for count in (3, 2, 1):
                sums[count] |= {word ^ other for other in sums[count - 1]}
    return words


def analyse_panel(panel: Panel, outcomes: Vector) -> Effects:
    """The analysis of variance, with two-factor interactions if the design keeps them apart."""
    signs, count = _signs(panel.runs), len(panel.terms)
    pairs = np.array(list(combinations(range(count), 2)), dtype=np.int64).reshape(-1, 2)
    separable = False
    if count <= _MOST_INTERACTING_FACTORS:
        wider = np.hstack([signs, signs[:, 1 + pairs].prod(axis=2)])
        orthogonal = np.count_nonzero(wider.T @ wider) == wider.shape[1]
        separable = orthogonal and wider.shape[1] < len(wider)
    signs, pairs = (wider, pairs) if separable else (signs, pairs[:0])

    inverse = np.linalg.pinv(signs.T @ signs, hermitian=True)
    halves = inverse @ (signs.T @ outcomes)
    error_df = len(signs) - signs.shape[1]
    error = np.sum((outcomes - signs @ halves) ** 2) / error_df if error_df > 0 else np.nan
    squares = (halves**2 / np.diag(inverse))[1:]
    ratios = squares / (error or np.nan)
    return Effects(
        terms=np.append(panel.terms, panel.terms[pairs[:, 0]]),
        partners=np.append(np.full(count, -1), panel.terms[pairs[:, 1]]),
        effects=2 * halves[1:],
        sums_of_squares=squares,
        ratios=ratios,
        p_values=fdtrc(1, max(error_df, 1), ratios),
    )


def _signs(runs: BoolMatrix) -> Matrix:
    return np.column_stack([np.ones(len(runs)), np.where(runs, 1.0, -1.0)])
