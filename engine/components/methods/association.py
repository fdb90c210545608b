"""The association between two sets of columns."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from engine.components.association_report import AssociationReport
from engine.components.declarations import (
    MixedMethod,
    refuse_shared,
    require_codes,
    require_columns,
)
from engine.components.inputs import MOST_LEVELS, Sample, varying
from engine.core.columns import ColumnParameter, many_columns, usable
from engine.core.dataset import Dataset
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner


class Inputs(NamedTuple):
    sample: Sample
    first: list[str]
    second: list[str]
    sides: list[Any]
    swapped: bool  # so that the numbers of a correlation ratio come first
    seconds: float


class _Sets(Method):
    first: list[str] = many_columns("One set of columns.", default="none")
    second: list[str] = many_columns("The other.", default="none")


class Association(MixedMethod, _Sets):
    """Measures how strongly two sets of columns are related, and tests that by shuffling rows."""

    about: ClassVar[About] = About(
        name="association",
        title="Association",
        question="How strongly are these columns related to those, and could it be chance?",
        sources=["Saporta, section 4.1"],
        example=Example("doubs", {"first": ["nit", "oxy"], "second": ["Satr", "Baba", "Ruru"]}),
    )

    measure: Literal["rv", "pearson", "spearman", "kendall", "eta_squared", "chi_square"] = "rv"
    """RV compares the sets as wholes, the others each pair. `eta_squared` takes numbers and
    categories, which are `second` unless `first` is text; `chi_square` takes categories."""
    standardize: bool | Literal["first", "second"] = False
    """For RV, give variance 1 to the columns of both sets, or of one."""
    replicates: int = Field(default=999, ge=0, le=10_000_000)
    """Shuffles for the test; 0 for none."""

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        require_columns(self.first, "first")
        require_columns(self.second, "second")
        method = super().resolved(profile, reserved)
        coded = method._coded(profile)
        for role, names in {"first": method.first, "second": method.second}.items():
            columns = [profile.column(name) for name in names]
            if role in coded:
                require_codes(columns, method.categorical, "Choose another 'measure'")
                continue
            refuse_shared(names, method.categorical, "categorical")
            for column in columns:
                usable(column, ColumnParameter(role, ["number"], many=True, automatic=False))
        if len(coded) == 1:
            refuse_shared(method.first, method.second, "second")
        return method

    def cost(self, profile: Profile) -> Cost:
        rows, columns = self._cases(profile), len(self.first) + len(self.second)
        pairs = self._pairs(rows)
        preparing = 1e-3 + columns * (2.5e-5 + 3e-8 * rows) + 1e-7 * pairs
        cells = rows * (6 * columns + 8) + 12 * pairs + 4 * self._joint_cells(profile)
        return Cost(
            seconds=preparing + (self.replicates + 1) * self._seconds(profile),
            memory=2e7 + 8.0 * (cells + 3 * self.replicates),
            remedy="Lower 'replicates', or choose fewer columns.",
        )

    def check(self, data: Dataset) -> Inputs:
        coded = self._coded(data.profile)
        categorical = [name for role in coded for name in getattr(self, role)]
        names = list(dict.fromkeys([*self.first, *self.second]))
        sample = self.sample(data, names, categorical=categorical)
        sets = varying(sample, self.first, "first"), varying(sample, self.second, "second")
        variables = [*sample.variables.numbers, *sample.variables.codes]
        values = dict(zip(sample.names, variables, strict=True))
        sides = [np.column_stack([values[name] for name in each]) for each in sets]
        return Inputs(sample, *sets, sides, coded == ["first"], self._seconds(data.profile))

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> AssociationReport:
        from engine.components.shuffling import associate

        first, second = inputs.sides[:: -1 if inputs.swapped else 1]
        found = associate(
            first,
            second,
            inputs.sample.weights,
            self.measure,
            self.replicates,
            seed,
            runner,
            standardize=(self.standardize in (True, "first"), self.standardize in (True, "second")),
            frequencies=self.weight_kind == "frequency",
            seconds=inputs.seconds,
        )
        if inputs.swapped:
            found = replace(
                found, values=found.values.T, strengths=found.strengths.T, p_values=found.p_values.T
            )
        return AssociationReport(
            sample=inputs.sample,
            first=inputs.first,
            second=inputs.second,
            measure=self.measure,
            found=found,
        )

    def _coded(self, profile: Profile) -> list[str]:
        """The sets that hold categories."""
        if self.measure == "eta_squared":
            return ["first" if self.is_category(profile.column(self.first[0])) else "second"]
        return ["first", "second"] if self.measure == "chi_square" else []

    def _cases(self, profile: Profile) -> float:
        if not self.weights or self.weight_kind == "sampling":
            return profile.rows
        most = profile.rows * (profile.column(self.weights).maximum or 1)
        return max(profile.rows, min(most, 1e5))

    def _pairs(self, rows: float) -> float:
        most = rows if self.measure == "rv" else np.inf
        return min(len(self.first), most) * min(len(self.second), most)

    def _joint_cells(self, profile: Profile) -> int:
        """In all the pairs' two-way tables."""
        if self.measure != "chi_square":
            return 0
        return math.prod(
            sum(min(profile.column(name).distinct, MOST_LEVELS) for name in names)
            for names in (self.first, self.second)
        )

    def _seconds(self, profile: Profile) -> float:
        """Of one shuffle."""
        rows, columns = self._cases(profile), len(self.first) + len(self.second)
        by_pair = {"kendall": 4e-8, "eta_squared": 4e-9, "chi_square": 4e-9}.get(self.measure)
        pair = 6e-6 + by_pair * rows if by_pair else 5e-11 * rows + 2e-9
        moved = min(columns, 2 * rows) if self.measure == "rv" else columns
        seconds = 1e-5 + rows * (1e-8 + 1.5e-9 * moved) + self._pairs(rows) * pair
        seconds += 4e-9 * self._joint_cells(profile)
        prepared = bool(self.weights) and self.weight_kind == "sampling"
        fixed, by_cell = {"rv": (1.5e-4, 2e-8), "pearson": (1e-5, 5e-9)}.get(
            self.measure, (3e-5, 2e-8)
        )
        return seconds + prepared * (fixed + by_cell * rows * len(self.second))
