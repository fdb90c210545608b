"""What `group_components` reports."""

from dataclasses import dataclass

import numpy as np

from engine.components.factors import Spectrum
from engine.core.arrays import Matrix
from engine.core.report import Columns, Notice, notices_of
from engine.groups.report import GroupCounts, GroupedReport, levels_at
from engine.groups.separation import Separation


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
            within_rank=len(self.fit.roots.within),
        )

    def headline(self) -> str:
        ratio, leading = self.fit.ratios[0], self.spectrum.leading("the groups' separation")
        return f"{leading}; {ratio / (1 + ratio):.1%} of the first's variance is between groups."

    def warnings(self) -> list[Notice]:
        rank, freedom = len(self.fit.roots.within), self.fit.roots.freedom
        findings = {
            "singular_within": rank < len(self.groups.columns)
            and f"Within groups, the {len(self.groups.columns)} columns vary in only {rank} "
            "directions, and separation is measured in those.",
            "few_rows": freedom < 2 * rank
            and "With so few rows for the columns, even arbitrary groups can be separated. Check "
            "the picture on new rows.",
        }
        return [*super().warnings(), *notices_of(findings)]

    def eigenvalue_details(self) -> Columns:
        ratios, isolated = self.fit.ratios, self.fit.isolated
        return {
            "eigenvalue": ratios,
            "f_ratio": ratios * self.fit.roots.freedom / (len(self.groups.levels) - 1),
            "canonical_correlation": np.sqrt(ratios / (1 + ratios)),
        } | ({"isolated_group": levels_at(self.groups, isolated)} if len(isolated) else {})
