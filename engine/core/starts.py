"""The best of many starts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.runner import INLINE, Runner, checkpoint, spans
from engine.core.simulation import block_size, stream


@dataclass(frozen=True, eq=False)
class BestStart[Fit]:
    fit: Fit | None  # None if every start was degenerate
    starts: int
    reached: int  # starts that ended as well as the best


@dataclass(frozen=True, kw_only=True)
class Candidate[Fit]:
    """One model to fit from several starts."""

    attempt: Callable[[int, np.random.Generator], Fit | None]  # from the start's number
    starts: int
    seconds: float  # of one start
    key: tuple[int, ...] = ()  # names its random streams, whatever other candidates there are


def best_starts[Fit](
    candidates: Sequence[Candidate[Fit]],
    loss: Callable[[Fit], float],
    seed: int,
    runner: Runner = INLINE,
    tolerance: float = 1e-6,
) -> list[BestStart[Fit]]:
    """Each candidate's fit of least `loss`, all in one round. Of equals the earliest start wins.

    The best fit of every block is stored, so a fit should hold parameters, not a value per row.
    `tolerance` is relative, and only counts the starts that reached the best.
    """

    def run_block(block: tuple[int, range]) -> tuple[Fit | None, list[float]]:
        candidate, starts = candidates[block[0]], block[1]
        rng = stream(seed, *candidate.key, starts.start)
        best, losses = None, []
        for start in starts:
            checkpoint()
            if (fit := candidate.attempt(start, rng)) is not None:
                losses.append(float(loss(fit)))
                best = fit if best is None or losses[-1] < loss(best) else best
        return best, losses

    blocks = [
        (index, starts)
        for index, candidate in enumerate(candidates)
        for starts in spans(candidate.starts, block_size(candidate.seconds))
    ]
    seconds = [len(starts) * candidates[index].seconds for index, starts in blocks]
    fits: list[list[Fit]] = [[] for _ in candidates]
    losses: list[list[float]] = [[] for _ in candidates]
    for (index, _), (fit, ended) in zip(
        blocks, runner.map(run_block, blocks, seconds=seconds), strict=True
    ):
        fits[index] += [] if fit is None else [fit]
        losses[index] += ended
    return [
        BestStart(
            fit=min(found, key=loss, default=None),
            starts=candidate.starts,
            reached=int(np.isclose(ended, min(ended, default=0), rtol=tolerance, atol=0).sum()),
        )
        for candidate, found, ended in zip(candidates, fits, losses, strict=True)
    ]
