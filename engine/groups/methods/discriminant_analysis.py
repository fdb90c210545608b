"""Discriminant analysis."""

from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Notice
from engine.core.runner import Runner
from engine.groups.discriminant_report import DiscriminantReport
from engine.groups.effort import CHOSEN_STARTS, FOLD_SWEEPS, fold_seconds, rotation_seconds
from engine.groups.inputs import GroupedMethod, Groups

_MODELS = ["equal", "proportional", "common", "separate"]
_MOST_ROWS_ONE_BY_ONE, _FOLDS = 200, 10


class Inputs(NamedTuple):
    groups: Groups
    models: list[str]
    notices: list[Notice]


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
        seconds += 6e-4 + rows * (8e-8 + 1.5e-8 * groups)
        if "common" in models:
            seconds += CHOSEN_STARTS * rotation_seconds(groups, width, FOLD_SWEEPS)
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
