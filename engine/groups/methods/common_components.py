"""Flury's common principal components."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.groups.calibration import (
    SIMULATED_CELLS,
    Replicates,
    likely_replicates,
    tail_factor,
)
from engine.groups.common_report import CommonReport
from engine.groups.effort import partial_counts, replicate_seconds, rotation_seconds
from engine.groups.inputs import GroupedMethod, Groups, Standardize


class CommonComponents(GroupedMethod):
    """Finds principal axes that all groups share, each with its own variances, tests whether they
    do, and measures the distances between the groups."""

    about: ClassVar[About] = About(
        name="common_components",
        title="Common principal components",
        question="Do my groups have the same principal components?",
        sources=["Krzanowski, sections 5, 5.1.2 and 5.2"],
        example=Example("iris", {"group": "Species"}),
    )

    estimator: Literal["likelihood", "least_squares"] = "likelihood"
    """Of the axes. The test is the likelihood's in either case."""
    common: int | None = Field(default=None, ge=1)
    """Share only so many components, whichever fit best. By default all are shared."""
    standardize: Standardize = False
    starts: int = Field(default=10, ge=1, le=10_000)
    """From how many sets of axes to search."""
    replicates: Replicates = None

    @model_validator(mode="after")
    def _partial_needs_likelihood(self) -> Self:
        if self.common and self.estimator == "least_squares":
            raise ValueError("'common' needs the estimator 'likelihood'; leave one of them out.")
        return self

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        each = replicate_seconds(groups, width, self.common or width)
        replicates = self.replicates
        if replicates is None:
            replicates = likely_replicates(rows, groups, width, each)
        starts = self.starts * (2 if self.estimator == "least_squares" else 1)
        seconds = starts * rotation_seconds(groups, width) + replicates * each
        for common in partial_counts(width, self.common):
            seconds += 3 * replicate_seconds(groups, width, common)
        seconds += 8e-3 + 3e-8 * rows * width + 2e-7 * groups**2 * width
        cells = 3 * rows * width + 20 * groups**2 + bool(replicates) * SIMULATED_CELLS
        return self.moments_cost(profile, seconds, cells, "columns or 'replicates'")

    def check(self, data: Dataset) -> Groups:
        groups = self.groups(data, standardize=self.standardize, fewest_columns=2)
        if (self.common or 0) > len(self.columns):
            detail = f"{len(self.columns)} columns have only as many components; lower 'common'."
            raise InputError("too_many_dimensions", detail, parameter="common")
        groups.require_full_rank()
        return groups

    def run(self, inputs: Groups, seed: int, runner: Runner) -> CommonReport:
        from engine.groups.common import fit_common

        fit = fit_common(
            inputs.grouped.moments,
            self.common,
            least_squares=self.estimator == "least_squares",
            starts=self.starts,
            tails=runner.once(lambda: tail_factor(inputs.grouped)),
            replicates=self.replicates,
            seed=seed,
            runner=runner,
        )
        return CommonReport(cloud=inputs.cloud, groups=inputs, fit=fit)
