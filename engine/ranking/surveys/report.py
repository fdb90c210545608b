"""What `randomized_response` reports."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.charts import MUTED, Chart, category, figure, layer, line_chart, panel, quantity
from engine.core.report import Columns, Notice, Report, RowCounts, chart, table
from engine.core.runner import checkpoint
from engine.ranking.surveys.design import Survey

Verdict = Literal["helps", "may_harm", "harms"]

_ESTIMATORS = ("shrunken_first", "shrunken_second", "shrunken")
_MULTIPLIERS = (25, 50, 75)  # percent
_TRIED_H = (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)
_LOGARITHMIC = {"type": "log", "nice": False, "padding": 10}
_CHECKS = 21  # proportions across the interval at which shrinking is judged


class SurveySummary(RowCounts):
    yes: int
    """The number who answered yes."""
    estimate: float
    """The proportion with the attribute, by maximum likelihood: always between 0 and 1."""
    lower: float
    """The lower end of the interval for the proportion."""
    upper: float
    """With `lower`, an interval that covers the truth at least as often as `confidence` says."""
    standard_error: float
    """Of the unbiased value."""
    unbiased: float
    """The estimate before it is held between 0 and 1; for averaging over surveys."""
    shrunken_first: float
    """Singh and Mathur's (4.3), with h = 1, held between 0 and 1."""
    shrunken_second: float
    """Their (4.5), with h = n / (n - 1)."""
    shrunken: float
    """Their (4.6), with the given `h`."""
    shrinking: Verdict
    """Whether `shrunken` has a larger mean squared error than `estimate`: if the estimate is the
    truth (`harms`), somewhere in the interval (`may_harm`), or nowhere in it (`helps`)."""
    sample_size: int
    """The answers needed for `margin`, at the least favourable proportion in the interval."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SurveyReport(Report):
    survey: Survey
    warner: Survey  # the same device and sample under Warner's design
    yes: int
    rows_dropped: int
    h: float
    confidence: float
    margin: float
    proportions: Vector
    interval: tuple[float, float]  # unclipped
    sample_sizes: Callable[[Vector], IntVector]

    def summary(self) -> SurveySummary:
        survey, share = self.survey, self.yes / self.survey.n
        lower, upper = self._limits
        shrunken = survey.shrunken(share, self._h).clip(0, 1) + 0.0
        hardest = np.clip([survey.unbiased(0.5)], lower, upper)
        return SurveySummary(
            rows_used=survey.n,
            rows_dropped=self.rows_dropped,
            yes=self.yes,
            estimate=self._estimate,
            lower=lower,
            upper=upper,
            standard_error=np.sqrt(survey.variance(share) * survey.n / (survey.n - 1)),
            unbiased=survey.unbiased(share),
            **dict(zip(_ESTIMATORS, shrunken, strict=True)),
            shrinking=self._verdict,
            sample_size=int(self.sample_sizes(hardest)[0]),
        )

    def headline(self) -> str:
        if self._contradicted:
            return (
                f"{self.yes:,} of {self.survey.n:,} said yes, which no proportion makes likely "
                "under this design."
            )
        lower, upper = self._limits
        return (
            f"An estimated {self._estimate:.1%} have the attribute "
            f"({100 * self.confidence:g}% interval {lower:.1%} to {upper:.1%})."
        )

    def warnings(self) -> list[Notice]:
        notices, unbiased = [], self.survey.unbiased(self.yes / self.survey.n)
        if self._contradicted:
            detail = (
                "No proportion from 0 to 1 makes this many yes answers likely, so neither the "
                "estimate nor its interval can be trusted. Check 'design' and 'p', and whether "
                "the respondents followed the device."
            )
            notices.append(Notice(code="answers_contradict_design", detail=detail))
        elif not np.isclose(1 + unbiased, 1 + self._estimate, rtol=1e-12, atol=0):
            detail = f"The unbiased formula gives {unbiased:.3g}, which no proportion can be."
            notices.append(Notice(code="estimate_at_limit", detail=detail))
        if self._verdict != "helps":
            where = "at the estimate" if self._verdict == "harms" else "in part of the interval"
            detail = (
                f"Shrinking with h = {self.h:g} raises the mean squared error {where}. "
                "Report 'estimate', not 'shrunken'."
            )
            notices.append(Notice(code=f"shrinking_{self._verdict}", detail=detail))
        return notices

    @table("efficiency")
    def efficiency(self) -> Columns:
        """Each shrunken estimator's exact mean squared error at each true proportion, and its
        efficiency in percent against the design's unbiased estimator and against Warner's: all
        unclipped, as in the paper. `clipped_efficiency` compares the estimates as reported."""
        unclipped, clipped = self._errors
        errors, grid = unclipped[:, 1:4], self.proportions[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            warner = self.warner.variance(self.warner.chance_of_yes(grid))
        return {
            "proportion": self.proportions.repeat(3),
            "estimator": list(_ESTIMATORS) * len(grid),
            "h": np.tile(self._h, len(grid)),
            "mse": errors.ravel(),
            "efficiency": _percent(unclipped[:, :1], errors).ravel(),
            "efficiency_vs_warner": _percent(warner, errors).ravel(),
            "clipped_efficiency": _percent(clipped[:, :1], clipped[:, 1:4]).ravel(),
        }

    @table("planning")
    def planning(self) -> Columns:
        """For each true proportion: the answers needed for `margin`; the best h of 0 and the powers
        of 2 up to 64; and, for a fixed multiplier of the unbiased estimate, the best one with its
        error, the lowest that does no harm, and the efficiency in percent of 0.25, 0.5 and 0.75."""
        chances, squares = self.survey.chance_of_yes(self.proportions), self.proportions**2
        variances = self.survey.variance(chances)
        best = _percent(squares, squares + variances) / 100
        clipped = np.delete(self._errors[1], [1, 2, 3], axis=1)
        fixed = {
            f"efficiency_at_{percent}": _percent(
                variances, (percent / 100) ** 2 * variances + (1 - percent / 100) ** 2 * squares
            )
            for percent in _MULTIPLIERS
        }
        return {
            "proportion": self.proportions,
            "chance_of_yes": chances,
            "variance": variances,
            "sample_size": self._needed,
            "best_h": np.array([0, *_TRIED_H])[clipped.argmin(axis=1)],
            "best_multiplier": best,
            "least_mse": best * variances,
            "lowest_multiplier": np.maximum(2 * best - 1, 0),
            **fixed,
        }

    @chart("efficiency")
    def efficiency_chart(self) -> Chart:
        """Where shrinking helps and where it harms, with the interval shaded."""
        clipped, grid = self._errors[1], self.proportions
        curves = {
            "proportion": np.tile(grid, 2),
            "estimator": ["h = 1"] * len(grid) + [f"h = {self.h:g}"] * len(grid),
            "efficiency": _percent(clipped[:, 0], clipped[:, [1, 3]].T).ravel(),
        }
        x, (lower, upper) = "True proportion (the interval is shaded)", self._limits
        y = quantity("efficiency", "Efficiency against the plain estimate (%)", scale=_LOGARITHMIC)
        band = {"type": "rect", "color": MUTED, "opacity": 0.3}
        layers = (
            layer(
                band,
                {"lower": [lower], "upper": [upper]},
                x=quantity("lower", x),
                x2={"field": "upper"},
            ),
            layer({"type": "rule", "strokeDash": [4, 4]}, {"efficiency": [100]}, y=y),
            layer("line", curves, x=quantity("proportion", x), y=y, color=category("estimator")),
        )
        return figure(panel("Shrinking helps above 100% and harms below", *layers))

    @chart("sample_size")
    def sample_size_chart(self) -> Chart:
        """The answers needed for `margin`, at each true proportion."""
        return line_chart(
            f"Answers needed for a margin of {self.margin:g}",
            {"proportion": self.proportions, "answers": self._needed},
            quantity("proportion", "True proportion"),
            quantity("answers", "Answers", zero=True),
        )

    @property
    def _h(self) -> Vector:
        return np.array([1, self.survey.n / (self.survey.n - 1), self.h])

    @property
    def _estimate(self) -> float:
        return min(1.0, max(0.0, self.survey.unbiased(self.yes / self.survey.n)))

    @property
    def _contradicted(self) -> bool:
        return self.interval[1] < 0 or self.interval[0] > 1

    @property
    def _limits(self) -> list[float]:
        return [min(1.0, max(0.0, end)) for end in self.interval]

    @cached_property
    def _needed(self) -> IntVector:
        return self.sample_sizes(self.proportions)

    @cached_property
    def _verdict(self) -> Verdict:
        lower, upper = self._limits
        truths = np.append(self._estimate, np.linspace(lower, upper, _CHECKS))
        plain, shrunken = self._errors_at(truths, np.array([0, self.h]))[1].T
        harmed = shrunken > plain
        return "harms" if harmed[0] else "may_harm" if harmed.any() else "helps"

    @cached_property
    def _errors(self) -> tuple[Matrix, Matrix]:
        """A row per proportion; columns for h = 0, the three estimators, and each h tried."""
        return self._errors_at(self.proportions, np.array([0, *self._h, *_TRIED_H]))

    def _errors_at(self, proportions: Vector, h: Vector) -> tuple[Matrix, Matrix]:
        errors = np.empty((2, len(proportions), len(h)))
        for row, proportion in enumerate(proportions):
            checkpoint()
            errors[:, row] = self.survey.errors(proportion, h)
        return errors[0], errors[1]


def _percent(part: Matrix, whole: Matrix) -> Matrix:
    """NaN where there is no such ratio, as when neither estimator can err."""
    with np.errstate(all="ignore"):
        ratios = 100 * part / whole
    return np.where(np.isfinite(ratios), ratios, np.nan)
