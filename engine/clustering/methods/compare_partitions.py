"""The agreement of two partitions, and whether chance explains it."""

from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from engine.clustering.comparison.crossing import (
    LARGEST_SIMULATED,
    Crossing,
    cross,
    shuffle_seconds,
    table_seconds,
)
from engine.clustering.comparison.report import ComparisonReport
from engine.clustering.groupings import grouping
from engine.clustering.report import CHART_BYTES
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.errors import InputError
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.core.weights import WeightKind, weighted_rows, weights_column


class Inputs(NamedTuple):
    crossing: Crossing
    levels: tuple[list[Any], list[Any]]
    rows_used: int
    rows_dropped: int


class ComparePartitions(Method):
    """Measures how far two groupings of the same rows agree, by the Rand index and its adjusted
    form, and tests that against independent groupings with the same cluster sizes."""

    about: ClassVar[About] = About(
        name="compare_partitions",
        title="Compare two partitions",
        question="Do my clusters match a known grouping, or another clustering?",
        sources=["Larsen, section 3"],
        example=Example("farms", {"first": "Manag", "second": "Use"}),
    )

    first: str = one_column("One grouping, such as `cluster` in a job's assignments.")
    second: str = one_column("The other grouping.")
    replicates: int = Field(default=9999, ge=0, le=10_000_000)
    """Random tables to draw. With 0 there is no simulated p-value."""
    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"

    def cost(self, profile: Profile) -> Cost:
        cases = float(profile.rows)
        if self.weights and self.weight_kind == "frequency":
            heaviest = max(profile.column(self.weights).maximum or 1, 1)
            cases = min(cases * heaviest, max(cases, LARGEST_SIMULATED))
        rows, columns = (profile.column(name).distinct for name in (self.first, self.second))
        draw = min(table_seconds(rows, columns, cases), shuffle_seconds(cases))
        return Cost(
            seconds=5e-4 + 4e-6 * (rows + columns) + 4e-8 * profile.rows + self.replicates * draw,
            memory=CHART_BYTES + 100.0 * profile.rows + 8 * cases + 32 * self.replicates,
            remedy="Lower 'replicates'.",
        )

    def check(self, data: Dataset) -> Inputs:
        names = [self.first, self.second]
        data, weights = weighted_rows(data, names, self.weights, self.weight_kind, at_least=2)
        first, second = grouping(data, self.first, "first"), grouping(data, self.second, "second")
        crossing = cross(first.codes, second.codes, weights)
        if crossing.size < 1.5:
            detail = f"One row has nearly all the weight in '{self.weights}'; correct the weights."
            raise InputError("too_few_rows", detail, parameter="weights", column=self.weights)
        if self.replicates and crossing.size > LARGEST_SIMULATED:
            detail = (
                f"Tables of over {LARGEST_SIMULATED:,} cases cannot be drawn. Set 'replicates' to "
                "0 and read 'chi_square_p_value'."
            )
            raise InputError("too_many_cases", detail, parameter="replicates")
        return Inputs(crossing, (first.levels, second.levels), len(data), data.rows_dropped)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> ComparisonReport:
        from engine.clustering.comparison.chance import chance_indices

        return ComparisonReport(
            names=(self.first, self.second),
            replicates=self.replicates,
            chance=chance_indices(inputs.crossing, self.replicates, seed, runner),
            **inputs._asdict(),
        )
