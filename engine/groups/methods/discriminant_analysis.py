"""Discriminant analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine.core.arrays import IntVector, Vector
from engine.core.charts import ACCENT, MAIN, Chart, category, figure, layer, panel, quantity
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice, Report, chart, table
from engine.core.runner import Runner
from engine.groups.effort import fold_seconds, rotation_seconds
from engine.groups.inputs import GroupedMethod, Groups
from engine.groups.report import GroupCounts, levels_at
from engine.groups.rules import DiscriminantModel

if TYPE_CHECKING:
    from engine.groups.discrimination import Discrimination

_MODELS = ["equal", "proportional", "common", "separate"]
_MOST_ROWS_ONE_BY_ONE, _FOLDS = 200, 10
_MOST_GROUPS_LABELLED = 15


class Inputs(NamedTuple):
    groups: Groups
    models: list[str]
    notices: list[Notice]


class DiscriminantSummary(GroupCounts):
    covariance: str
    """The model in use."""
    error_rate: float
    """The share of rows that are misallocated when they have no part in the fit, with the groups
    as frequent as their priors."""
    standard_error: float
    """Binomial, of `error_rate`."""
    errors: int
    """The number of those rows, each counted as often as its frequency weight."""
    resubstitution_errors: int
    """Rows that the fit to all rows misallocates: too few, as a guide to new ones."""
    baseline_error_rate: float
    """Of always guessing the group that is likeliest beforehand."""
    folds: int


@dataclass(frozen=True, eq=False, kw_only=True)
class DiscriminantReport(Report):
    groups: Groups
    fit: "Discrimination"
    priors: Vector
    folds: int
    notices: list[Notice]

    @property
    def held_out(self) -> IntVector:
        return self.fit.held_out[self.fit.chosen]

    @cached_property
    def errors(self) -> IntVector:
        """Of each model."""
        rows, copies = self.fit.pieces
        return (self.fit.held_out != self.groups.grouped.codes[rows]) @ copies.astype(np.int64)

    def summary(self) -> DiscriminantSummary:
        grouped, rate = self.groups.grouped, self.fit.error_rates[self.fit.chosen]
        allocated = self.fit.rule.log_odds(grouped.points).argmax(axis=0)
        return DiscriminantSummary(
            **self.groups.counted(),
            covariance=self.fit.models[self.fit.chosen],
            error_rate=rate,
            standard_error=np.sqrt(rate * max(1 - rate, 0) / self.fit.effective_size),
            errors=self.errors[self.fit.chosen],
            resubstitution_errors=int((allocated != grouped.codes) @ grouped.copies),
            baseline_error_rate=1 - self.priors.max(),
            folds=self.folds,
        )

    def headline(self) -> str:
        return (
            f"With {self.fit.models[self.fit.chosen]} covariances, "
            f"{self.fit.error_rates[self.fit.chosen]:.1%} of rows left out of the fit go to the "
            f"wrong group, against {1 - self.priors.max():.1%} by guessing."
        )

    def warnings(self) -> list[Notice]:
        return [*self.groups.cloud.notices, *self.notices]

    def model(self) -> DiscriminantModel:
        units, levels = self.groups.cloud.units, self.groups.levels
        return DiscriminantModel(units=units, levels=levels, **self.fit.rule._asdict())

    @table("assignments", data=["predicted"])
    def assignments_table(self) -> Columns:
        """Each row's group, its allocation and posteriors, and where it goes when left out."""
        rows = self.fit.pieces.rows
        first = np.flatnonzero(np.diff(rows, prepend=-1))
        return {
            "row": self.groups.cloud.rows,
            "group": levels_at(self.groups, self.groups.grouped.codes),
            **self.model().allocate(self.groups.grouped.points),
            "cross_validated": levels_at(self.groups, self.held_out[first]),
        }

    @table("models")
    def models_table(self) -> Columns:
        """The cross-validated errors of each model that was tried."""
        return {
            "covariance": self.fit.models,
            "errors": self.errors,
            "error_rate": self.fit.error_rates,
            "chosen": np.arange(len(self.fit.models)) == self.fit.chosen,
        }

    @cached_property
    def confusion(self) -> Columns:
        grouped, count = self.groups.grouped, len(self.groups.levels)
        rows, copies = self.fit.pieces
        cells = grouped.codes[rows] * count + self.held_out
        weights = (grouped.weights / grouped.copies)[rows] * copies
        found = np.flatnonzero(counts := np.bincount(cells, copies))
        return {
            "group": levels_at(self.groups, found // count).to_pylist(),
            "predicted": levels_at(self.groups, found % count).to_pylist(),
            "rows": counts[found].astype(np.int64),
            "share": np.bincount(cells, weights)[found] / grouped.totals[found // count],
        }

    @table("confusion")
    def confusion_table(self) -> Columns:
        """Where each group's rows go under cross-validation; `share` is of the group."""
        return self.confusion

    @chart("confusion")
    def confusion_chart(self) -> Chart:
        """Where each group's rows go under cross-validation."""
        levels = self.groups.levels
        x = category("predicted", "Allocated to", scale={"domain": levels})
        y = category("group", "True group", scale={"domain": levels})
        scale = {"domain": [0, 1], "range": ["#edf2f7", "#63b3ed"]}
        shade = quantity("share", "Share of the group", scale=scale, legend={"format": "%"})
        layers = [layer("rect", self.confusion, x=x, y=y, color=shade)]
        if len(levels) <= _MOST_GROUPS_LABELLED:
            text = {"type": "text", "color": "black"}
            layers.append(layer(text, self.confusion, x=x, y=y, text={"field": "rows"}))
        side = min(70 * len(levels), 560)
        return figure(panel("Cross-validated allocations", *layers, width=side, height=side))

    @chart("models")
    def models_chart(self) -> Chart | None:
        """Each model's cross-validated error rate."""
        if len(self.fit.models) == 1:
            return None
        bars = layer(
            "bar",
            self.models_table(),
            x=quantity("error_rate", "Error rate", zero=True, axis={"format": ".1%"}),
            y=category("covariance"),
            color=category(
                "chosen", "Chosen", scale={"domain": [True, False], "range": [ACCENT, MAIN]}
            ),
        )
        return figure(panel("Errors by model of the covariances", bars, height=120))


class DiscriminantAnalysis(GroupedMethod):
    """Learns to allocate rows to known groups, each taken as normal, and says how often it errs
    on rows that it has not seen."""

    about: ClassVar[About] = About(
        name="discriminant_analysis",
        title="Discriminant analysis",
        question="To which of my groups does a new row belong?",
        sources=["Krzanowski, section 5.1.1"],
        example=Example("iris", {"group": "Species"}),
    )

    covariance: Literal["auto", "equal", "proportional", "common", "separate"] = "auto"
    """The groups' covariance matrices are `equal` (the linear rule), `proportional`, have `common`
    principal components, or are `separate` (the quadratic rule). `auto` takes the simplest whose
    cross-validated error is within a standard error of the least."""
    priors: Literal["proportional", "equal"] = "proportional"
    """How likely each group is beforehand: as in the data, or all alike."""
    folds: int | None = Field(default=None, ge=2)
    """Of the cross-validation. By default up to 200 rows are left out one by one, and more in 10
    folds."""
    standardize: bool = True
    """First give every column variance 1. Only the model `common` depends on units."""

    def fold_count(self, rows: int) -> int:
        return min(self.folds or (rows if rows <= _MOST_ROWS_ONE_BY_ONE else _FOLDS), rows)

    @property
    def models(self) -> list[str]:
        return _MODELS if self.covariance == "auto" else [self.covariance]

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        # Small groups leave `auto` only one model.
        models = self.models if rows > groups * width else self.models[:1]
        copies = 1
        if self.weights and self.weight_kind == "frequency":
            copies = int(min(max(profile.column(self.weights).maximum or 1, 1), 2**53))
        folds = max(self.fold_count(rows), self.fold_count(rows * copies), 1)
        pieces = rows * min(copies, folds)
        seconds = (folds + 2) * fold_seconds(pieces / folds, groups, width, models)
        seconds += 4 * ("common" in models) * rotation_seconds(groups, width)
        return self.moments_cost(
            profile,
            seconds,
            4 * rows * groups + 16 * pieces,
            "columns or 'folds', or 'covariance' 'equal'",
        )

    def check(self, data: Dataset) -> Inputs:
        groups = self.groups(data, standardize=self.standardize or "common" not in self.models)
        sizes = np.bincount(groups.grouped.codes, groups.grouped.copies)
        if (alone := np.flatnonzero(sizes < 2)).size:
            detail = (
                f"Cross-validation needs two rows of each group, but there is one of "
                f"{quoted(groups.names[at] for at in alone)}. Merge small groups or leave them out."
            )
            raise InputError("group_too_small", detail, parameter="group")
        groups.require_pooled_rank()
        try:
            if self.covariance != "equal":
                groups.require_full_rank(", or set 'covariance' to 'equal'")
        except InputError as error:
            if self.covariance != "auto":
                raise
            detail = f"Only equal covariances were tried. {error.detail}"
            return Inputs(groups, ["equal"], [Notice(code=error.code, detail=detail)])
        return Inputs(groups, self.models, [])

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> DiscriminantReport:
        from engine.groups.discrimination import discriminate

        groups, models, notices = inputs
        shares, folds = groups.grouped.shares, self.fold_count(int(groups.grouped.copies.sum()))
        priors = shares if self.priors == "proportional" else np.full_like(shares, 1 / len(shares))
        fit = discriminate(groups.grouped, models, priors, folds, seed, runner)
        return DiscriminantReport(
            groups=groups, fit=fit, priors=priors, folds=folds, notices=notices
        )
