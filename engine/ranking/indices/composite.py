"""From normalised columns to one score, and to places."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.ranking.indices.formulas import deviation, norm

Aggregation = Literal["sum", "distance"]

_TIE = 2e-15  # of the largest terms: the same terms, added in another order


@dataclass(frozen=True, eq=False)
class Aggregate:
    weights: Vector  # sum to 1
    rounding: float = _TIE  # scores no further apart are tied
    ideal: Vector | None = None  # each column's best value, for scores by distance
    span: float = 1.0  # from the ideal to the point with every column's worst value

    @classmethod
    def fit(cls, normalized: Sequence[Vector], weights: Vector, aggregation: Aggregation) -> Self:
        ideal = np.array([values.max() for values in normalized])
        worst = np.array([values.min() for values in normalized])
        if aggregation == "sum":
            return cls(weights, _TIE * float(weights @ np.maximum(ideal, -worst)))
        return cls(weights, _TIE, ideal, float(norm(np.sqrt(weights) * (ideal - worst))) or 1.0)

    def scores(self, normalized: Sequence[Vector]) -> Vector:
        """Column by column, so that a row scores the same whatever rows come with it."""
        total = np.zeros(len(normalized[0]))
        for j, values in enumerate(normalized):
            if self.ideal is not None:
                # A new row that beats the ideal is no further from it for that.
                values = (np.maximum(self.ideal[j] - values, 0) / self.span) ** 2
            total += self.weights[j] * values
        if self.ideal is None:
            return total
        return 1 - np.sqrt(np.where(np.abs(total - 1) < _TIE, 1, total))


def variation(values: Vector) -> float:
    """The coefficient of variation, with divisor n - 1; NaN if a value is negative."""
    if values.min() < 0 or len(values) < 2:
        return np.nan
    scaled = values / (values.max() or 1.0)
    return float(deviation(scaled) / (scaled.mean() or 1.0) * np.sqrt(1 + 1 / (len(values) - 1)))


def redundant(columns: Sequence[Vector], priority: Vector, limit: float) -> dict[int, int]:
    """Each column that correlates beyond `limit` with a kept one of higher priority: which one."""
    units = np.array(columns)
    for values in units:
        values -= values[0]
        values -= values.mean()
        values /= norm(values)
    correlations = np.abs(units @ units.T)
    kept: list[int] = []
    dropped = {}
    for j in np.argsort(-priority, kind="stable").tolist():
        if kept and correlations[j, kept].max() > limit:
            dropped[j] = kept[correlations[j, kept].argmax()]
        else:
            kept.append(j)
    return dropped


def places(scores: Vector, rounding: float, rivals: Vector | None = None) -> IntVector:
    """One more than the number of higher scores, among themselves or among rising `rivals`."""
    order = np.argsort(scores)
    rising = scores[order]
    rivals = rising if rivals is None else rivals
    ranks = np.empty(len(scores), dtype=np.int64)
    ranks[order] = len(rivals) + 1 - rivals.searchsorted(rising + rounding, "right")
    return ranks


def places_within(
    scores: Vector, rounding: float, periods: Iterable[IntVector | slice]
) -> IntVector:
    ranks = np.empty(len(scores), dtype=np.int64)
    for positions in periods:
        ranks[positions] = places(scores[positions], rounding)
    return ranks


def whole_shift(lowest: float) -> float:
    """Młodak's (8): the least whole number that leaves no value negative."""
    return max(0.0, -float(np.floor(lowest)))


def complex_feature(scores: Vector, lowest: float) -> Vector:
    """The scores as Młodak tabulates them: with weights in percent, and shifted."""
    return 100 * scores + whole_shift(100 * lowest)
