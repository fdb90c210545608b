"""Random streams and Monte Carlo p-values."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.core.runner import INLINE, Runner, spans

_BLOCK_SECONDS = 0.05


def stream(seed: int, *block: int) -> np.random.Generator:
    """The random numbers of one fixed block of work, independent of every other block's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=block))


def block_size(seconds: float) -> int:
    """How many starts or replicates of this estimated length make a block."""
    return max(1, int(_BLOCK_SECONDS / max(seconds, 1e-6)))


def simulate(
    draw: Callable[[int, np.random.Generator], NDArray[Any]],
    replicates: int,
    seed: int,
    runner: Runner = INLINE,
    *,
    seconds: float,
    key: tuple[int, ...] = (),
) -> NDArray[Any]:
    """All the replicates' statistics, in one round; `draw` makes as many as it is asked for.

    `seconds` estimates one replicate. `key` sets these streams apart from a job's others.
    """
    blocks = spans(replicates, block_size(seconds))
    return np.concatenate(
        runner.map(
            lambda block: draw(len(block), stream(seed, *key, block.start)),
            blocks,
            seconds=[len(block) * seconds for block in blocks],
        )
    )


def simulated_p_value(as_extreme: int, replicates: int) -> float:
    """Counts the observed sample among the replicates, so it is never zero."""
    return (as_extreme + 1) / (replicates + 1)


def monte_carlo_error(p_value: float, replicates: int) -> float:
    return math.sqrt(p_value * (1 - p_value) / replicates)
