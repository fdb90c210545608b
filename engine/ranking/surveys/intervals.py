"""Clopper and Pearson's interval, carried over to the hidden proportion."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri

from engine.core.arrays import IntVector, Vector
from engine.ranking.surveys.design import Survey


def exact_interval(survey: Survey, yes: int, confidence: float) -> tuple[float, float]:
    """Not yet clipped: one that misses 0 to 1 altogether speaks against the design."""
    low, high = sorted(float(survey.unbiased(end)) for end in _limits(yes, survey.n, confidence))
    return low, high


def sample_sizes(
    survey: Survey, proportions: Vector, margin: float, confidence: float
) -> IntVector:
    """The fewest answers whose interval is at most two margins wide, at the expected count."""
    chances, width = survey.chance_of_yes(proportions), 2 * margin * abs(survey.slope)

    def enough(n: IntVector) -> Any:
        low, high = _limits(n * chances, n, confidence)
        return high - low <= width

    # The normal approximation, with the usual allowance for continuity, is close.
    spread = 2 * ndtri((1 + confidence) / 2) * np.sqrt(chances * (1 - chances))
    guess = ((spread + np.sqrt(spread**2 + 4 * width)) / (2 * width)) ** 2
    too_few, plenty = (guess / 2).astype(np.int64), guess.astype(np.int64) + 1
    while not (done := enough(plenty)).all():
        plenty = np.where(done, plenty, 2 * plenty)
    while (plenty - too_few > 1).any():
        middle = (too_few + plenty + 1) // 2
        done = enough(middle)
        too_few, plenty = np.where(done, too_few, middle), np.where(done, middle, plenty)
    return plenty


def _limits(yes: Any, n: Any, confidence: float) -> tuple[Any, Any]:
    tail = (1 - confidence) / 2
    low = np.where(yes > 0, betaincinv(yes, n - yes + 1, tail), 0)
    return low, np.where(yes < n, betaincinv(yes + 1, n - yes, 1 - tail), 1)
