"""Zeliaś's normalisations (10) to (21) and (29), and Młodak's (6).

A column is first turned so that more is better, and then becomes (x - centre) / scale.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from engine.core.arrays import IntVector, Vector
from engine.core.errors import InputError
from engine.ranking.indices.weber import middle, weber_median

Formula = Literal[
    "standard_score",
    "over_deviation",
    "over_range",
    "from_mean",
    "min_max",
    "from_maximum",
    "over_maximum",
    "over_minimum",
    "over_mean",
    "over_sum",
    "over_sum_of_squares",
    "over_norm",
    "rank",
    "weber",
]
Statistic = Callable[[Vector], float]

_NORMAL_MAD = 1.4826
_SAFE = 1e200  # a sum of squares within this factor of 1 has lost nothing to a float's range
_WEBER_ROUNDING = 1e-9  # of a column's range


def norm(values: Vector) -> float:
    """The Euclidean length, where the squares may overflow or vanish."""
    with np.errstate(over="ignore"):
        if 1 / _SAFE < (squares := values @ values) < _SAFE:
            return float(np.sqrt(squares))
    unit = max(values.max(), -values.min()) or 1.0
    scaled = values / unit
    return unit * float(np.sqrt(scaled @ scaled))


def deviation(values: Vector) -> float:
    """With divisor n, and exactly 0 for a constant."""
    offsets = values - values[0]
    offsets -= offsets.mean()
    return norm(offsets) / np.sqrt(len(values))


_CENTRES: dict[Formula, Statistic] = {
    "standard_score": np.mean,
    "from_mean": np.mean,
    "min_max": np.min,
    "from_maximum": np.max,
}
_SPREADS: dict[Formula, Statistic] = {
    "standard_score": deviation,
    "over_deviation": deviation,
    "over_range": np.ptp,
    "from_mean": np.ptp,
    "min_max": np.ptp,
    "from_maximum": np.ptp,
}
_QUOTIENTS: dict[Formula, Statistic] = {
    "over_maximum": np.max,
    "over_minimum": np.min,
    "over_mean": np.mean,
    "over_sum": np.sum,
    "over_sum_of_squares": lambda values: norm(values) ** 2,
    "over_norm": norm,
}


@dataclass(frozen=True)
class Indicator:
    """A column, and which of its values are good."""

    name: str
    destimulant: bool = False
    nominal: tuple[float, float] | None = None  # a nominant's best values, from and to

    @property
    def kind(self) -> str:
        return "nominant" if self.nominal else "destimulant" if self.destimulant else "stimulant"

    def turned(self, values: Vector, by_ratio: bool = False) -> Vector:
        """So that more is better: by differences, or by ratios, which keep values positive."""
        if self.nominal is None:
            return (1 / values if by_ratio else -values) if self.destimulant else values
        best = np.clip(values, *self.nominal)
        if by_ratio:
            low, high = np.minimum(values, best), np.maximum(values, best)
            return np.divide(low, high, out=np.ones(len(values)), where=high != 0)
        return -np.abs(values - best)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scaling:
    """One column's fitted normalisation."""

    indicator: Indicator
    formula: Formula
    centre: float = 0.0
    scale: float = 1.0
    ordered: Vector | None = None  # for ranks, the base's turned values

    def check(self, values: Vector, rows: IntVector) -> None:
        """Refuse values that the formula would put out of order, or out of range."""
        name, formula = self.indicator.name, self.formula
        if formula in _QUOTIENTS:
            _require_ratio_scale(self.indicator, formula, values, rows)
        ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
        with np.errstate(over="ignore"):
            if self.ordered is None and np.isinf(self.apply(ends)).any():
                raise _out_of_range(name, formula)

    def apply(self, values: Vector) -> Vector:
        turned = self.indicator.turned(values, self.formula in _QUOTIENTS)
        if self.ordered is not None:
            return _midranks(turned, self.ordered)
        normalized = turned - self.centre
        normalized /= self.scale
        return normalized


def fit_scalings(
    indicators: Sequence[Indicator],
    columns: Sequence[Vector],
    formula: Formula,
    rows: IntVector,
    base: IntVector | slice = slice(None),
    median: Vector | None = None,
) -> list[Scaling]:
    """Fit on the `base` rows, which may have gaps, and refuse what would fail on any row.

    `rows` numbers the rows for messages. `median` is the base's Weber median, if that is known.
    """
    by_ratio = formula in _QUOTIENTS
    pairs = list(zip(indicators, columns, strict=True))
    for indicator, values in pairs if by_ratio else []:
        _require_ratio_scale(indicator, formula, values, rows)
    with np.errstate(over="ignore", invalid="ignore"):
        turned = [indicator.turned(values[base], by_ratio) for indicator, values in pairs]
        if formula == "weber" and median is None:
            median = complete_median(indicators, turned)
        scalings = [
            _fit(Scaling(indicator=indicator, formula=formula), observed(values), centre)
            for indicator, values, centre in zip(
                indicators, turned, np.zeros(len(pairs)) if median is None else median, strict=True
            )
        ]
    for scaling, values in zip(scalings, columns, strict=True):
        scaling.check(values, rows)
    return scalings


