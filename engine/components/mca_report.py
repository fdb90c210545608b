"""What `mca` reports."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.components.factors import Spectrum
from engine.components.report import ComponentReport, ComponentSummary
from engine.core.arrays import Vector
from engine.core.report import Columns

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
