"""What makes one model better than another."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from engine.core.arrays import IntVector, Vector

Criterion = Literal["bic", "ebic", "aic", "cp", "adjusted_r2", "gcv"]
TITLES = {
    "bic": "BIC",
    "ebic": "extended BIC",
    "aic": "AIC",
    "cp": "Mallows' Cp",
    "adjusted_r2": "adjusted R²",
    "gcv": "GCV",
}

_MARGIN = 0.55
_CROWDED = 0.75  # columns for each row
_LARGEST_GAMMA = 1.25  # any more, and a model with many real terms can lose to the empty one


class Penalty(NamedTuple):
    """Any criterion as a score, rss * scale[df] * size_scale[size] + shift[df], lowest best.

    `size` and `df` count what a model adds to the base, which is the part that is in every model.
    """

    scale: Vector
    size_scale: Vector
    shift: Vector
    max_size: int
    max_df: int

    def scores(self, rss: Vector, size: IntVector, df: IntVector) -> Vector:
        scores = rss * self.scale[df] * self.size_scale[size] + self.shift[df]
        return np.where((size <= self.max_size) & (df <= self.max_df), scores, np.inf)


@dataclass(frozen=True, kw_only=True)
class Yardstick:
    """What the criteria need to know of a problem. Sums of squares are shares of the total."""

    rows: int
    terms: int
    base_df: int  # with the intercept
    full_df: int  # the most that the terms can be charged
    variance: float  # of the full model's errors; NaN if it leaves no degree of freedom
    rank: int  # of the full model
    floor: float  # added to every rss, so that rounding cannot rank perfect fits

    def penalty(
        self, criterion: Criterion, max_size: int | None = None, max_df: int | None = None
    ) -> Penalty:
        rows = self.rows
        max_df = min(self.full_df, rows - self.base_df - 1, max_df or rows)
        df = np.minimum(np.arange(self.full_df + 1), max_df)
        size = np.minimum(np.arange(self.terms + 1), max_df)
        left = rows - self.base_df
        scale, size_scale, shift = np.ones(len(df)), np.ones(len(size)), np.zeros(len(df))
        match criterion:
            case "bic" | "ebic":
                scale = np.exp(df * math.log(rows) / rows)
            case "aic":
                scale = np.exp(df * 2 / rows)
            case "adjusted_r2":
                scale = left / (left - df)
            case "gcv":
                scale = (left / (left - df)) ** 2
            case "cp":
                shift = 2 * self.variance * df
        if criterion == "ebic":
            size_scale = np.exp(self._extension(size) / rows)
        largest = int(size[-1]) if max_size is None else min(int(size[-1]), max_size)
        return Penalty(scale, size_scale, shift, largest, max_df)

    def values(
        self, criterion: Criterion, rss: Vector, size: IntVector, df: IntVector, total: float
    ) -> Vector:
        """The criterion as it is usually printed. `total` is the total sum of squares."""
        rows, coefficients = self.rows, self.base_df + df
        deviance = rows * (np.log(2 * np.pi * rss / rows) + math.log(total) + 1)
        match criterion:
            case "aic":
                return deviance + 2 * (coefficients + 1)
            case "cp":
                return rss / self.variance - rows + 2 * coefficients
            case "adjusted_r2":
                return 1 - rss * (rows - 1) / (rows - coefficients)
            case "gcv":
                return total * (rss * rows / (rows - coefficients) ** 2)
        bic = deviance + math.log(rows) * (coefficients + 1)
        return bic + self._extension(size) * (criterion == "ebic")

    def _extension(self, size: IntVector) -> Vector:
        """What EBIC adds to BIC: about what the best subset of pure noise takes off n log(rss).

        That is 2 log C(p, k) only while k is small beside n. Past p / 2 it is held level, since a
        falling charge would let the full model win.
        """
        size = np.minimum(size, self.terms // 2)
        gamma = np.minimum(self.rows / np.maximum(self.rows - size, 1), _LARGEST_GAMMA)
        return 2 * gamma * log_subsets(self.terms)[size]


def log_subsets(terms: int) -> Vector:
    """log C(terms, k) for each k from 0 to `terms`."""
    sizes = np.arange(1, terms + 1)
    return np.concatenate([[0.0], np.cumsum(np.log((terms + 1 - sizes) / sizes))])


def default_criterion(rows: int, terms: int) -> Criterion:
    """BIC, unless it is expected to admit more than one term that is pure noise."""
    admitted = math.erfc(math.sqrt(math.log(max(rows, 1)) / 2))
    return "ebic" if terms * admitted > 1 or terms >= rows - 1 else "bic"


def safe_size(rows: int, terms: int) -> int:
    """The largest size at which the best subset of pure noise is not expected to win by EBIC.

    The best of C(p, k) subsets lowers n log(rss) by a little over k + 2 log C(p, k) n / (n - k).
    The margin covers that excess, and the smaller penalty on noise that joins real terms.
    """
    sizes = np.arange(terms + 1)
    unsafe = 2 * log_subsets(terms) > _MARGIN * (rows - sizes) * (math.log(rows) - 1)
    largest = int(unsafe.argmax()) - 1 if unsafe.any() else terms
    return max(1, min(largest, (rows - 1) // 2 if terms >= rows - 1 else terms))


def safe_df(rows: int, widths: IntVector) -> int | None:
    """The most degrees of freedom for splines and categories, a few of which can fit every row."""
    crowded = widths.max(initial=1) > 1 and widths.sum() > _CROWDED * rows
    return rows // 2 if crowded else None
