"""Multiple correspondence analysis."""

from typing import ClassVar

from engine.components.declarations import ColumnsMethod, Missing, require_codes
from engine.components.inputs import Sample, may_be_codes
from engine.components.mca_report import McaReport
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.method import About, Example
from engine.core.profile import ColumnProfile
from engine.core.runner import Runner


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
