"""P-values of the tests on covariance matrices."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from engine.core.arrays import Cube, Vector
from engine.core.report import Notice
from engine.core.runner import INLINE, Runner
from engine.core.simulation import monte_carlo_error, simulate, simulated_p_value
from engine.groups.moments import Grouped, relative_kurtosis
from engine.groups.report import GroupCounts

# In standard deviations of the chi-square law. More is harmless where the verdict is plain.
_TOLERABLE_BIAS, _BIAS_IF_PLAIN, _PLAIN = 0.07, 0.2, 1e-5
_QUICK = 2e-3  # seconds for a replicate

SIMULATED_CELLS = 5_000_000  # in the arrays of a block of replicates

Replicates = Annotated[
    int | None,
    Field(
        ge=0,
        le=1_000_000,
        description="Normal samples from which to simulate the p-value; 0 takes the chi-square "
        "law. By default it is simulated only if the groups are too small for that law.",
    ),
]


class TestSummary(GroupCounts):
    statistic: float
    df: int
    p_value: float
    replicates: int
    """From which the p-value was simulated; 0 if it is the chi-square law's."""
    monte_carlo_error: float | None
    chi_square_p_value: float
    """For normal rows in large groups."""
    tail_factor: float
    """The statistic is divided by this for `p_value`: the rows' kurtosis over that of normal ones
    if it is clearly higher, and otherwise 1."""


@dataclass(frozen=True, kw_only=True)
class Verdict:
    statistic: float
    df: int
    p_value: float
    replicates: int
    tail_factor: float

    def notices(self) -> list[Notice]:
        detail = (
            f"The rows' kurtosis is {self.tail_factor:.2f} times that of normal data. The test's "
            "'p_value' allows for that roughly, and other p-values and AIC do not. Transform the "
            "columns or look for outliers."
        )
        return [Notice(code="heavy_tails", detail=detail)] * (self.tail_factor > 1)

    def fields(self) -> dict[str, Any]:
        error = monte_carlo_error(self.p_value, self.replicates) if self.replicates else None
        law = float(chi_square_tail(self.statistic, self.df))
        return vars(self) | {"monte_carlo_error": error, "chi_square_p_value": law}


def chi_square_tail(statistic: Any, df: Any) -> Any:
    from scipy.special import chdtrc

    return chdtrc(df, statistic)


def default_replicates(freedom: Vector, width: int, seconds: float, p_value: float = 1) -> int:
    """0 while Bartlett's estimate of the bias of the statistic for common axes is small."""
    tolerable = _BIAS_IF_PLAIN if p_value < _PLAIN else _TOLERABLE_BIAS
    pairs = width * (width - 1) / 2
    bias = pairs * (2 * width + 5) / 6 * (1 / freedom).sum()
    if bias <= tolerable * np.sqrt(2 * pairs * (len(freedom) - 1)):
        return 0
    return 999 if seconds < _QUICK else 199


def likely_replicates(rows: int, groups: int, width: int, seconds: float) -> int:
    """For a cost, which knows no group's size: as if they were half the average."""
    freedom = np.full(max(groups, 2), max(rows / max(groups, 1) / 2, 1))
    return default_replicates(freedom, width, seconds)


def wishart(covariances: Cube, freedom: Vector, count: int, rng: np.random.Generator) -> np.ndarray:
    """A stack of `count` samples of every matrix, by Bartlett's decomposition."""
    diagonal = np.arange(covariances.shape[1])
    factors = np.tril(rng.normal(size=(count, *covariances.shape)), -1)
    squares = rng.chisquare(freedom[:, None] - diagonal, size=factors.shape[:-1])
    factors[..., diagonal, diagonal] = np.sqrt(squares)
    factors = np.linalg.cholesky(covariances) @ factors
    return factors @ factors.mT / freedom[:, None, None]


def verdict(
    statistic: float,
    df: int,
    null: Cube,
    freedom: Vector,
    statistics_of: Callable[[np.ndarray], Vector],
    *,
    seconds: float,
    tails: float = 1,
    replicates: int | None = None,
    seed: int = 0,
    runner: Runner = INLINE,
) -> Verdict:
    """`statistics_of` takes a stack of samples from the matrices `null`, at `seconds` each."""
    p_value = float(chi_square_tail(statistic / tails, df))
    if replicates is None:
        replicates = default_replicates(freedom, null.shape[1], seconds, p_value)
    if replicates:
        simulated = simulate(
            lambda count, rng: statistics_of(wishart(null, freedom, count, rng)),
            replicates,
            seed,
            runner,
            seconds=seconds,
            key=(1,),
        )
        p_value = simulated_p_value(int((simulated >= statistic / tails).sum()), replicates)
    return Verdict(
        statistic=statistic, df=df, p_value=p_value, replicates=replicates, tail_factor=tails
    )


def tail_factor(grouped: Grouped) -> float:
    """In elliptical groups both statistics grow in proportion to the kurtosis."""
    width, kurtosis = grouped.points.shape[1], relative_kurtosis(grouped)
    error = np.sqrt(8 / (width * (width + 2) * grouped.moments.sizes.sum()))
    return float(kurtosis) if kurtosis > 1 + max(3 * error, 0.05) else 1.0
