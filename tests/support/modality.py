"""Slow and plain versions of the modality tests' mathematics, and samples to try them on."""

import numpy as np


def two_groups(seed, size=300, apart=4.0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=size) + apart * rng.integers(2, size=size)


def exact_modes(observations, bandwidth, points=4001):
    """The locations and basins of the estimate's modes, from its exact slope."""
    grid = np.linspace(observations.min() - bandwidth, observations.max() + bandwidth, points)
    distances = (observations - grid[:, None]) / bandwidth
    exponents = -0.5 * distances**2
    rising = (distances * np.exp(exponents - exponents.max(axis=1, keepdims=True))).sum(axis=1) > 0
    turns = grid[np.flatnonzero(rising[1:] != rising[:-1])] + (grid[1] - grid[0]) / 2
    basins = np.bincount(np.searchsorted(turns[1::2], observations), minlength=len(turns[::2]))
    return turns[::2], basins


def exact_count(observations, bandwidth, least=1, interval=(-np.inf, np.inf), points=4001):
    locations, basins = exact_modes(observations, bandwidth, points)
    return int(((basins >= least) & (interval[0] <= locations) & (locations <= interval[1])).sum())


def smoothed_resample(observations, bandwidth, rng):
    return rng.choice(observations, len(observations)) + rng.normal(0, bandwidth, len(observations))
