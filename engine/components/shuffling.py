"""The permutation test of a measure of association."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from engine.components.measures import Side, named_measure, rv_moments
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner, checkpoint
from engine.core.simulation import simulate, simulated_p_value

_MOST_CASES = 100_000  # that frequencies are expanded to
_ROUND_OFF = 1e-12  # of a measure, which has no unit


@dataclass(frozen=True, eq=False, kw_only=True)
class Association:
    values: Matrix  # for each pair of columns; one for all in the case of RV
    strengths: Matrix  # the values on a scale on which pairs can be compared
    null: Vector  # each shuffle's greatest strength
    p_values: Matrix  # each corrected for all the pairs
    moments: tuple[float, float] | None  # RV's exact mean and variance under shuffling


def associate(
    first: Side,
    second: Side,
    counts: Vector,
    measure: str,
    replicates: int = 0,
    seed: int = 0,
    runner: Runner = INLINE,
    *,
    standardize: tuple[bool, bool] = (False, False),
    frequencies: bool = True,
    seconds: float = 1e-4,
) -> Association:
    """Unless `counts` are `frequencies`, they stay with `first` while `second` is shuffled."""
    chosen, size = named_measure(measure, standardize), counts.sum()
    masses = counts / size
    left, right = chosen.first(first, masses), chosen.second(second, masses)
    values = chosen.values(left, right, masses)
    df = np.ones(values.shape)
    if measure in ("eta_squared", "chi_square"):
        df = df * right.max(axis=0) * (left.max(axis=0)[:, None] if measure == "chi_square" else 1)

    def strength(found: Matrix, cases: float) -> Matrix:
        if measure in ("eta_squared", "chi_square"):
            return (cases * found - df) / np.sqrt(2 * df)
        return np.abs(found) * (cases if measure == "rv" else np.sqrt(cases))

    even = bool(frequencies or counts.min() == counts.max())

    @cache
    def cases() -> tuple[Side, Side, Vector]:
        """Frequencies as so many rows, or an even sample of them if there are very many."""
        if not even or counts.max() == 1:
            return left, right, masses
        length = round(min(size, max(len(counts), _MOST_CASES)))
        rows = np.searchsorted(np.cumsum(counts), (np.arange(length) + 0.5) * (size / length))
        equal = np.full(length, 1 / length)
        return chosen.first(first[rows], equal), chosen.second(second[rows], equal), equal

    def draw(count: int, rng: np.random.Generator) -> Vector:
        fixed, moved, shares = cases()
        greatest = np.empty(count)
        for index in range(count):
            checkpoint()
            order = rng.permutation(len(shares))
            shuffled = moved.take(order, axis=0) if even else chosen.second(second[order], shares)
            found = chosen.values(fixed, shuffled, shares)
            greatest[index] = strength(found, len(shares) if even else size).max()
        return greatest

    null = simulate(draw, replicates, seed, runner, seconds=seconds) if replicates else np.empty(0)
    least = strength(np.maximum(np.abs(values) - _ROUND_OFF, 0), size)
    as_extreme: Any = replicates - np.searchsorted(np.sort(null), least)
    return Association(
        values=values * size if measure == "chi_square" else values,
        strengths=strength(values, size),
        null=null,
        p_values=np.asarray(simulated_p_value(as_extreme, replicates)),
        moments=rv_moments(left, right, counts) if measure == "rv" and even and size > 3 else None,
    )
