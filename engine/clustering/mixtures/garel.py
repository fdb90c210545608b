"""One normal component against two of the same variance, by Garel's limit of the ratio [1]_.

The score for a second mean at u is the sum over j of u^j H_j(x) / j!, with Hermite's H_j. Its limit
is therefore a series in independent normals, from which estimating the mean and the variance
removes the first two terms.

References
----------
.. [1] Garel (2001), "Likelihood ratio test for univariate Gaussian mixture", J. Statist. Plann.
   Inference 96, 325-350, as given by Bock, section 5(1).
"""

from functools import partial

import numpy as np
from scipy.special import gammaln, ndtri

from engine.clustering.mixtures.bootstrap import twice_the_gain
from engine.clustering.mixtures.normal import Normals
from engine.clustering.mixtures.results import RatioTest
from engine.clustering.mixtures.search import fit_candidates
from engine.core.arrays import Matrix, Vector
from engine.core.runner import INLINE, Runner
from engine.core.simulation import simulate

_TERMS, _GRID, _HALVINGS = 80, 50, 30
_INFLATION = 4  # by simulation, an estimated variance raises the upper quantiles by this over n
_PATH_SECONDS, _ROW_SECONDS = 1.5e-6, 4e-8


def limit_test(
    family: Normals, model: str, starts: int, replicates: int, seed: int, runner: Runner = INLINE
) -> RatioTest:
    """For one column whose mean and variance are estimated."""
    with runner.part(0.8):
        null, alternative = runner.once(
            partial(fit_candidates, family, [(model, 1), (model, 2)], starts, seed, runner)
        )
    simulated = limiting_ratios(len(family.cells), replicates, seed, runner, estimated=True)
    return RatioTest(
        null=null,
        alternative=alternative,
        statistic=twice_the_gain(null, alternative),
        simulated=simulated * (1 + _INFLATION / len(family.cells)),
    )


def known_null_test(
    standard: Vector, replicates: int, seed: int, runner: Runner = INLINE
) -> RatioTest:
    """Garel's own case: the first component is N(0, 1), and the second has variance 1."""
    with runner.part(0.8):
        ratios = runner.map(
            partial(_ratio_at, standard),
            _means(reach(len(standard))).tolist(),
            seconds=_ROW_SECONDS * len(standard),
        )
    simulated = limiting_ratios(len(standard), replicates, seed, runner, estimated=False)
    return RatioTest(statistic=max(ratios), simulated=simulated)


def reach(rows: int) -> float:
    """How far, in deviations, a sample of this size can place a second mean."""
    return float(ndtri(1 - 1 / (rows + 2)))


def process_loadings(bound: float, *, estimated: bool) -> Matrix:
    """Of shape (terms, means): standard normals times these are a path of the process."""
    means = _means(bound)
    powers = np.arange(3 if estimated else 1, _TERMS)[:, None]
    loadings = means**powers * np.exp(-gammaln(powers + 1) / 2)
    return loadings / np.linalg.norm(loadings, axis=0)


def limiting_ratios(
    rows: int, replicates: int, seed: int, runner: Runner = INLINE, *, estimated: bool
) -> Vector:
    """Draws from the ratio's limit under the null."""
    loadings = process_loadings(reach(rows), estimated=estimated)

    def draw(count: int, rng: np.random.Generator) -> Vector:
        terms = rng.standard_normal((count, len(loadings)))
        highest = (terms @ loadings).max(axis=1).clip(0) ** 2
        # As the two means meet, the lowest term can be matched whatever its sign; and with a free
        # variance, nearly equal halves match any negative kurtosis as well.
        meeting = terms[:, 0] ** 2 + estimated * np.minimum(terms[:, 1], 0) ** 2
        return np.maximum(highest, meeting)

    return simulate(draw, replicates, seed, runner, seconds=_PATH_SECONDS)


def _ratio_at(standard: Vector, mean: float) -> float:
    """The ratio of N(0, 1) against (1 - p) N(0, 1) + p N(mean, 1), at the best p."""
    logs = mean * standard.clip(-1e100, 1e100) - mean * mean / 2
    capped = logs.clip(-30, 300)
    excess = np.expm1(capped)
    if excess.sum() <= 0:
        return 0.0
    # The likelihood is concave in p, so its slope changes sign once.
    low, high = 0.0, 1.0
    for _ in range(_HALVINGS):
        share = (low + high) / 2
        low, high = (share, high) if (excess / (1 + share * excess)).sum() > 0 else (low, share)
    return 2 * float(np.log1p(low * excess).sum() + (logs - capped).clip(0).sum())


def _means(bound: float) -> Vector:
    """Denser towards 0, where the best mean of a large sample often lies."""
    positive = bound * (np.arange(1, _GRID + 1) / _GRID) ** 2
    return np.concatenate([-positive[::-1], positive])
