"""Could the sample be flat?

A flat density has no second mode, yet its bumps fool any test that resamples from a smoothed
estimate, whose rounded shoulders make replicates look more unimodal than the data. A null
hypothesis that includes flat densities cannot be rejected more firmly than flatness itself.
"""

import math

import numpy as np

from engine.core.arrays import Vector
from engine.modality.rule import LEAST_BASIN
from engine.modality.sample import Sample


def flat_p_value(sample: Sample) -> float:
    """Kuiper's test that the observations are uniform, but for a few strays at each end."""
    left_out = min(max(1, sample.size // 100), LEAST_BASIN - 1)
    inside = sample.size - 2 * left_out - 2
    if inside < 1:
        return 1.0
    observations = _spread_over_step(sample)[left_out:-left_out]
    low, high = observations[0], observations[-1]
    if low == high:
        return 0.0
    lead = np.arange(inside) / inside - (observations[1:-1] - low) / (high - low)
    distance = float(lead.max() - lead.min()) + 1 / inside
    # Stephens's correction makes the limiting distribution serve small samples too.
    scaled = distance * (math.sqrt(inside) + 0.155 + 0.24 / math.sqrt(inside))
    if scaled < 0.4:  # the series is 1 to ten places here, and slow to converge
        return 1.0
    squares = [(term * scaled) ** 2 for term in range(1, 13)]
    return min(1.0, 2 * sum((4 * square - 1) * math.exp(-2 * square) for square in squares))


def _spread_over_step(sample: Sample) -> Vector:
    if not sample.step and len(sample.values) == sample.size:
        return sample.values
    repeats = sample.counts.astype(np.int64)
    rank_in_tie = np.arange(sample.size) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    shifts = (rank_in_tie + 0.5) / np.repeat(repeats, repeats) - 0.5
    return np.sort(np.repeat(sample.values, repeats) + sample.step * shifts)
