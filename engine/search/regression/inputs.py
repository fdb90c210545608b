"""A search's data and settings, once checked."""

from dataclasses import dataclass
from functools import cached_property

from engine.core.arrays import BoolVector, Vector
from engine.core.dataset import Dataset
from engine.core.encoding import NumberCoding
from engine.search.regression.plan import Settings
from engine.search.regression.problem import Regression, tolerance_for
from engine.search.regression.terms import Terms


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchInputs:
    data: Dataset
    response: NumberCoding
    terms: Terms
    forced: BoolVector
    weights: Vector | None  # with a geometric mean of 1
    weight_unit: float  # what they were divided by
    settings: Settings
    capped: bool  # `max_size` was set for want of rows

    @cached_property
    def regression(self) -> Regression:
        """Built when first run, and kept: a worker replays every round with the same inputs."""
        terms, response = self.terms, self.response
        numbers = [c for c in [response, *terms.encoding.codings] if isinstance(c, NumberCoding)]
        return Regression(
            design=terms.matrix(self.data),
            response=(self.data.vector(response.name) - response.centre) / response.scale,
            starts=terms.starts(),
            parents=terms.parents(),
            forced=self.forced,
            weights=self.weights,
            tolerance=tolerance_for(max(abs(c.centre) / c.scale for c in numbers)),
        )
