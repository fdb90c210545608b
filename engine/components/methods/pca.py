"""Principal component analysis."""

from dataclasses import replace
from typing import ClassVar

from engine.components.declarations import NumbersMethod
from engine.components.inputs import Sample, require_variances
from engine.components.ranks import rank
from engine.components.report import ComponentReport
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner, checkpoint


class Pca(NumbersMethod):
    """Finds the few uncorrelated combinations of number columns that keep most of their
    variance, and scores each row on them."""

    about: ClassVar[About] = About(
        name="pca",
        title="Principal components",
        question="Which few directions hold most of the variation in my number columns?",
        sources=["Saporta, P1"],
        example=Example("iris", {"supplementary": ["Species"]}),
    )

    standardize: bool = True
    """Give every column variance 1, so that units do not matter."""
    ranks: bool = False
    """Replace values by their ranks, which gives the components of Spearman's correlations."""

    def cost(self, profile: Profile) -> Cost:
        cost = super().cost(profile)
        ranked = self.ranks * profile.rows * len(self.columns)
        return replace(cost, seconds=cost.seconds + 6e-8 * ranked, memory=cost.memory + 56 * ranked)

    def check(self, data: Dataset) -> Sample:
        sample = self.sample(data, self.columns)
        if not (self.standardize or self.ranks):
            require_variances(sample, sample.numbers)
        return sample

    def run(self, inputs: Sample, seed: int, runner: Runner) -> ComponentReport:
        from engine.components.principal import principal_components

        rankings = []
        if self.ranks:
            numbers = inputs.variables.numbers.copy()
            for values in numbers:
                checkpoint()
                values[:], ranking = rank(values, inputs.weights)
                rankings.append(ranking)
            inputs = replace(inputs, variables=replace(inputs.variables, numbers=numbers))
        fit = principal_components(
            inputs.variables, inputs.weights, self.dimensions, standardize=self.standardize
        )
        return ComponentReport(sample=inputs, fit=fit, rankings=rankings)
