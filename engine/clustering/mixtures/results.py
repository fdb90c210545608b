"""What a search or a test returns, and how the best candidate is chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from engine.clustering.mixtures.layout import Fit
from engine.core.arrays import Vector
from engine.core.errors import InputError
from engine.core.simulation import monte_carlo_error, simulated_p_value

Status = Literal["fitted", "not_converged", "degenerate", "too_few_rows"]

_TIED = 1e-3  # ratios that differ by less do so only because EM stopped


@dataclass(frozen=True)
class Runs:
    made: int = 0
    reached: int = 0  # the best fit


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """What the search found for one model and number of clusters."""

    model: str
    clusters: int
    parameters: int
    status: Status
    fit: Fit | None = None
    log_likelihood: float = math.nan  # in the data's own units
    bic: float = math.nan
    score: float = math.nan  # what ranks it
    fresh: Runs = field(default_factory=Runs)
    restarted: Runs = field(default_factory=Runs)  # from other fits

    def runs(self) -> dict[str, int]:
        return {
            "starts": self.fresh.made,
            "starts_reaching_best": self.fresh.reached,
            "restarts": self.restarted.made,
            "restarts_reaching_best": self.restarted.reached,
        }


@dataclass(frozen=True, eq=False, kw_only=True)
class RatioTest:
    statistic: float
    simulated: Vector
    null: Outcome | None = None  # neither is fitted where the null is known
    alternative: Outcome | None = None

    @property
    def p_value(self) -> float:
        as_extreme = np.count_nonzero(self.simulated >= self.statistic - _TIED)
        return simulated_p_value(int(as_extreme), len(self.simulated))

    @property
    def monte_carlo_error(self) -> float:
        return monte_carlo_error(self.p_value, max(len(self.simulated), 1))


def collapse_advice(parameter: str) -> str:
    return (
        "From every start a component collapsed onto a few rows or onto repeated values. Lower "
        f"'{parameter}', choose a simpler model, or leave out columns that have few values."
    )


def ranked(outcomes: Sequence[Outcome], parameter: str = "clusters") -> list[Outcome]:
    """By rising score, with those that could not be fitted last. At least one must have been."""
    if not any(outcome.fit for outcome in outcomes):
        raise InputError("degenerate_fit", collapse_advice(parameter), parameter=parameter)
    return sorted(outcomes, key=lambda outcome: outcome.score if outcome.fit else math.inf)
