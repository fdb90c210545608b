"""Random streams and Monte Carlo p-values."""

import math

import numpy as np


def stream(seed: int, *block: int) -> np.random.Generator:
    """The random numbers of one fixed block of work, independent of every other block's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=block))


def simulated_p_value(as_extreme: int, replicates: int) -> float:
    """Counts the observed sample among the replicates, so it is never zero."""
    return (as_extreme + 1) / (replicates + 1)


def monte_carlo_error(p_value: float, replicates: int) -> float:
    return math.sqrt(p_value * (1 - p_value) / replicates)
