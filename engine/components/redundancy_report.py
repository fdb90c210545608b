"""What `redundancy_analysis` reports."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from engine.components.factors import Spectrum
from engine.components.report import ComponentReport, ComponentSummary
from engine.core.arrays import IntVector
from engine.core.report import Columns, counted, table

if TYPE_CHECKING:
    from engine.components.redundancy import Redundancy


class RedundancySummary(ComponentSummary):
    r_squared: float
    """The share of the responses' variance that the predictors explain."""
    adjusted_r_squared: float
    """Ezekiel's, which is about 0 for useless predictors."""
    pseudo_f: float | None
    """Null where the fit is perfect."""
    df: int
    """The rank of the predictors."""


@dataclass(frozen=True, eq=False, kw_only=True)
class RedundancyReport(ComponentReport):
    projects_rows: ClassVar[bool] = False

    found: Redundancy
    responses: IntVector
    predictors: IntVector

    def summary(self) -> RedundancySummary:
        size, rank = self.sample.weights.sum(), self.found.rank
        explained = min(self.spectrum.shares.sum(), 1)
        left = self.found.residual_eigenvalues.sum() / self.fit.total
        return RedundancySummary(
            **dict(super().summary()),
            r_squared=explained,
            adjusted_r_squared=1 - left * (size - 1) / (size - 1 - rank),
            pseudo_f=explained / rank / left * (size - 1 - rank) if left else None,
            df=rank,
        )

    def headline(self) -> str:
        summary, responses = self.summary(), counted(len(self.responses), "response")
        return (
            f"The predictors explain {summary.r_squared:.1%} of the variance of {responses} "
            f"({summary.adjusted_r_squared:.1%} adjusted)."
        )

    def column_groups(self) -> dict[str, IntVector]:
        return {"Predictors": self.predictors, "Responses": self.responses}

    @table("residual_eigenvalues")
    def residual_table(self) -> Columns:
        """The principal variances of what the predictors leave unexplained."""
        return Spectrum(self.found.residual_eigenvalues, self.fit.total).columns()
