"""Critical angles between groups' principal components, and Schott's test."""

from collections.abc import Collection
from typing import ClassVar, Self

from pydantic import Field

from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.groups.calibration import SIMULATED_CELLS, Replicates, likely_replicates, tail_factor
from engine.groups.effort import schott_seconds
from engine.groups.inputs import GroupedMethod, Groups, Standardize
from engine.groups.subspace_report import SubspaceReport
from engine.groups.subspaces import compare_subspaces


class CompareSubspaces(GroupedMethod):
    """Measures the angles between the groups' first principal components, and tests whether they
    span one subspace."""

    about: ClassVar[About] = About(
        name="compare_subspaces",
        title="Compare groups' principal subspaces",
        question="Do my groups vary most in the same directions?",
        sources=["Krzanowski, sections 3 and 5.2"],
        example=Example("iris", {"group": "Species", "dimensions": 1}),
    )

    dimensions: int | None = Field(default=None, ge=1, le=1000)
    """How many of each group's components to compare. 2 by default, or 1 with two columns."""
    standardize: Standardize = False
    replicates: Replicates = None

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        default = 2 if len(method.columns) > 2 else 1
        return method.model_copy(update={"dimensions": self.dimensions or default})

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        dimensions = min(self.dimensions or 1, width)
        each, replicates = schott_seconds(groups, width, dimensions), self.replicates
        if replicates is None:
            replicates = likely_replicates(rows, groups, width, each)
        cells = 5 * (dimensions * (width - dimensions)) ** 2 + 4 * groups**2 * dimensions
        cells += bool(replicates) * SIMULATED_CELLS
        seconds = 1e-3 + (2 + replicates) * each + 1e-6 * groups**2 * dimensions
        return self.moments_cost(profile, seconds, cells, "columns, 'dimensions' or 'replicates'")

    def check(self, data: Dataset) -> Groups:
        groups = self.groups(data, standardize=self.standardize, fewest_columns=2)
        if (self.dimensions or 1) >= (width := len(self.columns)):
            detail = f"All {width} components span the whole space; set 'dimensions' below {width}."
            raise InputError("too_many_dimensions", detail, parameter="dimensions")
        groups.require_full_rank()
        return groups

    def run(self, inputs: Groups, seed: int, runner: Runner) -> SubspaceReport:
        moments, dimensions = inputs.grouped.moments, self.dimensions or 1
        tails = runner.once(lambda: tail_factor(inputs.grouped))
        found = compare_subspaces(moments, dimensions, self.replicates, seed, runner, tails=tails)
        return SubspaceReport(inputs, found)
