"""Factor analysis of mixed data."""

from typing import ClassVar

from engine.components.declarations import ColumnsMethod, Missing
from engine.components.inputs import Sample
from engine.components.report import ComponentReport
from engine.core.dataset import Dataset
from engine.core.method import About, Example
from engine.core.runner import Runner


class Famd(ColumnsMethod):
    """Finds components of number and category columns together, each column counting alike: the
    scores with the largest sum of squared correlations and squared correlation ratios."""

    about: ClassVar[About] = About(
        name="famd",
        title="Components of mixed data",
        question="Which few directions hold most of the variation in my numbers and categories?",
        sources=["Saporta, P5"],
        example=Example("loire_wine"),
    )

    missing: Missing = "passive"

    def check(self, data: Dataset) -> Sample:
        return self.sample(data, self.columns, missing=self.missing)

    def run(self, inputs: Sample, seed: int, runner: Runner) -> ComponentReport:
        from engine.components.principal import principal_components

        fit = principal_components(inputs.variables, inputs.weights, self.dimensions)
        return ComponentReport(sample=inputs, fit=fit, takes_missing_answers=self.missing != "drop")