def complete_median(indicators: Sequence[Indicator], turned: Sequence[Vector]) -> Vector:
    """The Weber median of the complete rows."""
    columns = np.array(turned)
    if (gaps := np.isnan(columns).any(axis=0)).all():
        detail = "The Weber median needs complete rows, and the base has none. Fill in the gaps."
        raise InputError("too_few_rows", detail, parameter="formula")
    columns = columns[:, ~gaps] if gaps.any() else columns
    if not (finite := np.isfinite(np.ptp(columns, axis=1))).all():
        raise _out_of_range(indicators[int(finite.argmin())].name, "weber")
    return weber_median(columns)


def observed(values: Vector) -> Vector:
    gaps = np.isnan(values)
    return values[~gaps] if gaps.any() else values


def _fit(blank: Scaling, values: Vector, median: float) -> Scaling:
    name, formula = blank.indicator.name, blank.formula
    if not len(values):
        detail = f"Column '{name}' has no value to normalise by. Leave it out of 'columns'."
        raise InputError("empty_column", detail, column=name)
    if formula == "rank":
        return replace(blank, ordered=np.sort(values))
    if formula == "weber":
        centre, scale = median, _weber_scale(values, median)
    else:
        centre = _CENTRES[formula](values) if formula in _CENTRES else 0.0
        scale = (_SPREADS | _QUOTIENTS)[formula](values)
    if scale == 0 and not (formula == "over_sum_of_squares" and values.any()):
        cause = "half of its values or more are at the median" if formula == "weber" else None
        cause = cause or ("it holds 0" if formula in _QUOTIENTS else "it does not vary")
        detail = (
            f"'{formula}' would divide {blank.indicator.kind} '{name}' by zero, since {cause}. "
            "Leave the column out, or choose another formula, such as 'rank'."
        )
        raise InputError("division_by_zero", detail, parameter="formula", column=name)
    if not (np.isfinite(centre) and np.finfo(float).tiny < scale < np.inf):
        raise _out_of_range(name, formula)
    return replace(blank, centre=float(centre), scale=float(scale))


def _weber_scale(values: Vector, median: float) -> float:
    spread, reach = middle(np.abs(values - median)), np.ptp(values)
    if spread <= _WEBER_ROUNDING * reach or not reach:
        # If most values are equal, so small a spread is only the median's rounding.
        spread *= middle(np.abs(values - middle(values))) > 0
    return float(_NORMAL_MAD * spread)


def _require_ratio_scale(
    indicator: Indicator, formula: Formula, values: Vector, rows: IntVector
) -> None:
    name, remedy = indicator.name, "Choose a formula that takes any sign, such as 'min_max'."
    if indicator.nominal and indicator.nominal[1] <= 0:
        detail = f"'{formula}' needs a nominal value above 0 for column '{name}'. {remedy}"
        raise InputError("division_by_zero", detail, parameter="nominants", column=name)
    if (negative := values < 0).any():
        row = int(rows[negative.argmax()])
        detail = (
            f"Column '{name}' is negative in row {row}, and '{formula}' is a ratio, which "
            f"negative values can turn upside down. {remedy}"
        )
        raise InputError("order_reversed", detail, parameter="formula", column=name, row=row)
    if indicator.destimulant and (zero := values == 0).any():
        row = int(rows[zero.argmax()])
        detail = f"'{formula}' inverts destimulant '{name}', which is 0 in row {row}. {remedy}"
        raise InputError("division_by_zero", detail, parameter="formula", column=name, row=row)


def _out_of_range(name: str, formula: Formula) -> InputError:
    detail = f"Column '{name}' is too large or too small for '{formula}'. Change its unit."
    return InputError("out_of_range", detail, parameter="formula", column=name)


def _midranks(values: Vector, ordered: Vector) -> Vector:
    """Ties share their mean rank; a value that `ordered` lacks falls between its neighbours'."""
    order = np.argsort(values)  # searching in order is several times faster
    rising = values[order]
    ranks = np.empty(len(values))
    ranks[order] = (ordered.searchsorted(rising) + ordered.searchsorted(rising, "right") + 1) / 2
    ranks[np.isnan(values)] = np.nan
    return ranks
