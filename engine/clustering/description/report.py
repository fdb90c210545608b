"""What `describe_clusters` reports."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from engine.clustering.description.results import Contrast
from engine.core.arrays import IntVector, Matrix, Vector
from engine.core.charts import (
    ACCENT,
    MAIN,
    Chart,
    category,
    figure,
    panel,
    quantity,
    shaded_cells,
)
from engine.core.errors import quoted
from engine.core.multiple_testing import adjust
from engine.core.report import Columns, Notice, Report, RowCounts, chart, counted, table

_LEVEL = 0.05
_MOST_GROUPS, _MOST_TRAITS = 20, 30  # in the chart


class Described(NamedTuple):
    name: str
    levels: list[str] | None  # None for numbers
    contrast: Contrast


class DescriptionSummary(RowCounts):
    groups: int
    characteristic: int
    """The test values that stand out, at a false discovery rate of 5%."""
    strongest_column: str
    """The column most associated with the groups."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DescriptionReport(Report):
    groups: list[Any]
    sizes: IntVector
    described: list[Described]
    constant: list[str]
    rows_dropped: int

    def summary(self) -> DescriptionSummary:
        return DescriptionSummary(
            rows_used=int(self.sizes.sum()),
            rows_dropped=self.rows_dropped,
            groups=len(self.groups),
            characteristic=int(np.count_nonzero(self._p_values[1] <= _LEVEL)),
            strongest_column=self._ranked()[0].name,
        )

    def headline(self) -> str:
        groups, summary = counted(len(self.groups), "group"), self.summary()
        if not summary.characteristic:
            return f"No column sets any of the {groups} clearly apart."
        return (
            f"The {groups} differ most in '{summary.strongest_column}', with "
            f"{counted(summary.characteristic, 'characteristic trait')} in all."
        )

    def warnings(self) -> list[Notice]:
        detail = f"Left out, since no two rows differ in them: {quoted(self.constant)}."
        return [Notice(code="constant_column", detail=detail)] if self.constant else []

    @table("test_values")
    def test_values_table(self) -> Columns:
        """For each group, its traits from the most typical to the least. `in_group` and `overall`
        are a number column's mean, or a level's share."""
        values = self._stacked("test_values")
        traits = np.argsort(-values, axis=1, kind="stable").ravel()
        groups = np.repeat(np.arange(len(values)), values.shape[1])
        columns, levels = zip(*self._traits(), strict=True)
        p_value, adjusted = (each.reshape(values.shape) for each in self._p_values)
        return {
            "group": pa.array(self.groups).take(groups),
            "column": pa.array(columns).take(traits),
            "level": pa.array(levels, pa.string()).take(traits),
            "test_value": values[groups, traits],
            "p_value": p_value[groups, traits],
            "p_adjusted": adjusted[groups, traits],
            "in_group": self._stacked("within")[groups, traits],
            "overall": self._stacked("overall")[0, traits],
        }

    @table("columns")
    def columns_table(self) -> Columns:
        """Each column's association with the groups, from 0 to 1: the correlation ratio with its F
        test, or Cramér's V with its chi-square test."""
        ranked = self._ranked()
        return {
            "column": [each.name for each in ranked],
            "association": [each.contrast.association for each in ranked],
            "p_value": np.array([each.contrast.p_value for each in ranked]),
        }

    @table("groups")
    def groups_table(self) -> Columns:
        """Each group's number of rows."""
        return {"group": self.groups, "size": self.sizes}

    @chart("test_values")
    def test_values_chart(self) -> Chart:
        """The most telling traits of the largest groups."""
        groups = np.sort(np.argsort(-self.sizes, kind="stable")[:_MOST_GROUPS])
        values = np.nan_to_num(self._stacked("test_values")[groups])
        traits = np.argsort(-np.abs(values).max(axis=0), kind="stable")[:_MOST_TRAITS]
        traits = traits[np.argsort(values[:, traits].argmax(axis=0), kind="stable")]
        names = [name if level is None else f"{name}: {level}" for name, level in self._traits()]
        cells = {
            "group": [str(self.groups[group]) for group in groups for _ in traits],
            "trait": [names[trait] for trait in traits] * len(groups),
            "value": values[:, traits].ravel(),
        }
        axes: dict[str, Any] = {"x": category("group", "Group"), "y": category("trait")}
        reach = 1.3 * max(float(np.abs(values).max()), 4)
        scale = {"domain": [-reach, 0, reach], "range": [MAIN, "white", ACCENT]}
        shade = quantity("value", scale=scale | {"interpolate": "rgb"}, legend=None)
        return figure(
            panel(
                "Test values: above 2 is typical of the group",
                *shaded_cells(cells, shade, ".1f", **axes),
                width=max(48 * len(groups), 240),
                height=20 * max(len(traits), 3),
            )
        )

    @cached_property
    def _p_values(self) -> tuple[Vector, Vector]:
        from scipy.special import ndtr

        p_values = 2 * ndtr(-np.abs(self._stacked("test_values").ravel()))
        return p_values, adjust(p_values, "benjamini_hochberg")

    def _ranked(self) -> list[Described]:
        return sorted(self.described, key=lambda each: -each.contrast.association)

    def _stacked(self, field: str) -> Matrix:
        return np.hstack([getattr(each.contrast, field) for each in self.described])

    def _traits(self) -> list[tuple[str, str | None]]:
        number: list[Any] = [None]
        return [(each.name, level) for each in self.described for level in each.levels or number]
