"""Simultaneous component analysis."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from engine.components.declarations import Dimensions
from engine.core.arrays import Cube, Matrix
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.maps import drawing_seconds
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import counted
from engine.core.runner import Runner
from engine.groups.effort import ascent_seconds
from engine.groups.inputs import GroupedMethod, Groups
from engine.groups.moments import COLLINEAR, correlations_of, variances_of
from engine.groups.simultaneous import Constraint, simultaneous_components
from engine.groups.simultaneous_report import SimultaneousReport


class Inputs(NamedTuple):
    groups: Groups
    covariances: Cube
    scales: Matrix


class SimultaneousComponents(GroupedMethod):
    """Finds components that mean the same in every group and rebuild as much as possible of the
    variation within each."""

    about: ClassVar[About] = About(
        name="simultaneous_components",
        title="Simultaneous components",
        question="Can one set of components summarise all my groups, and at what cost?",
        sources=["Krzanowski, section 5"],
        example=Example("iris", {"group": "Species"}),
    )

    constraint: Constraint = "weights"
    """What the groups share: the `weights` that give the scores, the `structure` (covariances of
    columns with scores), the `pattern` that rebuilds the columns, or `none`."""
    dimensions: Dimensions = 2
    standardize: bool = True
    """Give every column variance 1 within each group. Otherwise they are only centred there."""
    starts: int = Field(default=10, ge=1, le=10_000)
    """From how many sets of components to search for common weights or structure."""

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        dimensions = min(self.dimensions, width)
        starts = self.starts * (self.constraint in ("weights", "structure"))
        seconds = starts * (1.5 * ascent_seconds(groups, width, dimensions) + 2e-10 * width**3)
        seconds += 1e-3 + drawing_seconds(rows)
        return self.moments_cost(profile, seconds, 2 * rows * dimensions, "columns or 'starts'")

    def check(self, data: Dataset) -> Inputs:
        groups = self.groups(data, standardize=self.standardize)
        dimensions = min(self.dimensions, len(self.columns))
        groups.require_rows(dimensions + 1, ", or lower 'dimensions'")
        if self.constraint == "structure":
            groups.require_full_rank(", or choose another 'constraint'")
        moments = groups.grouped.moments
        covariances = moments.covariances * (moments.freedom / moments.sizes)[:, None, None]
        correlations, scales = correlations_of(covariances), np.sqrt(variances_of(covariances))
        ranks = (np.linalg.eigvalsh(correlations) > COLLINEAR).sum(axis=1)
        if ranks.min() < dimensions:
            detail = (
                f"Group '{groups.names[ranks.argmin()]}' varies in only "
                f"{counted(int(ranks.min()), 'direction')}. Lower 'dimensions', or leave it out."
            )
            raise InputError("singular_covariance", detail, parameter="dimensions")
        if not self.standardize:
            return Inputs(groups, covariances, np.ones_like(scales))
        return Inputs(groups, correlations, np.where(scales > 0, scales, np.inf))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> SimultaneousReport:
        fit = simultaneous_components(
            inputs.covariances,
            inputs.groups.grouped.shares,
            min(self.dimensions, len(self.columns)),
            self.constraint,
            self.starts,
            seed,
            runner,
        )
        return SimultaneousReport(
            **inputs._asdict(), fit=fit, group=self.group, constraint=self.constraint
        )
