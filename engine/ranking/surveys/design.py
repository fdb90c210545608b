"""A randomized-response survey, its estimators, and their exact errors (Singh and Mathur)."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from engine.core.arrays import Vector

Design = Literal["mangat", "warner"]


class Errors(NamedTuple):
    """Mean squared errors, for each h."""

    unclipped: Vector  # as in the paper
    clipped: Vector  # of the estimates held between 0 and 1


@dataclass(frozen=True)
class Survey:
    """Someone says yes with chance `floor + slope * proportion`. Methods take arrays too."""

    floor: float
    slope: float
    n: int

    @classmethod
    def of(cls, design: Design, p: float, n: int) -> Self:
        return cls(1 - p, p if design == "mangat" else 2 * p - 1, n)

    def chance_of_yes(self, proportion: Any) -> Any:
        return np.clip(self.floor + self.slope * proportion, 0, 1)

    def unbiased(self, share_of_yes: Any) -> Any:
        return (share_of_yes - self.floor) / self.slope

    def variance(self, chance: Any) -> Any:
        return chance * (1 - chance) / (self.n * self.slope**2)

    def shrunken(self, share_of_yes: Any, h: Any) -> Any:
        """Formula (4.6), unclipped. With h = 0 it is the unbiased estimate."""
        estimate = self.unbiased(share_of_yes)
        square = estimate * estimate
        total = square + h * self.variance(share_of_yes)
        return estimate * square / np.maximum(total, np.finfo(float).tiny)

    def errors(self, proportion: float, h: Vector) -> Errors:
        """The exact sum (4.7), over all the counts whose probability is not lost in rounding."""
        counts, probabilities = _binomial(self.n, float(self.chance_of_yes(proportion)))
        estimates = self.shrunken(counts / self.n, h[:, None])
        return Errors(
            (estimates - proportion) ** 2 @ probabilities,
            (estimates.clip(0, 1) - proportion) ** 2 @ probabilities,
        )


def _binomial(n: int, chance: float) -> tuple[Vector, Vector]:
    if chance in (0, 1):
        return np.array([n * chance]), np.ones(1)
    reach = 9 * np.sqrt(n * chance * (1 - chance)) + 30
    counts = np.arange(max(0, int(n * chance - reach)), min(n, int(n * chance + reach)) + 1.0)
    steps = np.log((n - counts[:-1]) / counts[1:] * (chance / (1 - chance)))
    logs = np.concatenate([[0], steps.cumsum()])
    probabilities = np.exp(logs - logs.max())
    return counts, probabilities / probabilities.sum()
