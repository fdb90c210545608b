"""Canonical variates, and the orthogonal components that stand in for them."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from engine.components.declarations import Dimensions
from engine.components.factors import Spectrum
from engine.core.arrays import Matrix
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import Columns, Notice
from engine.core.runner import Runner
from engine.groups.inputs import GroupedMethod, Groups, Standardize
from engine.groups.moments import COLLINEAR
from engine.groups.report import GroupCounts, GroupedReport, levels_at
from engine.groups.separation import Kind, Roots, Separation, roots_of, separating_components

_UNIT_FREE = ("canonical", "discriminant_pca")


class Inputs(NamedTuple):
    groups: Groups
    roots: Roots


class SeparationSummary(GroupCounts):
    dimensions: int
    eigenvalues: list[float]
    """Each axis's sum of squares between the groups over that within them."""
    share: float
    """Of the separation in all the columns, the trace of W⁻¹B, that the axes hold together."""
    wilks_lambda: float
    """det W / det(W + B) of the scores: near 0 if the groups lie far apart."""
    within_rank: int
    """The number of directions in which rows vary within their groups."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SeparationReport(GroupedReport):
    roots: Roots
    fit: Separation

    @property
    def coefficients(self) -> Matrix:
        return self.fit.coefficients * self.groups.unit

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.fit.gains, self.fit.total)

    def summary(self) -> SeparationSummary:
        return SeparationSummary(
            **self.groups.counted(),
            dimensions=len(self.fit.ratios),
            eigenvalues=self.fit.ratios.tolist(),
            share=self.spectrum.shares.sum(),
            wilks_lambda=self.fit.wilks_lambda,
            within_rank=len(self.roots.within),
        )

    def headline(self) -> str:
        ratio, leading = self.fit.ratios[0], self.spectrum.leading("the groups' separation")
        return f"{leading}; {ratio / (1 + ratio):.1%} of the first's variance is between groups."

    def warnings(self) -> list[Notice]:
        rank, freedom = len(self.roots.within), self.roots.freedom
        findings = {
            "singular_within": rank < len(self.groups.columns)
            and f"Within groups, the {len(self.groups.columns)} columns vary in only {rank} "
            "directions, and separation is measured in those.",
            "few_rows": freedom < 2 * rank
            and "With so few rows for the columns, even arbitrary groups can be separated. Check "
            "the picture on new rows.",
        }
        found = [Notice(code=code, detail=detail) for code, detail in findings.items() if detail]
        return [*super().warnings(), *found]

    def eigenvalue_details(self) -> Columns:
        ratios, isolated = self.fit.ratios, self.fit.isolated
        return {
            "eigenvalue": ratios,
            "f_ratio": ratios * self.roots.freedom / (len(self.groups.levels) - 1),
            "canonical_correlation": np.sqrt(ratios / (1 + ratios)),
        } | ({"isolated_group": levels_at(self.groups, isolated)} if len(isolated) else {})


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
        return Cost(
            seconds=0.01
            + rows * (3e-7 + 3e-8 * (width + kept))
            + side * width * (1e-10 * rows + 2e-9 * side + 1e-9 * kept)
            + 2e-9 * kept * groups * width * min(groups, width),
            memory=8.0 * (rows * (5 * width + 4 * kept + 8) + 8 * side * width),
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
        return SeparationReport(cloud=groups.cloud, groups=groups, roots=roots, fit=fit)


def _refuse_perfect_separation(groups: Groups, roots: Roots) -> None:
    """Redundant columns do no harm, unless the means differ where the rows do not vary."""
    basis = np.linalg.qr((roots.within / roots.spreads).T).Q
    between = roots.between / roots.spreads
    missed = np.square(between - between @ basis @ basis.T).sum(axis=0)
    if missed.sum() > COLLINEAR * (1 + np.square(between).sum()):
        groups.require_pooled_rank()
