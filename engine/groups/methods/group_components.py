"""Canonical variates, and the orthogonal components that stand in for them."""

from typing import ClassVar, NamedTuple

import numpy as np

from engine.components.declarations import Dimensions
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.maps import drawing_seconds
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.groups.inputs import GroupedMethod, Groups, Standardize
from engine.groups.moments import COLLINEAR
from engine.groups.separation import Kind, Roots, roots_of, separating_components
from engine.groups.separation_report import SeparationReport

_UNIT_FREE = ("canonical", "discriminant_pca")


class Inputs(NamedTuple):
    groups: Groups
    roots: Roots


class GroupComponents(GroupedMethod):
    """Finds the combinations of columns along which known groups lie furthest apart, compared
    with the spread inside them, and scores each row."""

    about: ClassVar[About] = About(
        name="group_components",
        title="Components that separate groups",
        question="In which directions do my groups differ most?",
        sources=["Krzanowski, sections 2 and 4"],
        example=Example("iris", {"group": "Species"}),
    )

    kind: Kind = "canonical"
    """`canonical` variates have uncorrelated scores. `orthogonal` ones are at right angles, so the
    picture is undistorted; they also work with more columns than rows. `reordered` sorts the
    principal components; `discriminant_pca` ignores correlations within groups; `pls` is partial
    least squares on the groups' indicators; `extreme` sets one group at a time apart."""
    dimensions: Dimensions = 5
    standardize: Standardize = False

    def cost(self, profile: Profile) -> Cost:
        rows, width, groups = self.shape(profile)
        side = min(rows, width)
        kept = min(self.dimensions, side)
        # Each axis of these kinds takes a decomposition of the groups' means.
        steps = kept if self.kind in ("orthogonal", "pls") else 1
        return Cost(
            seconds=2.5e-3
            + drawing_seconds(rows)
            + 7e-5 * groups
            + 1.5e-5 * width
            + rows * (1.2e-7 + 1.2e-8 * (width + kept))
            + side * width * (3e-11 * rows + 2e-10 * side + 2e-10 * kept)
            + 7e-10 * steps * groups * width * min(groups, width),
            memory=2e7 + 8.0 * (rows * (5 * width + 4 * kept + 8) + 8 * side * width),
            remedy="Choose fewer columns or 'dimensions'.",
        )

    def check(self, data: Dataset) -> Inputs:
        groups = self.groups(data, standardize=self.standardize or self.kind in _UNIT_FREE)
        if self.kind == "canonical":
            groups.require_freedom(", or set 'kind' to 'orthogonal'")
        roots = roots_of(groups.grouped)
        if (flat := ~roots.within.any(axis=0) & roots.between.any(axis=0)).any():
            name = groups.columns[flat.argmax()]
            detail = (
                f"Column '{name}' is constant within every group, so it separates them infinitely "
                "well. Leave it out, or add rows if each group has only one."
            )
            raise InputError("singular_covariance", detail, parameter="columns", column=name)
        if self.kind == "canonical" and len(roots.within) < len(groups.columns):
            _refuse_perfect_separation(groups, roots)
        return Inputs(groups, roots)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> SeparationReport:
        groups, roots = inputs
        fit = separating_components(roots, self.kind, self.dimensions)
        return SeparationReport(cloud=groups.cloud, groups=groups, fit=fit)


def _refuse_perfect_separation(groups: Groups, roots: Roots) -> None:
    """Redundant columns do no harm, unless the means differ where the rows do not vary."""
    basis = np.linalg.qr((roots.within / roots.spreads).T).Q
    between = roots.between / roots.spreads
    missed = np.square(between - between @ basis @ basis.T).sum(axis=0)
    if missed.sum() > COLLINEAR * (1 + np.square(between).sum()):
        groups.require_pooled_rank()
