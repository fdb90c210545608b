"""One score from many indicators."""

from collections.abc import Collection
from dataclasses import replace
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat

from engine.core.arrays import Vector
from engine.core.dataset import Dataset
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.ranking.indices.composite import Aggregation, redundant, variation
from engine.ranking.indices.declaration import Normalizing
from engine.ranking.indices.formulas import complete_median, fit_scalings
from engine.ranking.indices.index_report import IndexReport


class CompositeIndex(Normalizing):
    """Screens, normalises and weights the columns, combines them into one score, ranks the objects
    by it, and shows how much each rank owes to the choice of normalisation."""

    about: ClassVar[About] = About(
        name="composite_index",
        title="Composite index",
        question="How do my regions, firms or products rank on all their indicators together?",
        sources=["Zeliaś", "Młodak, section 3"],
        example=Example("wielkopolska_infrastructure", {"destimulants": ["x6"]}),
    )

    importance: Literal["variation", "equal"] | dict[str, NonNegativeFloat] = "variation"
    """The columns' weights: by their coefficients of variation, equal, or given for each."""
    aggregation: Aggregation = "sum"
    """The weighted sum; or 1 minus the weighted distance to the ideal object, as a share of the
    distance from the worst possible one."""
    min_variation: float = Field(default=0, ge=0)
    """Leave out columns with a lower coefficient of variation. Constant ones always go."""
    max_correlation: float = Field(default=1, gt=0, le=1)
    """Leave out a column that correlates more than this, in size, with one of more weight."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if isinstance(self.importance, str):
            return method
        names = method._among_columns(self.importance, "importance", profile)
        if absent := sorted(set(method.columns).difference(names)):
            detail = f"'importance' lacks {quoted(absent)}. Weight them, or narrow 'columns'."
            raise InputError("missing_weight", detail, parameter="importance", column=absent[0])
        given = dict(zip(names, self.importance.values(), strict=True))
        return method.model_copy(update={"importance": given})

    def cost(self, profile: Profile) -> Cost:
        rows, columns = profile.rows, len(self.columns)
        pairs = columns**2 * (self.max_correlation < 1)
        return Cost(
            seconds=1.2e-3
            + columns * (rows * (8e-8 + 1e-10 * min(rows, columns)) + 2e-4)
            + rows * (5e-7 + 1e-10 * pairs),
            memory=2e7 + 8.0 * (rows * (8 * columns + 30) + 2 * pairs),
            remedy="Choose fewer 'columns'.",
        )

    def check(self, data: Dataset) -> IndexReport:
        """Only the fit itself shows whether it divides by zero. The report scores on demand."""
        objects, indicators = self.panel(data, required=self.columns), self.indicators()
        base = [values[objects.base] for values in objects.columns]
        turned = [each.turned(values) for each, values in zip(indicators, base, strict=True)]
        variations = np.array([variation(values) for values in base])
        weights = self._weights(variations)
        screened = self._screened(turned, variations, weights)
        kept = [j for j, name in enumerate(self.columns) if name not in screened]
        if not weights[kept].any():
            detail = (
                f"No column with weight is left (flat or redundant: {quoted(screened) or 'none'}). "
                "Add columns that vary, give them weight, or lower 'min_variation'."
            )
            raise InputError("too_few_columns", detail, parameter="columns")
        objects = replace(objects, columns=[objects.columns[j] for j in kept])
        indicators, weights = [indicators[j] for j in kept], weights[kept] / weights[kept].max()
        median = complete_median(indicators, [turned[j] for j in kept])
        return IndexReport(
            objects=objects,
            scalings=fit_scalings(
                indicators, objects.columns, self.formula, objects.data.rows, objects.base, median
            ),
            median=median,
            variations=variations[kept],
            weights=weights / weights.sum(),
            aggregation=self.aggregation,
            screened=screened,
        )

    def run(self, inputs: IndexReport, seed: int, runner: Runner) -> IndexReport:
        return inputs

    def _indicators_named(self, profile: Profile) -> list[str]:
        weighted = self.importance if isinstance(self.importance, dict) else {}
        names = [profile.column(name, "importance").name for name in weighted]
        return [*super()._indicators_named(profile), *names]

    def _weights(self, variations: Vector) -> Vector:
        if isinstance(self.importance, dict):
            return np.array([self.importance[name] for name in self.columns])
        return variations if self.importance == "variation" else np.ones(len(variations))

    def _screened(
        self, turned: list[Vector], variations: Vector, weights: Vector
    ) -> dict[str, str]:
        reasons = {}
        for name, values, spread in zip(self.columns, turned, variations, strict=True):
            if values.min() == values.max():
                reasons[name] = "Every object is equally good in it."
            elif np.isnan(spread) and (self.importance == "variation" or self.min_variation):
                detail = (
                    f"Column '{name}' has negative values, so its coefficient of variation means "
                    "nothing. Set 'importance' to 'equal' or to weights, and 'min_variation' to 0."
                )
                raise InputError("not_a_ratio_scale", detail, parameter="importance", column=name)
            elif spread < self.min_variation:
                reasons[name] = f"Its coefficient of variation is only {spread:.3g}."
        left = [j for j, name in enumerate(self.columns) if name not in reasons]
        if self.max_correlation < 1 and left:
            copies = redundant([turned[j] for j in left], weights[left], self.max_correlation)
            for copy, original in copies.items():
                reasons[self.columns[left[copy]]] = f"It repeats '{self.columns[left[original]]}'."
        return reasons
