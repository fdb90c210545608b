"""The likelihood-ratio test of a number of components, by parametric bootstrap [1]_.

References
----------
.. [1] McLachlan (1987), "On bootstrapping the likelihood ratio test statistic for the number of
   components in a normal mixture", Applied Statistics 36, 318-324.
"""

import math
from functools import partial

import numpy as np

from engine.clustering.mixtures.effort import ratio_seconds
from engine.clustering.mixtures.family import Family
from engine.clustering.mixtures.results import Outcome, RatioTest
from engine.clustering.mixtures.search import fit_candidates
from engine.core.arrays import Vector
from engine.core.runner import INLINE, Runner
from engine.core.simulation import simulate

_REPLICATE_STREAMS = (1,)


def twice_the_gain(null: Outcome, alternative: Outcome) -> float:
    """The alternative contains the null, so it is never worse, even where no start was sound."""
    if not null.fit:
        return math.nan
    return (
        max(2 * (alternative.log_likelihood - null.log_likelihood), 0) if alternative.fit else 0.0
    )


def bootstrap_test(
    family: Family,
    null: Outcome,
    clusters: int,
    *,
    starts: int,
    replicates: int,
    seed: int,
    runner: Runner = INLINE,
) -> RatioTest:
    """Test the fitted `null` against `clusters` components.

    The data's alternative is sought exactly as hard as each replicate's. A better search for the
    data alone would find higher chance maxima, and reject too often.
    """
    keys = [(null.model, null.clusters), (null.model, clusters)]
    with runner.part(1 / (replicates + 1)):
        again, alternative = runner.once(
            partial(fit_candidates, family, keys, starts, seed, runner, thorough=False)
        )
    null = again if again.log_likelihood > null.log_likelihood else null
    fit = null.fit
    assert fit

    def replicate(rng: np.random.Generator) -> float:
        sample, own_seed = family.simulated(fit, rng), int(rng.integers(2**62))
        return twice_the_gain(*fit_candidates(sample, keys, starts, own_seed, thorough=False))

    def draw(count: int, rng: np.random.Generator) -> Vector:
        return np.array([replicate(rng) for _ in range(count)], dtype=np.float64)

    seconds = ratio_seconds(family.seconds(*keys[0]), family.seconds(*keys[1]), starts)
    simulated = simulate(draw, replicates, seed, runner, seconds=seconds, key=_REPLICATE_STREAMS)
    return RatioTest(
        null=null,
        alternative=alternative,
        statistic=float(twice_the_gain(null, alternative)),
        # The data's null could be fitted, so only replicates whose null can are comparable.
        simulated=simulated[~np.isnan(simulated)],
    )
