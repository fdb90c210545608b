"""Repeat the whole search on shuffled responses."""

from dataclasses import replace

import numpy as np

from engine.core.arrays import Vector
from engine.core.runner import INLINE, Runner, spans
from engine.core.simulation import stream
from engine.search.regression.linear import base_and_residuals, compress
from engine.search.regression.plan import SHUFFLES_PER_BLOCK, Settings
from engine.search.regression.problem import Regression
from engine.search.regression.search import fits_for, search
from engine.search.regression.tally import Fit


def permutation_gains(
    regression: Regression, fit: Fit, settings: Settings, seed: int, runner: Runner
) -> tuple[float, Vector]:
    """The observed gain, and that of each shuffle of the base model's weighted residuals.

    All come from one and the same search, so the test is valid even if that search is not exact.
    """
    gain, seconds = runner.once(lambda: _gain(fit, settings, seed))

    def gains(block: range) -> list[float]:
        residuals = base_and_residuals(regression)[1]
        shuffles = [stream(seed, 3, number).permutation(residuals) for number in block]
        responses = np.column_stack(shuffles) / regression.roots[:, None]
        fits = fits_for(regression, responses, compress(regression, responses), settings)
        return [_gain(shuffled, settings, seed)[0] for shuffled in fits]

    seconds += 1e-3 + 2e-8 * len(regression.response)
    length = int(np.clip(0.3 / seconds, 1, SHUFFLES_PER_BLOCK))
    blocks = runner.map(gains, spans(settings.permutations, length), seconds=length * seconds)
    return gain, np.concatenate(blocks)


def _gain(fit: Fit, settings: Settings, seed: int) -> tuple[float, float]:
    """How far the best model with any term beats the base, and the seconds that the search took.

    The gain is n log of the ratio of their scores: for AIC and BIC, the fall in the criterion.
    """
    tally, _ = search(fit, replace(settings, top=2), seed, INLINE, best_only=True)
    leaders = tally.leaders
    best = leaders.scores[leaders.models.any(axis=1)].min(initial=np.inf)
    gain = fit.yardstick.rows * np.log(leaders.scores[0] / best) if best < np.inf else 0.0
    return float(gain), tally.spent.seconds
