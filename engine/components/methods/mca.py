"""Multiple correspondence analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from engine.components.declarations import ColumnsMethod, Missing, require_codes
from engine.components.factors import Spectrum
from engine.components.inputs import Sample, may_be_codes
from engine.components.report import ComponentReport, ComponentSummary
from engine.core.arrays import Vector
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.method import About, Example
from engine.core.profile import ColumnProfile
from engine.core.report import Columns
from engine.core.runner import Runner

_ROUND_OFF = 1e-10  # of an eigenvalue, which is at most 1


class McaSummary(ComponentSummary):
    adjusted_total: float
    """Greenacre's total: the mean inertia of the two-way tables of different columns."""


@dataclass(frozen=True, eq=False, kw_only=True)
class McaReport(ComponentReport):
    def summary(self) -> McaSummary:
        return McaSummary(**dict(super().summary()), adjusted_total=self._adjusted[1])

    def headline(self) -> str:
        adjusted, total = self._adjusted
        if not total:
            return super().headline()
        whole = f"the association among {len(self.sample.names)} columns"
        return f"{Spectrum(adjusted, total).leading(whole)}, by Greenacre's correction."

    def eigenvalue_details(self) -> Columns:
        adjusted, total = self._adjusted
        return {
            "adjusted_eigenvalue": adjusted,
            "benzecri_share": adjusted / (adjusted.sum() or np.nan),
            "greenacre_share": adjusted / (total or np.nan),
        }

    @cached_property
    def _adjusted(self) -> tuple[Vector, float]:
        """The eigenvalues and their total, less what each column's table with itself adds."""
        eigenvalues, variables = self.fit.eigenvalues, self.sample.variables
        count = len(variables.codes)
        excess = eigenvalues - 1 / count
        if not (excess > _ROUND_OFF).any():
            return 0 * eigenvalues, 0.0
        answered = np.bincount(variables.owners, self.fit.scaling.shares)
        own = (variables.level_counts - answered * (2 - answered)).sum() / count**2
        factor = count / (count - 1)
        adjusted = np.where(excess > _ROUND_OFF, factor * excess, 0) ** 2
        return adjusted, float(factor * (eigenvalues @ eigenvalues - own))


class Mca(ColumnsMethod):
    """Scores rows and levels so that rows with like answers lie together, and each level lies
    amid the rows that chose it. Eigenvalues are those of the indicator matrix, with Benzecri's and
    Greenacre's corrections beside them."""

    about: ClassVar[About] = About(
        name="mca",
        title="Multiple correspondence analysis",
        question="Which answers go together, and where does each respondent stand?",
        sources=["Saporta, P4"],
        example=Example("wg93", {"supplementary": ["sex", "age", "edu"]}),
    )

    columns: list[str] = many_columns(
        "By default every column of text or whole numbers but constants and identifiers."
    )
    missing: Missing = "passive"

    def is_category(self, column: ColumnProfile) -> bool:
        return super().is_category(column) or may_be_codes(column)

    def suits(self, column: ColumnProfile) -> bool:
        return super().suits(column) and self.is_category(column)

    def check(self, data: Dataset) -> Sample:
        columns = [data.profile.column(name) for name in self.columns]
        require_codes(columns, self.categorical, "Use 'famd' to keep it a number")
        return self.sample(data, self.columns, missing=self.missing)

    def run(self, inputs: Sample, seed: int, runner: Runner) -> McaReport:
        from engine.components.principal import principal_components

        fit = principal_components(
            inputs.variables, inputs.weights, self.dimensions, importance=1 / len(inputs.categories)
        )
        return McaReport(sample=inputs, fit=fit, takes_missing_answers=self.missing != "drop")
