"""The columns and levels that characterise each cluster."""

from collections.abc import Collection
from typing import ClassVar, NamedTuple, Self

import numpy as np

from engine.clustering.description.report import Described, DescriptionReport
from engine.clustering.groupings import grouping
from engine.clustering.inputs import constant_columns
from engine.clustering.report import CHART_BYTES
from engine.core.arrays import IntVector, Vector
from engine.core.columns import many_columns, one_column
from engine.core.dataset import Categories, Dataset
from engine.core.encoding import level_texts
from engine.core.errors import InputError, quoted
from engine.core.method import About, Cost, Example, Method
from engine.core.profile import Profile
from engine.core.runner import Runner, checkpoint
from engine.core.weights import WeightKind, weighted_rows, weights_column


class Column(NamedTuple):
    name: str
    values: Vector | IntVector  # where observed
    levels: list[str] | None
    observed: IntVector | slice


class Inputs(NamedTuple):
    group: Categories
    weights: Vector
    columns: list[Column]
    constant: list[str]
    rows_dropped: int


class DescribeClusters(Method):
    """Ranks, for each group, the means and the levels that set it apart from the whole, by their
    test values. Each column is described on the rows in which it is observed."""

    about: ClassVar[About] = About(
        name="describe_clusters",
        title="Describe clusters",
        question="What is typical of each of my clusters?",
        sources=["Lebart and Mirkin, section 5"],
        example=Example("loire_wine", {"group": "Label"}),
    )

    group: str = one_column(
        "The grouping. On a job's assignments it is `cluster` by default.", default="automatic"
    )
    columns: list[str] = many_columns(
        "What to describe the groups by. On a job's assignments, name the original columns.",
        "number",
        "category",
    )
    categorical: list[str] = many_columns(
        "Columns of whole numbers to describe level by level, not by their mean.", default="none"
    )
    weights: str | None = weights_column()
    weight_kind: WeightKind = "sampling"

    def resolved(self, profile: Profile, reserved: Collection[str] = ()) -> Self:
        method = super().resolved(profile, reserved)
        if method.columns or method.categorical:
            return method
        free = [
            column.name
            for column in profile.columns
            if column.role in ("data", "diagnostic")
            and column.type != "date"
            and column.name not in (method.group, method.weights, *reserved)
        ]
        remedy = f"Set 'columns' to any of {quoted(free, most=50)}." if free else "Add a column."
        detail = f"No column describes '{method.group}' by default. {remedy}"
        raise InputError("columns_required", detail, parameter="columns")

    def cost(self, profile: Profile) -> Cost:
        traits = sum(
            profile.column(name).distinct if self._has_levels(name, profile) else 1
            for name in self._names()
        )
        cells, lines = (
            profile.rows * len(self._names()),
            traits * profile.column(self.group).distinct,
        )
        return Cost(
            seconds=1e-3 + 2e-8 * cells + 3e-7 * lines + 1e-4 * len(self._names()),
            memory=CHART_BYTES + 24.0 * cells + 60 * profile.rows + 250 * lines,
            remedy="Choose a 'group' with fewer groups, or 'columns' with fewer levels.",
        )

    def check(self, data: Dataset) -> Inputs:
        data, weights = weighted_rows(
            data, [self.group], self.weights, self.weight_kind, at_least=2, keep_others=True
        )
        group = grouping(data, self.group, "group")
        if len(group.levels) == 1:
            detail = f"'{self.group}' puts all rows in one group; choose a column that varies."
            raise InputError("constant_column", detail, parameter="group", column=self.group)
        read = {name: self._read(data, name) for name in self._names()}
        constant = [name for name, column in read.items() if column is None]
        if len(constant) == len(read):
            raise constant_columns(constant)
        columns = [column for column in read.values() if column]
        return Inputs(group, weights, columns, constant, data.rows_dropped)

    def run(self, inputs: Inputs, seed: int, runner: Runner) -> DescriptionReport:
        from engine.clustering.description.contrasts import contrast_means, contrast_shares

        (codes, groups), described = inputs.group, []
        for name, values, levels, observed in inputs.columns:
            checkpoint()
            weights = inputs.weights[observed]
            if self.weight_kind == "sampling":  # Kish's size of the rows that this column has
                weights = weights * (weights.sum() / (weights @ weights))
            contrast = contrast_shares if levels else contrast_means
            found = contrast(values, codes[observed], len(groups), weights)  # type: ignore[arg-type]
            described.append(Described(name, levels, found))
        return DescriptionReport(
            groups=groups,
            sizes=np.bincount(codes),
            described=described,
            constant=inputs.constant,
            rows_dropped=inputs.rows_dropped,
        )

    def _names(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.categorical]))

    def _has_levels(self, name: str, profile: Profile) -> bool:
        return name in self.categorical or profile.column(name).type != "number"

    def _read(self, data: Dataset, name: str) -> Column | None:
        """None if the column does not vary."""
        cells = data.table[name]
        if cells.null_count == len(cells):
            return None
        observed = np.flatnonzero(cells.is_valid().to_numpy()) if cells.null_count else slice(None)
        if self._has_levels(name, data.profile):
            codes, levels = grouping(data, name, "categorical")
            texts = level_texts(levels, cells.type)
            return Column(name, codes[observed], texts, observed) if len(levels) > 1 else None
        values = data.vector(name)[observed]
        return Column(name, values, None, observed) if values.min() < values.max() else None
