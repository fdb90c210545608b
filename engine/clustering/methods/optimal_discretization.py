"""The classes that best tell two distributions apart."""

from collections.abc import Collection
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from engine.clustering.partitions.discretization_report import DiscretizationReport, Sample
from engine.clustering.partitions.distributions import Univariate, common_frame, components
from engine.clustering.partitions.divergences import Divergence
from engine.clustering.partitions.effort import MOST_CUTS, interval_seconds
from engine.clustering.report import CHART_BYTES
from engine.core.columns import one_column
from engine.core.dataset import Dataset
from engine.core.encoding import CategoryCoding, Encoding
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner
from engine.core.weights import WeightKind, weighted_rows, weights_column


class OptimalDiscretization(Method):
    """Cuts a line into classes, or merges categories, so that two distributions differ as much as
    possible over the classes: the best bins for a test or a classifier."""

    about: ClassVar[About] = About(
        name="optimal_discretization",
        title="Optimal discretization",
        question="Which classes of a variable lose least of the difference between two groups?",
        sources=["Bock, sections 4(1) and 4(2)"],
        example=Example("banknote", {"column": "Top", "group": "Status", "classes": 3}),
    )

    column: str | None = one_column(
        "Numbers to cut into intervals, or categories to merge.",
        "number",
        "category",
        default="none",
    )
    group: str | None = one_column(
        "Two levels; the earlier in sorted order is the first distribution.", default="none"
    )
    first: Univariate | None = None
    """In place of a dataset, the null distribution P0: a name such as "norm", a `name` with
    `params`, or a list of those, each with a `weight`, for a mixture."""
    second: Univariate | None = None
    """The alternative P1."""
    classes: int = Field(default=4, ge=2, le=100)
    """At most; classes that add nothing are not made."""
    divergence: Divergence = "hellinger"
    """Summed over the classes: `hellinger`, (√P0 - √P1)², is always finite; `chi_square` is
    (P1 - P0)² / P0; `kullback_leibler`, P0 log(P0 / P1); `reverse_kl`, P1 log(P1 / P0); and
    `variation`, |P0 - P1|."""
    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.first and self.second and not (self.column or self.group or self.weights):
            common_frame(components(self.first) + components(self.second))
        elif self.first or self.second or not self.group:
            raise ValueError("Give the distributions 'first' and 'second', or 'column' and 'group'")
        return self

    def needs_dataset(self) -> bool:
        return self.first is None

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if self.needs_dataset() and method.column in (None, method.group):
            detail = "Set 'column' to the one to discretize, which cannot be 'group' itself."
            raise InputError("column_required", detail, parameter="column")
        return method

    def cost(self, profile: Profile) -> Cost:
        if self.first and self.second:
            cells = (
                1500 * len(components(self.first) + components(self.second)) + 500 * self.classes
            )
            seconds, memory = 2.5 * interval_seconds(cells, 2 * self.classes + 10), 1e3 * cells
        else:
            values = profile.column(self.column or "").distinct
            cuts = min(values, MOST_CUTS)
            seconds = self._cut_pairs(values) * 3e-10 * (self.classes + 25)
            seconds += 1.3e-3 + 8e-8 * profile.rows
            memory = 16.0 * cuts * (self.classes + 100) + 120 * profile.rows
        remedy = "Lower 'classes', or use fewer rows."
        return Cost(seconds=seconds, memory=CHART_BYTES + memory, remedy=remedy)

    def check(self, data: Dataset) -> Sample | None:
        if not (self.column and self.group):
            return None
        data, weights = weighted_rows(
            data, [self.column, self.group], self.weights, self.weight_kind
        )
        sides, groups = data.categories(self.group)
        if len(groups) != 2:
            detail = (
                f"'{self.group}' must have two levels, and has {len(groups)}: {quoted(groups)}. "
                "Choose another column, or keep only the rows of two levels."
            )
            raise InputError("not_two_groups", detail, parameter="group", column=self.group)
        values, levels = None, None
        if data.profile.column(self.column).type == "number":
            values, codes = np.unique(data.vector(self.column), return_inverse=True)
        else:
            coding = Encoding.learn(data, [self.column]).codings[0]
            assert isinstance(coding, CategoryCoding)
            levels, codes = coding.levels, coding.codes(data)
        if not codes.any():
            detail = f"No two rows differ in '{self.column}'; choose a column that varies."
            raise InputError("constant_column", detail, parameter="column", column=self.column)
        cells = np.array([np.bincount(codes, weights * (sides == side)) for side in (0, 1)], float)
        cells /= cells.sum(axis=1, keepdims=True)
        return Sample(data.rows, data.rows_dropped, groups, values, levels, codes, cells)

    def run(self, sample: Sample | None, seed: int, runner: Runner) -> DiscretizationReport:
        from engine.clustering.partitions.discretization import (
            divide_categories,
            divide_laws,
            divide_values,
        )

        wanted = self.classes, self.divergence
        if sample is None:
            assert self.first
            assert self.second
            laws = components(self.first), components(self.second)
            found = divide_laws(*laws, *wanted)
        elif sample.values is None:
            found = divide_categories(sample.cells, *wanted)
        else:
            found = divide_values(sample.values, sample.cells, *wanted)
        return DiscretizationReport(
            found=found,
            asked=self.classes,
            divergence=self.divergence,
            column=self.column or "x",
            sample=sample,
        )

    def _cut_pairs(self, values: int) -> float:
        """In the first search, and in the finer ones around the cuts that it finds."""
        stride = max(-(-values // MOST_CUTS), 1)
        pairs = (values / stride) ** 2
        while stride > 1:
            near = 4 * stride * self.classes
            pairs, stride = pairs + min(near, MOST_CUTS) ** 2, -(-near // MOST_CUTS)
        return pairs
