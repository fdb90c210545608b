"""Redundancy analysis."""

from collections.abc import Collection
from typing import ClassVar, NamedTuple, Self

from engine.clustering.inputs import informative
from engine.components.declarations import ComponentMethod, refuse_shared, require_columns
from engine.components.inputs import Sample, require_variances, varying
from engine.components.redundancy_report import RedundancyReport
from engine.core.arrays import IntVector
from engine.core.columns import many_columns
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.report import counted
from engine.core.runner import Runner


class Inputs(NamedTuple):
    sample: Sample
    responses: IntVector
    predictors: IntVector


class RedundancyAnalysis(ComponentMethod):
    """Finds the combinations of the predictors that best explain many responses at once: the
    principal components of the fitted responses."""

    about: ClassVar[About] = About(
        name="redundancy_analysis",
        title="Redundancy analysis",
        question="How much of one set of columns does another explain, and along which directions?",
        sources=["Saporta, P6"],
        example=Example(
            "doubs",
            {
                "responses": ["Cogo", "Satr", "Phph", "Neba", "Thth", "Baba", "Ruru", "Alal"],
                "predictors": ["alt", "flo", "pH", "nit", "oxy"],
            },
        ),
    )

    responses: list[str] = many_columns(
        "By default every other number column but constants and identifiers.", "number"
    )
    predictors: list[str] = many_columns("Numbers or categories.", default="none")
    standardize: bool = True
    """Give every response variance 1, so that units do not matter."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        require_columns(self.predictors, "predictors")
        method = super().resolved(profile, reserved)
        if not self.responses:
            method = method.model_copy(update={"responses": informative(method.responses, profile)})
        require_columns(method.responses, "responses")
        refuse_shared(method.responses, method.predictors, "predictors")
        refuse_shared(method.responses, method.categorical, "categorical")
        return method

    def cost(self, profile: Profile) -> Cost:
        return self.decomposition_cost(profile, [*self.responses, *self.predictors])

    def check(self, data: Dataset) -> Inputs:
        sample = self.sample(data, [*self.responses, *self.predictors])
        responses = varying(sample, self.responses, "responses")
        predictors = sample.coded(varying(sample, self.predictors, "predictors"))
        terms, size = len(predictors) - len(sample.categories), sample.weights.sum()
        if size <= terms + 1:
            detail = (
                f"{counted(terms, 'predictor term')} fit any {size:.0f} rows perfectly. Choose "
                "fewer 'predictors', or use their first principal components."
            )
            raise InputError("too_few_rows", detail, parameter="predictors")
        if not self.standardize:
            require_variances(sample, responses)
        return Inputs(sample, sample.coded(responses), predictors)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> RedundancyReport:
        from engine.components.redundancy import redundancy

        sample, responses, predictors = inputs
        found = redundancy(
            sample.variables,
            sample.weights,
            responses,
            predictors,
            self.dimensions,
            standardize=self.standardize,
        )
        return RedundancyReport(**inputs._asdict(), fit=found.components, found=found)
