"""Could the hill that seems to split in two be flat instead?

A flat density has no second mode, yet its bumps fool any test that resamples from a smoothed
estimate, whose rounded shoulders make replicates look more unimodal than the data. A null
hypothesis that includes flat hills cannot be rejected more firmly than flatness itself.
"""

import math

import numpy as np

from engine.core.arrays import Vector
from engine.modality.rule import LEAST_BASIN
from engine.modality.sample import Sample

# Neyman's test is the stronger against a few broad groups; Kuiper's notices any departure.
_NEYMAN_SHARE = 0.8
_DEGREES = np.arange(1, 7)


def flat_p_value(sample: Sample) -> float:
    """Tests that the observations are uniform, but for a few strays at each end."""
    left_out = min(max(1, sample.size // 100), LEAST_BASIN - 1)
    kept = _spread_over_step(sample)[left_out:-left_out]
    if len(kept) < 3:
        return 1.0
    if kept[0] == kept[-1]:
        return 0.0
    shares = (kept[1:-1] - kept[0]) / (kept[-1] - kept[0])
    return min(1.0, _neyman(shares) / _NEYMAN_SHARE, _kuiper(shares) / (1 - _NEYMAN_SHARE))


def _neyman(shares: Vector) -> float:
    """The smooth test on six Legendre polynomials: chi-squared with six degrees of freedom."""
    sums = np.polynomial.legendre.legvander(2 * shares - 1, len(_DEGREES))[:, 1:].sum(axis=0)
    half = float(sums**2 @ (2 * _DEGREES + 1)) / len(shares) / 2
    return math.exp(-half) * (1 + half + half * half / 2)


def _kuiper(shares: Vector) -> float:
    size = len(shares)
    lead = np.arange(size) / size - shares
    distance = float(lead.max() - lead.min()) + 1 / size
    # Stephens's correction makes the limiting distribution serve small samples too.
    scaled = distance * (math.sqrt(size) + 0.155 + 0.24 / math.sqrt(size))
    if scaled < 0.4:  # the series is 1 to ten places here, and slow to converge
        return 1.0
    squares = [(term * scaled) ** 2 for term in range(1, 13)]
    return 2 * sum((4 * square - 1) * math.exp(-2 * square) for square in squares)


def _spread_over_step(sample: Sample) -> Vector:
    if len(sample.values) == sample.size:
        return sample.values
    repeats = sample.counts.astype(np.int64)
    rank_in_tie = np.arange(sample.size) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    shifts = (rank_in_tie + 0.5) / np.repeat(repeats, repeats) - 0.5
    return np.sort(np.repeat(sample.values, repeats) + sample.step * shifts)
