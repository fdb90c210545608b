"""What `contiguity_analysis` reports."""

from dataclasses import dataclass
from typing import ClassVar

from engine.components.report import ComponentReport, ComponentSummary
from engine.core.arrays import Vector
from engine.core.report import Columns, Notice

_ROUND_OFF = 1e-12  # of a ratio of variances


class ContiguitySummary(ComponentSummary):
    contiguity: float
    """The least ratio of local to total variance: Geary's coefficient of the first dimension."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ContiguityReport(ComponentReport):
    projects_rows: ClassVar[bool] = False

    ratios: Vector

    def summary(self) -> ContiguitySummary:
        return ContiguitySummary(**dict(super().summary()), contiguity=self.ratios[0])

    def headline(self) -> str:
        return (
            f"On the first dimension, the variance between neighbours is {self.ratios[0]:.1%} of "
            "the whole."
        )

    def warnings(self) -> list[Notice]:
        notices = list(super().warnings())
        if len(self.ratios) >= len(self.sample.weights) - 1:
            detail = (
                "The columns can give the rows any scores, so the result shows only the graph. Use "
                "fewer columns, or their first principal components."
            )
            notices.append(Notice(code="saturated", detail=detail))
        elif (flat := int((self.ratios < _ROUND_OFF).sum())) > 1:
            detail = (
                f"Joined rows are equal on the first {flat} dimensions, whose directions are "
                "therefore arbitrary. Join more rows, as by raising 'neighbors' or 'threshold'."
            )
            notices.append(Notice(code="equal_neighbors", detail=detail))
        return notices

    def eigenvalue_details(self) -> Columns:
        return {"contiguity": self.ratios}
